#include "seeded_run.hpp"

#include "check.hpp"
#include "workload.hpp"

namespace hawser::simulator {
namespace {

// After the last request has started. Outages may follow one another, and so may their discoveries.
constexpr Duration longest_completion = Faults::grace_needed;
// Without faults, only latency, bandwidth and late acknowledgements take time.
constexpr Duration longest_healthy_completion = 2s;
constexpr int most_hosts = 64;

ClusterPlan draw_cluster(Random& random, int ranks) {
    ClusterPlan plan;
    plan.ranks = ranks != 0 ? ranks : 2 + random.below(6);
    plan.ranks_per_host = std::max(1 + random.below(3), (plan.ranks + most_hosts - 1) / most_hosts);
    plan.planes.resize(random.one_in(6) ? 1 : 2 + random.below(2));
    for (Plane& plane : plan.planes) {
        plane.latency = random.spread(1us, 500us);
        plane.jitter = random.one_in(2) ? 0ns : random.spread(1ns, plane.latency);
        plane.bytes_per_microsecond = random.spread(100, 10'000);
        plane.window = random.spread(4 << 10, 4 << 20);
        plane.busy_odds = random.one_in(2) ? 0 : random.spread(1, 30);
        plane.patience = random.spread(200ms, 2s);
        plane.latency_rank = 10 + random.below(2);
    }
    if (!random.one_in(4)) plan.settings.network_eager_limit = random.spread(1, 64 << 10);
    if (random.one_in(3)) plan.settings.eager_budget = random.spread(1 << 10, 1 << 20);
    plan.settings.grace_seconds = Faults::grace_needed / 1s;
    return plan;
}

}  // namespace

void run_seed(std::uint64_t seed, int ranks, Timeline& timeline, Tally& tally) {
    Random random(seed);
    Cluster cluster(timeline, random, draw_cluster(random, ranks));
    Messages messages(cluster);
    Collectives collectives(cluster);
    const Duration span = plan_workload(cluster, random, messages, collectives);
    Faults faults(cluster, random, tally, span);

    const bool finished = timeline.run_until([&] { return messages.finished() && collectives.finished(); },
                                             span + longest_completion);
    const Duration taken = timeline.now() - span;
    // Whatever a black hole holds comes out when it is mended, and must do no harm.
    if (!random.one_in(3)) timeline.run_for(2 * Faults::longest_outage);
    const bool finalised = finished && cluster.finalise(longest_completion);

    for (int rank = 0; rank < cluster.size(); ++rank) {
        const route::Router& router = cluster[rank].engine().router();
        for (int peer = 0; router.any_failed() && peer < cluster.size(); ++peer)
            if (const auto id = static_cast<PeerId>(peer); router.failed(id))
                throw Violation(fmt::format("rank {} gave up on {}: {}", rank, peer, router.failure(id)));
        check(faults.any() || cluster[rank].notices().empty(), "rank {} of a healthy job gave notice", rank);
    }
    check(finished, "these never finished:{}{}", messages.describe_unfinished(),
          collectives.finished() ? "" : " collectives");
    check(finalised, "every request finished, but a rank would wait for ever to finalise");
    check(faults.any() || taken < longest_healthy_completion, "a healthy job stalled");
    messages.verify();
    collectives.verify();
    for (const Counter counter :
         {Counter::failovers, Counter::sends_eager, Counter::sends_rendezvous, Counter::sends_starved,
          Counter::messages_unexpected, Counter::collectives_scheduled})
        tally[counter_table[static_cast<std::size_t>(counter)].name] += cluster.total(counter);
}

}  // namespace hawser::simulator
