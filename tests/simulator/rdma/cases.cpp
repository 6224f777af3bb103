#include "cases.hpp"

#include <cstring>
#include <set>

#include "../check.hpp"
#include "../messages.hpp"
#include "accesses.hpp"
#include "coll/planner.hpp"
#include "hardware.hpp"

namespace hawser::simulator::rdma {
namespace {

using coll::CollectiveKind;

// Ranks with RDMA adapters, and a slower network beside them.
class Scene {
public:
    struct Plan {
        int ranks = 2;
        int adapters = 1;
        bool has_last_resort = true;
        std::size_t send_queue = 64;
        std::size_t registered_memory = 0;
        std::size_t registration_odds = 0;
        std::uint64_t seed = 1;
        bool has_shared_receives = true;
        bool grants_inline_bytes = true;
        bool requires_global_routes = false;
        std::vector<std::uint16_t> partition_keys{0xffff};
        bool kernel_copies_pinned_pages = true;
        bool program_used_library_first = false;
        std::size_t most_connections = 1024;
        bool has_site_policy = false;
    };

    Scene(Timeline& time, const Plan& plan)
        : timeline(time),
          random(plan.seed),
          hardware(time, random, plan.adapters),
          cluster(time, random, cluster_plan(plan)) {}

    void finish() {
        const bool finished = timeline.run_until([&] { return messages.finished(); }, 50s);
        check(finished, "these never finished:{}", messages.describe_unfinished());
        messages.verify();
        check(hardware.receives_lost == 0, "{} receive buffers were lost", hardware.receives_lost);
    }

    void everyone_sends(std::size_t bytes) {
        for (int from = 0; from < cluster.size(); ++from)
            for (int to = 0; to < cluster.size(); ++to)
                if (from != to) messages.exchange(from, to, bytes);
    }

    // The first collective sets up RDMA. False if some rank could not register its region.
    bool set_up_writes() {
        collective(CollectiveKind::barrier, 0);
        return cluster.total(Counter::rdma_barriers) != 0;
    }

    // Runs a nonblocking call, as the program would, and checks its results.
    void collective(CollectiveKind family, std::size_t bytes);

    // The launcher prints each text once.
    std::size_t notices_printed() {
        std::set<std::string> texts;
        for (int rank = 0; rank < cluster.size(); ++rank)
            for (const Notice& notice : cluster[rank].notices()) texts.insert(notice.text);
        return texts.size();
    }

    std::size_t bytes_by_last_resort() {
        std::size_t bytes = 0;
        for (int rank = 0; rank < cluster.size(); ++rank)
            bytes += cluster.fabric().module(rank, 0).bytes_sent;
        return bytes;
    }

    Timeline& timeline;
    Random random;
    Hardware hardware;
    Cluster cluster;
    Messages messages{cluster};

private:
    ClusterPlan cluster_plan(const Plan& plan) {
        hardware.registration_odds = plan.registration_odds;
        hardware.has_shared_receives = plan.has_shared_receives;
        hardware.grants_inline_bytes = plan.grants_inline_bytes;
        hardware.requires_global_routes = plan.requires_global_routes;
        hardware.partition_keys = plan.partition_keys;
        hardware.kernel_copies_pinned_pages = plan.kernel_copies_pinned_pages;
        hardware.program_used_library_first = plan.program_used_library_first;
        ClusterPlan made{.ranks = plan.ranks, .planes = {}, .rdma = &hardware};
        if (plan.has_last_resort) made.planes.push_back({.latency_rank = 100, .last_resort = true});
        made.settings.verbs_send_queue = plan.send_queue;
        made.settings.registered_memory = plan.registered_memory;
        made.settings.verbs_connections = plan.most_connections;
        if (plan.has_site_policy) {
            made.settings.verbs_partition = "0x12";
            hardware.jobs_partition = 0x8012;
            made.settings.verbs_service_level = std::to_string(hardware.service_level = 3);
            made.settings.verbs_traffic_class = std::to_string(hardware.traffic_class = 96);
        }
        made.settings.registration_cache = false;  // So that no thread watches memory.
        return made;
    }
};

void Scene::collective(CollectiveKind family, std::size_t bytes) {
    const int size = cluster.size();
    // Each rank sends from another place of one pool.
    constexpr std::size_t shift = 8;
    std::vector<std::byte> pool(size * (bytes + shift));
    for (std::byte& byte : pool) byte = static_cast<std::byte>(random.next());
    struct Part {
        coll::PackedBlocks sent;
        std::vector<std::byte> room;
        coll::PackedBlocks received;
        coll::Collective collective;
    };
    std::vector<Part> parts(size);
    const std::uint64_t declined_before = cluster.total(Counter::rdma_declined);
    std::vector<bool> entered(size);
    for (int rank = 0; rank < size; ++rank)
        cluster[rank].act(random.spread(1ns, 100us), [&, rank] {
            for (int other = 0; other < size; ++other)
                check(!entered[other] || !parts[other].collective.request().done(),
                      "rank {} left before rank {} came", other, rank);
            Part& part = parts[rank];
            part.room.resize(size * bytes);
            part.sent = {pool.data() + rank * shift, bytes};
            part.received = {part.room.data(), bytes};
            coll::Planner planner(cluster[rank].collectives(), coll::Form::nonblocking,
                                  coll::procedure_of(family));
            part.collective = family == CollectiveKind::barrier ? planner.barrier()
                              : family == CollectiveKind::allgather
                                  ? planner.allgather(part.sent(0), part.received, coll::Lengths::equal)
                                  : planner.alltoall(part.sent, part.received, coll::Lengths::equal);
            part.collective.start();
            entered[rank] = true;
        });
    int finished = 0;
    const auto over = [&] {
        while (finished < size && entered[finished] && parts[finished].collective.request().done())
            ++finished;
        return finished == size;
    };
    check(timeline.run_until(over, 50s), "rank {} never finished a collective of {} bytes", finished, bytes);
    check((cluster.total(Counter::rdma_declined) - declined_before) % size == 0, "the ranks did not agree");
    for (const Part& part : parts)
        check(part.collective.request().outcome.fault == Fault::none, "a collective failed");

    for (int to = 0; to < size && bytes != 0; ++to)
        for (int from = 0; from < size; ++from)
            check(std::memcmp(host_address(parts[to].received(from)),
                              host_address(parts[from].sent(family == CollectiveKind::alltoall ? to : 0)),
                              bytes) == 0,
                  "rank {} has the wrong block from rank {}", to, from);
}

void strike_at_random(Scene& scene, int adapters) {
    Random& random = scene.random;
    const int rank = random.below(scene.cluster.size());
    Adapter& adapter = scene.hardware.adapter(rank, random.below(adapters));
    const bool silently = random.one_in(2);
    const Duration start = random.spread(1us, 2ms);
    scene.timeline.after(start,
                         [&adapter, silently] { (silently ? adapter.silent : adapter.up) = silently; });
    scene.timeline.after(start + random.spread(10us, 5s), [&adapter] {
        adapter.silent = false;
        adapter.up = true;
    });
}

void run_seed(Timeline& timeline, std::uint64_t seed, Counters& totals) {
    Random choices(seed);
    Scene::Plan plan{.seed = seed};
    plan.ranks = static_cast<int>(choices.between(2, 5));
    plan.adapters = static_cast<int>(choices.between(1, 2));
    plan.has_last_resort = choices.one_in(2);
    plan.send_queue = choices.spread(1, 64);
    plan.registered_memory = choices.one_in(2) ? 0 : choices.spread(64 << 10, 8 << 20);
    Scene scene(timeline, plan);
    scene.set_up_writes();
    scene.hardware.registration_odds = choices.one_in(3) ? 4 : 0;
    scene.hardware.posting_odds = choices.one_in(4) ? 200 : 0;
    for (int round = 0; round < 4; ++round) {
        if (choices.one_in(2)) strike_at_random(scene, plan.adapters);
        for (int message = 0; message < 20; ++message) {
            const int from = choices.below(plan.ranks);
            const int to = choices.below(plan.ranks);
            scene.messages.exchange(from, to, choices.spread(1, message % 5 == 0 ? 1 << 20 : 300));
        }
        scene.collective(CollectiveKind::barrier, 0);
        scene.collective(CollectiveKind::allgather, choices.spread(1, 100'000));
        scene.collective(CollectiveKind::alltoall, choices.spread(1, 100'000));
        scene.finish();
    }
    timeline.run_for(6s);
    check(scene.cluster.finalise(100s), "some rank never finalised");
    for (std::size_t index = 0; index < counter_table.size(); ++index)
        totals.values[index] += scene.cluster.total(static_cast<Counter>(index));
}

void check_counted(std::uint64_t count, Counter counter) {
    check(count != 0, "{} stayed at 0", counter_table[static_cast<std::size_t>(counter)].name);
}

void check_counted(Scene& scene, std::initializer_list<Counter> counters) {
    for (const Counter counter : counters) check_counted(scene.cluster.total(counter), counter);
}

}  // namespace

void alltoall_of_64_ranks_outlasts_refused_registrations(Timeline& timeline) {
    Scene scene(timeline, {.ranks = 64, .registration_odds = 3});
    const std::size_t odds = std::exchange(scene.hardware.registration_odds, 0);
    check(scene.set_up_writes(), "the ranks have no regions");
    scene.hardware.registration_odds = odds;
    scene.collective(CollectiveKind::alltoall, 249'856);
    check_counted(scene,
                  {Counter::rdma_declined, Counter::registrations_refused, Counter::verbs_zero_copy_bytes});
    check(scene.bytes_by_last_resort() == 0, "some of it left RDMA");
    check(scene.notices_printed() == 1, "{} notices were printed", scene.notices_printed());
}

// The hardware itself checks that no queue is overfilled.
void shallow_send_queues_only_slow_traffic(Timeline& timeline) {
    for (const std::size_t depth : {1, 2, 4}) {
        Scene scene(timeline, {.ranks = 4, .send_queue = depth});
        for (int round = 0; round < 100; ++round) {
            scene.everyone_sends(round % 25 == 0 ? 100'000 + 3000 * round : round % 3 * 8);
            timeline.run_for(20us);
        }
        scene.finish();
        check_counted(scene,
                      {Counter::verbs_waits, Counter::verbs_ring_writes, Counter::verbs_zero_copy_bytes});
        check(scene.notices_printed() == 0 && scene.bytes_by_last_resort() == 0,
              "it was not silent, or left RDMA");
    }
}

void receiver_that_is_not_ready_is_waited_for(Timeline& timeline) {
    Scene scene(timeline, {.ranks = 3, .registered_memory = 256 << 10});
    scene.everyone_sends(8);
    scene.finish();
    scene.cluster[1].stop_for(20s);
    for (int message = 0; message < 20; ++message) scene.messages.exchange(0, 1, 20'000);
    timeline.run_for(1s);
    const p2p::Outcome& other = scene.messages.receive({.from = 0, .to = 2, .room = 20'000});
    scene.messages.send({.from = 0, .to = 2, .bytes = 20'000});
    timeline.run_for(1s);
    check(other.bytes == 20'000, "one stopped peer held up another");
    scene.finish();
    check(scene.notices_printed() == 0 && scene.bytes_by_last_resort() == 0, "it was taken for a failure");
}

void peers_take_turns_with_too_few_queue_pairs(Timeline& timeline) {
    Scene scene(timeline, {.ranks = 7, .has_last_resort = false});
    scene.hardware.most_pairs = 4;
    for (const std::size_t bytes : {8, 300'000}) scene.everyone_sends(bytes);
    scene.finish();
    check(scene.notices_printed() == 0, "it was taken for a failure");
}

void connections_stay_within_their_limit(Timeline& timeline) {
    Scene scene(timeline, {.ranks = 20, .has_last_resort = false, .most_connections = 8});
    scene.everyone_sends(8);
    scene.finish();
    check(scene.hardware.most_pairs_seen <= 9, "a port had {} queue pairs", scene.hardware.most_pairs_seen);
    check(scene.notices_printed() == 0, "it was taken for a failure");
}

// There are more peers than a datagram queue has room for, and than a small job's port has receive buffers.
void wide_exchange_loses_no_call_and_finds_buffers(Timeline& timeline) {
    Scene scene(timeline, {.ranks = 200});
    for (int peer = 1; peer < 200; ++peer) scene.messages.exchange(0, peer, 8);
    check(timeline.run_until([&] { return scene.messages.finished(); }, 15ms),
          "some call had to be repeated");
    scene.cluster[0].stop_for(1ms);
    for (int peer = 1; peer < 200; ++peer) scene.messages.exchange(peer, 0, 1000);
    scene.finish();
    check(scene.hardware.receivers_not_ready == 0, "a message found no buffer");
    check(scene.bytes_by_last_resort() == 0, "some of it left RDMA");
}

void port_with_a_new_lid_is_used_again(Timeline& timeline) {
    Scene scene(timeline, {.has_last_resort = false});
    scene.everyone_sends(8);
    scene.finish();
    scene.hardware.adapter(1, 0).lid = 99;
    scene.everyone_sends(400'000);
    scene.finish();
    check(scene.cluster.total(Counter::verbs_zero_copy_bytes) > 400'000,
          "the messages did not arrive by RDMA");
}

// Short and long ones, with and without memory to register, and with the cut at ever later points.
void window_accesses_end_once_or_are_handed_back(Timeline& timeline) {
    for (const std::size_t odds : {0, 1})
        for (Duration cut = 0us; cut < 120us; cut += 15us) {
            Scene scene(timeline, {});
            scene.everyone_sends(8);
            scene.finish();
            check_accesses(timeline, scene.cluster, scene.hardware, odds, cut);
        }
}

void tight_budget_gives_smaller_pieces_then_copies(Timeline& timeline) {
    constexpr std::size_t bytes = 8 << 20;
    for (const std::size_t budget : {256 << 10, 48 << 10}) {
        Scene scene(timeline, {.registered_memory = budget});
        scene.messages.exchange(0, 1, bytes);
        scene.finish();
        const bool has_room_for_pieces = budget > 100'000;
        check((scene.cluster.total(Counter::verbs_zero_copy_bytes) > bytes / 2) == has_room_for_pieces,
              "a budget of {} took the wrong step", budget);
        check(scene.notices_printed() == 1 && scene.bytes_by_last_resort() == 0,
              "it said nothing, or left RDMA");
    }
    Scene scene(timeline, {.registered_memory = 8 << 10});
    scene.messages.exchange(0, 1, bytes);
    scene.finish();
    check(scene.notices_printed() == 1 && scene.bytes_by_last_resort() >= bytes, "it did not leave RDMA");
}

// Each cut ends connections in the middle of a message, more often than the ports have buffers.
void closed_connections_lose_no_receive_buffers(Timeline& timeline) {
    Scene scene(timeline, {.has_last_resort = false, .registered_memory = 64 << 10});
    constexpr std::size_t cuts = 40;
    for (std::size_t cut = 0; cut < cuts; ++cut) {
        scene.everyone_sends(8);
        scene.finish();
        scene.hardware.adapter(0, 0).silent = true;
        for (int message = 0; message < 4; ++message) scene.everyone_sends(2000);
        timeline.run_for(3s);
        scene.hardware.adapter(0, 0).silent = false;
        scene.finish();
    }
    check(scene.hardware.receives_flushed >= cuts / 2, "only {} cuts met a message",
          scene.hardware.receives_flushed);
}

// The hardware itself checks each registration.
void old_kernel_pins_nothing_that_fork_would_break(Timeline& timeline) {
    Scene scene(timeline, {.ranks = 3, .kernel_copies_pinned_pages = false});
    check(scene.set_up_writes(), "the ranks have no regions");
    scene.everyone_sends(300'000);
    for (const std::size_t bytes : {100, 100'000}) {
        scene.collective(CollectiveKind::allgather, bytes);
        scene.collective(CollectiveKind::alltoall, bytes);
    }
    scene.finish();
    check_counted(scene, {Counter::rdma_allgathers, Counter::rdma_alltoalls, Counter::rdma_declined});
    check(scene.notices_printed() == 0 && scene.bytes_by_last_resort() == 0,
          "it was not silent, or left RDMA");
}

void unusual_ports_carry_the_traffic(Timeline& timeline) {
    for (const Scene::Plan& plan :
         {Scene::Plan{.grants_inline_bytes = false}, Scene::Plan{.requires_global_routes = true},
          Scene::Plan{.partition_keys = {0x7fff, 0x8000, 0x8012}},
          Scene::Plan{
              .requires_global_routes = true, .partition_keys = {0xffff, 0x8012}, .has_site_policy = true}}) {
        Scene scene(timeline, plan);
        check(scene.set_up_writes(), "the ranks have no regions");
        for (const std::size_t bytes : {8, 2000, 300'000}) scene.everyone_sends(bytes);
        scene.finish();
        check(scene.notices_printed() == 0 && scene.bytes_by_last_resort() == 0,
              "it was not silent, or left RDMA");
    }
}

void port_that_cannot_be_used_gives_its_reason(Timeline& timeline) {
    const auto check_reason = [&](const Scene::Plan& plan, std::string_view start) {
        Scene scene(timeline, plan);
        scene.everyone_sends(100'000);
        scene.finish();
        const std::string& reason = scene.hardware.reasons_against.front();
        check(reason.starts_with(start) && reason.empty() == start.empty(), "the reason was '{}'", reason);
        check((scene.bytes_by_last_resort() == 0) == start.empty(), "it took the wrong network");
    };
    check_reason({}, "");
    check_reason({.registered_memory = 8 << 10}, "too little memory can be locked");
    check_reason({.has_site_policy = true}, "no RDMA port is a full member of the partition");
    check_reason({.has_shared_receives = false}, "ib0 has no shared receive queue");
    check_reason({.kernel_copies_pinned_pages = false, .program_used_library_first = true},
                 "RDMA cannot be made safe across fork()");
}

// The cut falls at ever later points of a call: among its headers, and then among its blocks.
void failed_write_is_repeated_over_another_network(Timeline& timeline) {
    constexpr std::size_t block = 700'000;
    for (const std::size_t bytes : {std::size_t{100}, block})
        for (Duration cut = 0us; cut < 200us; cut += 20us) {
            Scene scene(timeline, {.ranks = 3});
            check(scene.set_up_writes(), "the ranks have no regions");
            scene.everyone_sends(8);
            scene.finish();
            timeline.after(cut, [&] { scene.hardware.adapter(0, 0).silent = true; });
            for (int call = 0; call < 2; ++call) scene.collective(CollectiveKind::alltoall, bytes);
            timeline.run_for(1s);
            check(scene.cluster.total(Counter::rdma_alltoalls) == 6, "the calls left RDMA's medium");
            check(cut != 0us || scene.bytes_by_last_resort() >= 4 * bytes, "nothing took the other network");
        }
}

void peers_failure_ends_a_call_whose_write_is_in_flight(Timeline& timeline) {
    Scene scene(timeline, {.has_last_resort = false});
    check(scene.set_up_writes(), "the ranks have no regions");
    timeline.run_for(1s);
    scene.hardware.adapter(1, 0).silent = true;
    Rank& survivor = scene.cluster[0];
    coll::Collective barrier;
    survivor.act({}, [&] {
        barrier = coll::Planner(survivor.collectives(), coll::Form::nonblocking,
                                coll::procedure_of(CollectiveKind::barrier))
                      .barrier();
        barrier.start();
    });
    survivor.act(1ms, [&] { survivor.engine().router().fail(PeerId{1}, "it has died"); });
    timeline.run_for(100ms);
    check(barrier.request().done() && barrier.request().outcome.fault == Fault::peer_failed,
          "the barrier did not fail");
}

void rdma_loses_nothing_through_random_faults(Timeline& timeline) {
    Counters totals;
    for (std::uint64_t seed = 0; seed < 150; ++seed) {
        try {
            run_seed(timeline, seed, totals);
        } catch (const Violation& violation) {
            throw Violation(fmt::format("with seed {}, {}", seed, violation.what()));
        }
    }
    for (const Counter counter :
         {Counter::failovers, Counter::rdma_barriers, Counter::rdma_allgathers, Counter::rdma_alltoalls,
          Counter::rdma_declined, Counter::verbs_ring_writes})
        check_counted(totals[counter], counter);
}

}  // namespace hawser::simulator::rdma
