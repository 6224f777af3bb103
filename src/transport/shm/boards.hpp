// Boards: pieces of shared memory that one member writes and others read, with no frames at all.
#pragma once

#include <optional>
#include <vector>

#include "transport/shm/segment.hpp"
#include "transport/shm/waker.hpp"

namespace hawser::transport::shm {

// A view of one board, which keeps its owner from giving it out again.
class Board {
public:
    // The first bytes are all zero when a board is claimed. The rest may hold anything.
    static constexpr std::size_t zeroed_bytes = 76 << 10;
    static constexpr std::size_t reserved_bytes = 4 << 10;
    static constexpr std::size_t bytes = board_bytes - reserved_bytes;

    Board(Mapping mapping, Mailbox& owner);
    Board(Board&&) = default;
    ~Board();

    std::byte* start() const { return mapping_.start() + reserved_bytes; }
    Mailbox& owner() const { return *owner_; }

private:
    Mapping mapping_;
    Mailbox* owner_;
};

class Boards {
public:
    Boards(const Segment& segment, const Waker& waker, int own)
        : segment_(segment), waker_(waker), own_(own) {}

    struct Claimed {
        int number;
        Board board;
    };
    // One of this member's boards that nobody views, if there is one.
    std::optional<Claimed> claim();
    // The owner must keep its own view until it knows that this has returned.
    Result<Board> view(int member, int number) const;

    const Waker& waker() const { return waker_; }

private:
    const Segment& segment_;
    const Waker& waker_;
    int own_;
    int ever_claimed_ = 0;
};

}  // namespace hawser::transport::shm
