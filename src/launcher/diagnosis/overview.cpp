#include "launcher/diagnosis/overview.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "job/report.hpp"
#include "launcher/diagnosis/wording.hpp"

namespace hawser::launcher {
namespace {

// Past this many, the ends of a rail that are in the same state share a line.
constexpr std::size_t most_rail_lines = 16;

const job::Rail* earlier_rail(const JobView& earlier, int process, std::size_t index) {
    const auto rank = std::partition_point(earlier.ranks.begin(), earlier.ranks.end(),
                                           [&](const RankView& each) { return each.process < process; });
    const bool known =
        rank != earlier.ranks.end() && rank->process == process && index < rank->status.rails.size();
    return known ? &rank->status.rails[index] : nullptr;
}

std::string hosts_of(const Alike& ranks) {
    std::vector<std::string> hosts;
    std::set<std::string_view> seen;
    for (const RankView* rank : ranks)
        if (seen.insert(rank->host).second) hosts.push_back(printable(rank->host));
    return job::describe_hosts(hosts);
}

std::string describe_ranks(const JobView& view) {
    Wording wording(view);
    const bool spread = std::any_of(view.ranks.begin(), view.ranks.end(),
                                    [&](const RankView& rank) { return rank.host != view.ranks[0].host; });
    std::string lines;
    for (const Alike& group : wording.group_all()) {
        const auto [least, most] = std::minmax_element(
            group.begin(), group.end(),
            [](auto* one, auto* other) { return one->milliseconds < other->milliseconds; });
        std::string time = describe_time((*least)->milliseconds);
        if ((*most)->milliseconds - (*least)->milliseconds >= 1000)
            time += " to " + describe_time((*most)->milliseconds);
        lines += fmt::format("  {}{}, for {}: {}\n", wording.names(group),
                             spread ? " on " + hosts_of(group) : "", time, wording.doing(group));
    }
    if (const auto silent = view.running - std::ssize(view.ranks); silent > 0)
        lines += fmt::format("  No word came of {} of the ranks: their hosts did not answer.\n", silent);
    return lines;
}

void add(RailSummary& sum, const job::Rail& rail) {
    sum.totals.name = rail.name;
    if (sum.totals.down_reason.empty()) sum.totals.down_reason = rail.down_reason;
    sum.totals.peers += rail.peers;
    sum.totals.lost_peers += rail.lost_peers;
    sum.totals.bytes_sent += rail.bytes_sent;
    sum.totals.bytes_received += rail.bytes_received;
}

std::string describe_rails(const std::vector<RailSummary>& rails) {
    struct Line {
        RailSummary sum;
        std::vector<std::string> hosts;
    };
    std::map<std::tuple<std::string, std::string, std::string_view>, Line> merged;
    for (const RailSummary& rail : rails) {
        Line& line =
            merged[{rails.size() > most_rail_lines ? "" : rail.host, rail.totals.name, rail.state()}];
        add(line.sum, rail.totals);
        line.sum.sent_per_second += rail.sent_per_second;
        line.sum.received_per_second += rail.received_per_second;
        line.hosts.push_back(printable(rail.host));
    }
    std::string lines;
    for (const auto& [key, line] : merged) {
        const job::Rail& rail = line.sum.totals;
        const std::string why =
            !rail.down_reason.empty() ? fmt::format(" ({})", printable(rail.down_reason))
            : rail.lost_peers != 0
                ? fmt::format(" ({} of {} connections lost)", rail.lost_peers, rail.lost_peers + rail.peers)
                : "";
        lines += fmt::format("  rail {} on {}: {}{}, {} out, {} in\n", printable(rail.name),
                             job::describe_hosts(line.hosts), line.sum.state(), why,
                             describe_quantity(line.sum.sent_per_second, "B/s"),
                             describe_quantity(line.sum.received_per_second, "B/s"));
    }
    return lines;
}

}  // namespace

std::string_view RailSummary::state() const {
    if (!totals.down_reason.empty() || (totals.lost_peers != 0 && totals.peers == 0)) return "down";
    return totals.lost_peers != 0 ? "degraded" : totals.peers != 0 ? "up" : "unused";
}

std::vector<RailSummary> summarise_rails(const JobView& view, const JobView* earlier) {
    const double seconds = static_cast<double>(std::max<std::int64_t>(
                               view.milliseconds - (earlier ? earlier->milliseconds : 0), 1)) /
                           1000;
    std::map<std::pair<std::string, std::string>, RailSummary> sums;
    for (const RankView& rank : view.ranks)
        for (std::size_t index = 0; index < rank.status.rails.size(); ++index) {
            const job::Rail& rail = rank.status.rails[index];
            RailSummary& sum = sums[{rank.host, rail.name}];
            sum.host = rank.host;
            add(sum, rail);
            const job::Rail none;
            const job::Rail* before = earlier ? earlier_rail(*earlier, rank.process, index) : &none;
            if (!before || before->bytes_sent > rail.bytes_sent ||
                before->bytes_received > rail.bytes_received)
                continue;
            sum.sent_per_second += static_cast<double>(rail.bytes_sent - before->bytes_sent) / seconds;
            sum.received_per_second +=
                static_cast<double>(rail.bytes_received - before->bytes_received) / seconds;
        }
    std::vector<RailSummary> rails;
    rails.reserve(sums.size());
    for (auto& [key, sum] : sums) rails.push_back(std::move(sum));
    return rails;
}

std::string describe_overview(const JobView& view, const JobView* earlier) {
    return describe_ranks(view) + describe_rails(summarise_rails(view, earlier));
}

}  // namespace hawser::launcher
