// InfiniBand adapters behind libibverbs' interface, as strict as its manual allows. Above all, a
// request keeps its place in the send queue until a completion at or after it has been polled.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "../timeline.hpp"
#include "transport/verbs/functions.hpp"

namespace hawser::simulator::rdma {

class Hardware;

struct Adapter : ibv_context {
    Hardware* hardware;
    ibv_device description;
    std::function<void()> wake;  // Its rank.
    std::uint16_t lid;           // The subnet manager may change it.
    std::uint16_t guid;
    int plane;
    bool up = true;
    bool silent = false;  // Its packets vanish, and nobody is told.
    int pairs = 0;
    bool fork_initialized = false;  // In its process.
};

struct Completions : ibv_cq {
    struct Entry {
        ibv_wc report;
        std::uint64_t frees_up_to;  // Places in its send queue.
    };
    void add(const Entry& entry);

    std::deque<Entry> entries;
};

struct Receive {
    std::uint64_t id;
    ibv_sge room;
};

struct SharedReceives : ibv_srq {
    std::deque<Receive> posted;
};

struct Registration : ibv_mr {
    int access;
};

struct Pair : ibv_qp {
    struct Work {
        ibv_send_wr request;
        ibv_sge data;
        std::vector<std::byte> inline_data;
        std::uint64_t place;
        std::uint32_t far_lid;
    };

    Adapter& adapter() const { return *static_cast<Adapter*>(context); }
    std::deque<Receive>& receives() { return srq ? static_cast<SharedReceives*>(srq)->posted : own_receives; }

    ibv_qp_cap limits;
    std::uint32_t far_number = 0;
    std::uint16_t far_lid = 0;
    std::deque<Work> queue;
    std::deque<Receive> own_receives;
    std::uint64_t places_taken = 0;
    std::uint64_t places_freed = 0;
    bool working = false;
    std::optional<Receive> half_filled;  // The shared buffer that it was filling when it failed.
    bool owes_last_receive = false;      // The event that follows the completion of that buffer.
};

class Hardware {
public:
    Hardware(Timeline& time, Random& chance, int planes) : timeline(time), random(chance), planes_(planes) {}

    // Makes one rank's adapters, which are what the functions list until this is called again.
    transport::verbs::Functions install(const std::function<void()>& wake);
    Adapter& adapter(int rank, int plane) { return adapters_[rank * planes_ + plane]; }

    // In traffic.cpp.
    int post(Pair& pair, const ibv_send_wr& request);
    void fail(Pair& pair, ibv_wc_status first);
    // A failed queue pair is as slow as can be: it flushes its receive only when the event is asked for.
    int next_event(const Adapter& adapter, ibv_async_event& event);
    void destroy(Pair& pair);

    Timeline& timeline;
    Random& random;
    // One in this many is refused. 0 is none.
    std::size_t registration_odds = 0;
    std::size_t posting_odds = 0;
    int most_pairs = INT32_MAX;  // On one adapter.
    bool has_shared_receives = true;
    bool grants_inline_bytes = true;  // If not, it makes the queue pair all the same, as rdmavt does.
    bool requires_global_routes = false;
    std::vector<std::uint16_t> partition_keys{0xffff};
    std::uint16_t jobs_partition = 0;  // If the job may use only one.
    int service_level = 0;
    int traffic_class = 0;
    int most_reads = 4;
    bool kernel_copies_pinned_pages = true;  // At fork().
    bool program_used_library_first = false;

    std::size_t receives_flushed = 0;
    std::size_t receives_lost = 0;
    std::size_t receivers_not_ready = 0;
    int most_pairs_seen = 0;

    std::map<std::uint32_t, Pair> pairs;
    std::map<std::uint32_t, Registration> registrations;
    std::uint32_t next_number = 1;
    std::vector<std::string> cards;           // By rank.
    std::deque<std::string> reasons_against;  // By rank: why it has no module.

private:
    void work_after(Pair& pair, Duration delay);
    void work(Pair& pair);
    bool carry_out(Pair& pair, Pair& far);
    bool allows(const ibv_pd* domain, std::uint32_t key, std::uint64_t address, std::size_t bytes,
                int access) const;
    static void finish_first(Pair& pair, ibv_wc_status status);

    int planes_;
    std::deque<Adapter> adapters_;
};

}  // namespace hawser::simulator::rdma
