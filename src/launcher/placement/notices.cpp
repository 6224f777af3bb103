#include "launcher/placement/notices.hpp"

#include <fmt/format.h>

#include "job/report.hpp"

namespace hawser::launcher::placement {

std::vector<PlacementNotice> notices_about(const HostPlacement& host, const std::string& host_name,
                                           const Policy& policy, std::span<const LocalRank> ranks,
                                           std::span<const int> threads) {
    std::vector<PlacementNotice> notices;
    for (std::size_t i = 0; i < ranks.size() && notices.empty(); ++i) {
        const int wanted = threads[ranks[i].program];
        if (wanted <= std::ssize(host.cpus_of(i))) continue;
        notices.push_back(
            {PlacementNotice::Kind::too_many_threads,
             fmt::format("OMP_NUM_THREADS is {0}, but rank {1} has {2} on {3}, so its threads will "
                         "take turns. Lower it, or give each rank more, as with --map-by slot:PE={0}",
                         wanted, ranks[i].rank, job::counted(host.cpus_of(i).size(), "CPU"), host_name)});
    }
    if (policy.assumed_domains != 0 && host.domains != 0 && host.domains != policy.assumed_domains)
        notices.push_back(
            {PlacementNotice::Kind::unlike_host,
             fmt::format(
                 "{}: each host's ranks were counted for the {} that mpirun's host has, but {} has {}. "
                 "Give the number for a host with -ppn",
                 policy.source,
                 job::counted(policy.assumed_domains, noun_for(policy.layouts.front().map.level)), host_name,
                 host.domains)});
    return notices;
}

}  // namespace hawser::launcher::placement
