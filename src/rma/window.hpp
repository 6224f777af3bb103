// One member's view of a window: its memory, direct accesses, and the parts that do everything else.
// The caller checks that each call is in turn, and that sections are within reach.
//
// Calls may wait. A Fault is `peer_failed`, or `invalid` for an access that its target found to be
// out of range, which only the target of a dynamic window can.
#pragma once

#include "datatype/device_buffers.hpp"
#include "host/shared_block.hpp"
#include "rma/active.hpp"
#include "rma/exposure.hpp"
#include "rma/passive.hpp"

namespace hawser::rma {

// Zeroed memory for a window: a block that ranks of the host share, or else a process's own.
struct Region {
    std::byte* start() const { return shared ? shared->mapping().start() : own.start(); }

    std::unique_ptr<host::SharedBlock> shared;
    Mapping own;
    AddressSpaceGrant grant;  // For the other ranks' parts of a block that need not have been shared.
};

// What one member brings.
struct Arguments {
    Flavour flavour;
    void* base = nullptr;
    std::int64_t bytes = 0;
    std::int64_t unit = 1;
    std::size_t alignment = 1;   // A power of two.
    bool may_have_gaps = false;  // Between the members' parts of a shared window.
};

class Window final : public Counted {
    // These come first, since the parts below use them for as long as they live.
    Members members_;
    Region region_;

public:
    // Collective over `own`, which is for this window alone. If one member fails, all do: with
    // `invalid` where they cannot share memory as they must.
    static Result<Ref<Window>> create(WindowTable& window_table, Ref<comm::Communicator> own,
                                      const Arguments& arguments);
    Window(WindowTable& window_table, Ref<comm::Communicator> own, Flavour flavour);
    // Collective. Whatever it returns, the window is over.
    Fault close();

    const Group& group() const { return members_.group(); }
    int size() const { return members_.size(); }
    int rank() const { return members_.rank(); }
    Flavour flavour() const { return members_.flavour; }
    bool has_gaps() const { return has_gaps_; }
    // Whether some origin needs this process to deal with frames.
    bool needs_serving() const { return needs_serving_; }
    const Target& target(int rank) const { return members_.targets[rank]; }
    const Epochs& epochs() const { return members_.epochs; }
    PeerId lost() const { return members_.lost; }
    bool attach(const void* base, std::int64_t bytes);
    bool detach(const void* base);

    // Whether an epoch is open for the target. If so it counts as used.
    bool admit(int rank) {
        if (members_.epochs.locked_all || members_.targets[rank].access != Access::none) return true;
        return members_.epochs.used_since_fence = members_.epochs.fenced;
    }
    // Sections here and below are not empty.
    bool reaches(int rank, const Section& section) const {
        if (members_.flavour != Flavour::dynamic)
            return section.bounds().within(members_.targets[rank].bytes);
        return rank != members_.rank() || exposure.covers(section);
    }

    // Buffers are as long as the section. A request is left alone, or else begun and finished later;
    // without one, a buffer is in use until its target is next flushed.
    Fault put(int rank, const Section& section, const datatype::Buffer& source, p2p::Request* request) {
        Target& target = members_.targets[rank];
        if (!ready(target)) [[unlikely]]
            return Fault::peer_failed;
        if (!target.direct)
            return whole_or_fatal([&] { return origin.send_put(target, section, source, request); });
        return copy_directly(source, section.in(target.memory, target.kind));
    }
    Fault get(int rank, const Section& section, const datatype::Buffer& result, p2p::Request* request) {
        Target& target = members_.targets[rank];
        if (!ready(target)) [[unlikely]]
            return Fault::peer_failed;
        if (!target.direct)
            return whole_or_fatal([&] { return origin.send_get(target, section, result, request); });
        return copy_directly(section.in(target.memory, target.kind), result);
    }
    // The result may be empty. The operand is empty for Action::keep, and is free again on return.
    Fault accumulate(int rank, const Section& section, const Update& update, const datatype::Buffer& operand,
                     const datatype::Buffer& result, p2p::Request* request) {
        Target& target = members_.targets[rank];
        if (!ready(target)) [[unlikely]]
            return Fault::peer_failed;
        // A member's updates of its own device take their turn among those of the others.
        if (!target.direct || target.kind != datatype::MemoryKind::host)
            return whole_or_fatal(
                [&] { return origin.send_update(target, section, update, operand, result, request); });
        members_.services.counters.add(Counter::window_accesses_direct);
        update.apply(members_.services.lock, target.guard, section.in(target.memory, target.kind), operand,
                     result);
        return Fault::none;
    }

    // For the window table. False for nonsense.
    bool on_signal(const wire::Signal& signal);
    void on_peer_failed(PeerId peer);

    Exposure exposure{members_.services.progress, members_.router,
                      members_.table.replies()};  // This member as a target.
    Origin origin{members_};
    Fence fence{members_, origin};
    Pscw pscw{members_, origin};
    LockServer lock_server{members_};
    LockClient locks{members_, origin, lock_server};

private:
    friend class Creation;

    // Waits for what the epoch has put off. False if a member has failed.
    bool ready(Target& target) {
        return pscw.ready(target) && (target.access < Access::unclaimed || locks.claim_late(target));
    }
    Fault copy_directly(const datatype::Buffer& from, const datatype::Buffer& to) {
        members_.services.counters.add(Counter::window_accesses_direct);
        if (from.on_device() || to.on_device()) [[unlikely]]
            datatype::copy_unlocked(members_.services.lock, from, to, to.bytes);
        else
            transport::copy_for_peer(from, to);
        return Fault::none;
    }
    void retire(bool by_all);

    std::uint32_t number_ = 0;
    bool has_gaps_ = false;
    bool needs_serving_ = false;
};

}  // namespace hawser::rma
