#include "cases.hpp"

#include <array>

#include "check.hpp"
#include "messages.hpp"
#include "rdma/cases.hpp"

namespace hawser::simulator {
namespace {

constexpr Duration grace = 30s;
constexpr std::size_t small = 200;
constexpr std::size_t bulk = 4 << 20;

// Ranks on two rails that are alike, but that rail0 ranks first for small frames.
class Scene {
public:
    Scene(Timeline& time, int ranks) : timeline(time), cluster(time, random_, plan(ranks)) {}

    // Runs until all traffic so far has finished, and returns how long that took.
    Duration finish(Duration longest = 10s) {
        const Duration start = timeline.now();
        const bool finished = timeline.run_until([&] { return messages.finished(); }, longest);
        check(finished, "these never finished:{}", messages.describe_unfinished());
        return timeline.now() - start;
    }

    // Lets rank 0 make both rails to each of the others.
    void warm_up() {
        for (int peer = 1; peer < cluster.size(); ++peer) messages.exchange(0, peer, bulk);
        finish();
        timeline.run_for(5s);
    }

    // The plane that takes a small message from rank 0 to `peer`.
    int carrier(int peer) {
        const std::size_t before = fabric.module(0, 0).bytes_sent;
        messages.exchange(0, peer, small);
        finish();
        const bool by_first = fabric.module(0, 0).bytes_sent >= before + small;
        timeline.run_for(1s);
        return by_first ? 0 : 1;
    }

    void reset(int plane, int peer) {
        for (End* end : fabric.living_ends())
            if (&end->module() == &fabric.module(0, plane) && end->far().module().rank() == peer)
                end->fail("connection reset");
    }

    void check_silence() {
        for (int rank = 0; rank < cluster.size(); ++rank)
            if (const auto& notices = cluster[rank].notices(); !notices.empty())
                throw Violation(fmt::format("rank {} gave notice: {}", rank, notices.front().text));
    }

private:
    static ClusterPlan plan(int ranks) {
        ClusterPlan plan{.ranks = ranks, .planes = {{.latency_rank = 10}, {.latency_rank = 11}}};
        plan.settings.grace_seconds = grace / 1s;
        return plan;
    }

    Random random_{1};

public:
    Timeline& timeline;
    Cluster cluster;
    Fabric& fabric = cluster.fabric();
    Messages messages{cluster};
};

void check_mentions(std::string_view text, std::initializer_list<std::string_view> words) {
    for (const std::string_view word : words)
        check(text.find(word) != std::string_view::npos, "'{}' is not in '{}'", word, text);
}

void check_failed(const p2p::Outcome& outcome, int peer) {
    check(outcome.fault == Fault::peer_failed && outcome.failed_peer == static_cast<PeerId>(peer),
          "a request did not end with the failure of rank {}", peer);
}

void module_failing_midway_through_adding_peers_is_passed_over(Timeline& timeline) {
    Scene scene(timeline, 5);
    int refusals = 0;
    scene.fabric.module(0, 0).prospect = [&](PeerId peer) -> transport::Prospect {
        if (index_of(peer) <= 2) return transport::Dialable{};
        ++refusals;
        return transport::NotByMe{"it has run out of queue pairs"};
    };
    for (int peer = 1; peer < 5; ++peer) scene.messages.exchange(0, peer, small);
    scene.finish();
    check(refusals >= 2, "the module was not asked");
    scene.warm_up();
    check(scene.carrier(1) == 0 && scene.carrier(2) == 0, "the module lost the peers that it had");
    scene.messages.verify();
    scene.check_silence();
}

void check_fatal(Scene& scene) {
    scene.fabric.module(0, 1).prospect = [](PeerId) {
        return transport::Fatal{{Fault::no_memory, "no memory"}};
    };
    scene.messages.exchange(0, 1, small);
    try {
        scene.finish();
    } catch (const Aborted& aborted) {
        check(aborted.status != 0 && aborted.reason.find('\n') == std::string::npos,
              "it is not one error line");
        check_mentions(aborted.reason, {"no memory"});
        return scene.check_silence();
    }
    throw Violation("the job went on");
}

void fatal_ends_the_job_with_one_line(Timeline& timeline) {
    Scene scene(timeline, 2);
    check_fatal(scene);
}

void fatal_during_a_redial_ends_the_job_too(Timeline& timeline) {
    Scene scene(timeline, 2);
    scene.warm_up();
    for (const int plane : {0, 1}) scene.reset(plane, 1);
    check_fatal(scene);
}

void module_error_moves_every_peer(Timeline& timeline) {
    Scene scene(timeline, 4);
    scene.warm_up();
    for (int peer = 1; peer < 4; ++peer) check(scene.carrier(peer) == 0, "rank {} is not on rail0", peer);
    scene.fabric.module(0, 0).take_down();
    timeline.run_for(1ms);
    for (int peer = 1; peer < 4; ++peer) check(scene.carrier(peer) == 1, "rank {} did not move", peer);
    check(!scene.cluster[0].notices().empty(), "there was no notice");
    check_mentions(scene.cluster[0].notices().front().text, {"rail0", "the interface is down"});
    scene.messages.verify();
}

void peer_error_moves_only_that_peer(Timeline& timeline) {
    Scene scene(timeline, 4);
    scene.warm_up();
    scene.fabric.cut(0, 0, 2);  // Or the rail would be back at once.
    scene.reset(0, 2);
    timeline.run_for(1ms);
    for (int peer = 1; peer < 4; ++peer)
        check(scene.carrier(peer) == (peer == 2 ? 1 : 0), "rank {} is on the wrong rail", peer);
    check(scene.cluster[0].engine().services().counters[Counter::failovers] == 1, "it is not one failover");
    check(!scene.cluster[0].notices().empty(), "there was no notice");
    check_mentions(scene.cluster[0].notices().front().text, {"rail0", "node2", "connection reset"});
    scene.messages.verify();
}

void rail_that_returns_is_used_again(Timeline& timeline) {
    Scene scene(timeline, 2);
    scene.warm_up();
    scene.fabric.module(1, 0).take_down();
    scene.reset(0, 1);
    timeline.run_for(1ms);
    check(scene.carrier(1) == 1, "the traffic did not move");
    timeline.run_for(3 * grace);
    scene.fabric.module(1, 0).bring_up();
    scene.warm_up();
    check(scene.carrier(1) == 0, "the traffic did not come back");
    scene.messages.verify();
}

void unreachable_peer_gives_one_notice_with_each_reason(Timeline& timeline) {
    Scene scene(timeline, 2);
    scene.fabric.module(0, 0).prospect = [](PeerId) { return transport::NotByMe{"it has no IPv6 address"}; };
    scene.fabric.module(0, 1).prospect = [](PeerId) { return transport::NotByMe{"it is on another subnet"}; };
    const p2p::Outcome& first = scene.messages.send({.bytes = small});
    const p2p::Outcome& second = scene.messages.send({.bytes = bulk, .delay = 1s});
    scene.finish();
    check_failed(first, 1);
    check_failed(second, 1);
    const std::vector<Notice>& notices = scene.cluster[0].notices();
    check(notices.size() == 1 && notices[0].id == NoticeId::peer_unreachable, "it is not that one notice");
    check_mentions(notices[0].text, {"rail0", "it has no IPv6 address", "rail1", "it is on another subnet"});
}

void peer_fails_after_the_grace_period(Timeline& timeline) {
    Scene scene(timeline, 3);
    scene.warm_up();
    Messages doomed(scene.cluster);
    const std::array outcomes{&doomed.send({.bytes = bulk}),
                              &doomed.receive({.from = 1, .to = 0, .room = bulk}),
                              &doomed.send({.tag = 1, .mode = p2p::SendMode::synchronous}),
                              &doomed.receive({.from = 1, .to = 0, .tag = 1})};
    const std::array far_outcomes{&doomed.receive({.room = bulk}),
                                  &doomed.send({.from = 1, .to = 0, .bytes = bulk})};
    timeline.run_for(500us);  // Both transfers are half done.
    for (const int plane : {0, 1}) scene.fabric.cut(plane, 0, 1);
    timeline.run_for(grace - 1s);
    const route::Router& router = scene.cluster[0].engine().router();
    check(!router.any_failed(), "the peer failed within the grace period");

    check(timeline.run_until([&] { return doomed.finished(); }, 10s), "requests outlast the grace period");
    for (const p2p::Outcome* outcome : outcomes) check_failed(*outcome, 1);
    for (const p2p::Outcome* outcome : far_outcomes) check_failed(*outcome, 0);
    check_mentions(router.failure(PeerId{1}), {"rail0", "rail1"});

    for (const int plane : {0, 1}) scene.fabric.mend(plane, 0, 1);
    const p2p::Outcome& later = doomed.send({.delay = 5s});
    timeline.run_for(10s);
    check_failed(later, 1);
    doomed.verify_buffers();
    check(scene.carrier(2) == 0 && scene.cluster.finalise(3 * grace), "the others did not carry on");
}

// It takes every call, only to close it.
void peer_that_has_given_up_is_given_up_in_turn(Timeline& timeline) {
    Scene scene(timeline, 2);
    scene.warm_up();
    scene.cluster[1].act({}, [&] { scene.cluster[1].engine().router().fail(PeerId{0}, "it seemed dead"); });
    const p2p::Outcome& outcome = scene.messages.send({.bytes = bulk, .delay = 1ms});
    scene.finish(2 * grace);
    check_failed(outcome, 1);
    check(scene.fabric.connections_made() < 1000, "it was dialled {} times", scene.fabric.connections_made());
}

void all_rails_may_be_down_for_most_of_the_grace_period(Timeline& timeline) {
    Scene scene(timeline, 2);
    scene.warm_up();
    for (int round = 0; round < 3; ++round) {  // Each outage has the whole period.
        scene.messages.exchange(0, 1, bulk);
        scene.messages.exchange(1, 0, small);
        timeline.run_for(500us);
        for (const int plane : {0, 1}) scene.fabric.module(1, plane).take_down();
        timeline.run_for(grace - 5s);
        for (const int plane : {0, 1}) scene.fabric.module(1, plane).bring_up();
        scene.finish();
    }
    scene.messages.verify();
}

// Rank 1 has rails when it stops, and rank 2 is first dialled while it is stopped.
void peer_that_stops_for_an_hour_is_not_dead(Timeline& timeline) {
    Scene scene(timeline, 3);
    scene.messages.exchange(0, 1, bulk);
    scene.messages.exchange(1, 0, bulk);
    timeline.run_for(500us);
    for (const int peer : {1, 2}) {
        scene.cluster[peer].stop_for(1h);
        for (int count = 0; count < 100; ++count) scene.messages.exchange(0, peer, 16 << 10);
    }
    check(scene.finish(1h + 10s) >= 1h, "the ranks did not stop");
    scene.messages.verify();
    scene.check_silence();
    check(scene.cluster.total(Counter::failovers) == 0, "a closed window was taken for a failure");
}

// In virtual time, so this is what the protocol costs and no machine can change it.
void pause_after_a_fault_is_short(Timeline& timeline) {
    enum class Cause { reset, interface, black_hole };
    for (const Cause cause : {Cause::reset, Cause::interface, Cause::black_hole}) {
        for (const int victim : {0, 1}) {
            Scene scene(timeline, 2);
            scene.warm_up();
            scene.messages.exchange(victim, 1 - victim, bulk);
            for (int count = 0; count < 50; ++count) scene.messages.exchange(victim, 1 - victim, 16 << 10);
            timeline.run_for(300us);
            if (cause == Cause::reset) scene.reset(0, 1);
            if (cause == Cause::interface) scene.fabric.module(0, 0).take_down();
            if (cause == Cause::black_hole) scene.fabric.cut(0, 0, 1);
            const Duration pause = scene.finish();
            check(pause < (cause == Cause::black_hole ? Plane{}.patience : 0s) + 100ms,
                  "cause {} with rank {} sending gave a pause of {} ms", static_cast<int>(cause), victim,
                  pause / 1ms);
            scene.messages.verify();
        }
    }
}

void bulk_uses_both_rails(Timeline& timeline) {
    Scene scene(timeline, 2);
    scene.warm_up();
    scene.messages.exchange(0, 1, 8 * bulk);
    const std::int64_t rate = 8 * bulk / (scene.finish() / 1us);
    check(10 * rate >= 18 * Plane{}.bytes_per_microsecond, "only {} bytes went each microsecond", rate);
    scene.messages.verify();
    scene.check_silence();
}

using namespace rdma;

#define CASE(function) \
    Case { #function, function }
constexpr std::array all{
    CASE(module_failing_midway_through_adding_peers_is_passed_over),
    CASE(fatal_ends_the_job_with_one_line),
    CASE(fatal_during_a_redial_ends_the_job_too),
    CASE(module_error_moves_every_peer),
    CASE(peer_error_moves_only_that_peer),
    CASE(rail_that_returns_is_used_again),
    CASE(unreachable_peer_gives_one_notice_with_each_reason),
    CASE(peer_fails_after_the_grace_period),
    CASE(peer_that_has_given_up_is_given_up_in_turn),
    CASE(all_rails_may_be_down_for_most_of_the_grace_period),
    CASE(peer_that_stops_for_an_hour_is_not_dead),
    CASE(pause_after_a_fault_is_short),
    CASE(bulk_uses_both_rails),
    CASE(alltoall_of_64_ranks_outlasts_refused_registrations),
    CASE(shallow_send_queues_only_slow_traffic),
    CASE(receiver_that_is_not_ready_is_waited_for),
    CASE(peers_take_turns_with_too_few_queue_pairs),
    CASE(connections_stay_within_their_limit),
    CASE(wide_exchange_loses_no_call_and_finds_buffers),
    CASE(port_with_a_new_lid_is_used_again),
    CASE(window_accesses_end_once_or_are_handed_back),
    CASE(tight_budget_gives_smaller_pieces_then_copies),
    CASE(closed_connections_lose_no_receive_buffers),
    CASE(old_kernel_pins_nothing_that_fork_would_break),
    CASE(unusual_ports_carry_the_traffic),
    CASE(port_that_cannot_be_used_gives_its_reason),
    CASE(failed_write_is_repeated_over_another_network),
    CASE(peers_failure_ends_a_call_whose_write_is_in_flight),
    CASE(rdma_loses_nothing_through_random_faults),
};
#undef CASE

}  // namespace

std::span<const Case> cases() { return all; }

}  // namespace hawser::simulator
