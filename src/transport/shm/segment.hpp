// A host's one sparse shared file: mailboxes, then rings, then pools, then bays, then boards.
#pragma once

#include "base/mapping.hpp"
#include "transport/shm/layout.hpp"

namespace hawser::transport::shm {

class Segment {
public:
    // Every member gives the same count. The descriptor must outlive the segment.
    static Result<Segment> attach(int descriptor, int members);

    Mailbox& mailbox(int member) const { return reinterpret_cast<Mailbox*>(mapping_.start())[member]; }
    Ring& ring(int from, int to) const {
        return reinterpret_cast<Ring*>(mapping_.start() + offsets_.rings)[std::size_t(to) * members_ + from];
    }
    std::byte* pool(int member) const { return mapping_.start() + offsets_.pools + member * pool_bytes; }
    std::byte* bays(int member) const {
        return mapping_.start() + offsets_.bays + bay_bytes * bays_per_member * member;
    }
    int descriptor() const { return descriptor_; }

    // Boards are mapped singly, so that those not in use take no address space.
    Result<Mapping> map_board(int member, int board) const;

private:
    struct Offsets {
        explicit Offsets(std::size_t members);
        std::size_t rings, pools, bays, boards, end;
    };

    Segment(int descriptor, int members, Mapping mapping)
        : descriptor_(descriptor), members_(members), offsets_(members), mapping_(std::move(mapping)) {}

    int descriptor_;
    int members_;
    Offsets offsets_;
    Mapping mapping_;
};

}  // namespace hawser::transport::shm
