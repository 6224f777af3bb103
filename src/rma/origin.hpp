// A member as an origin: it sends operations to memory that it does not map, and flushes them.
#pragma once

#include "rma/members.hpp"
#include "rma/section.hpp"

namespace hawser::rma {

// Where a flush completes operations.
enum class Reach : bool { origin, target };

inline void keep_first(Fault& first, Fault next) {
    if (first == Fault::none) first = next;
}

class Origin {
public:
    using Buffer = datatype::Buffer;

    explicit Origin(Members& members) : members_(members) {}

    // Their arguments are those of Window's put(), get() and accumulate().
    Fault send_put(Target& target, const Section& section, const Buffer& source, p2p::Request* request);
    Fault send_get(Target& target, const Section& section, const Buffer& result, p2p::Request* request);
    Fault send_update(Target& target, const Section& section, const Update& update, const Buffer& operand,
                      const Buffer& result, p2p::Request* request);

    Fault flush(int rank, Reach reach) {
        if (members_.targets[rank].listed) return flush(std::span(&rank, 1), reach);
        synchronise();
        return Fault::none;
    }
    Fault flush(std::span<const int> ranks, Reach reach);
    Fault flush_all(Reach reach);
    bool idle() const { return busy_.empty(); }
    // The two halves of a flush. The second waits for pending operations, and for writes up to `serial`.
    void ask_for_confirmation(Target& target);
    Fault await_answers(Target& target, std::uint64_t serial);
    // Orders this process's loads and stores. Programs spin on it, so now and then it polls.
    void synchronise() {
        std::atomic_thread_fence(std::memory_order_seq_cst);  // Pairs with the same in other members.
        if (--calls_to_poll_ == 0) poll_for_spinning_program();
    }

private:
    static constexpr unsigned calls_per_poll = 16;

    Fault send_changes(Target& target, const Section& section, const Update& update, const Buffer& operand,
                       std::size_t begin, std::size_t end, wire::PendingOperationId id);
    Fault send_read(Target& target, const Section& section, const wire::Read& read);
    transport::Move move_for(const Target& target, const Section& section, const Buffer& buffer);
    Fault note_move(Target& target, transport::Moving moving, const Buffer& buffer, p2p::Request* request);
    // False if the section is to be reached in another way.
    bool access_by_rdma(Target& target, const Section& section, const Buffer& buffer, bool gets,
                        p2p::Request* request);
    bool await_room(Target& target);
    Fault dispatch(Target& target, const datatype::Datatype* layout,
                   FunctionRef<route::Posting(route::Channel&)> send);
    void list_as_busy(Target& target);
    bool prefers_frames(const transport::Mover& mover) const;
    Fault note_write(Target& target, Fault fault);
    [[gnu::noinline]] void poll_for_spinning_program();
    template <typename Ranks>
    Fault flush_each(const Ranks& ranks, Reach reach);

    Members& members_;
    PendingOperations& pending_ = members_.table.pending_operations();
    Progress& progress_ = members_.services.progress;
    Counters& counters_ = members_.services.counters;
    unsigned calls_to_poll_ = calls_per_poll;
    std::vector<int> busy_;  // Targets that may have something under way or to report.
    int busy_readers_ = 0;   // Threads that are going through that list.
};

}  // namespace hawser::rma
