#include "launcher/diagnosis/deadlock.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "launcher/diagnosis/audit.hpp"
#include "launcher/diagnosis/wording.hpp"

namespace hawser::launcher {
namespace {

using Kind = job::PeerOperation::Kind;
using Ranks = std::vector<const RankView*>;

constexpr std::size_t most_lines = 16;
constexpr std::size_t most_hints = 4;

template <typename Visit>
void for_each_need(const RankView& rank, Visit&& visit) {
    for (const job::Wait& wait : rank.status.waits)
        for (const job::PeerOperation& need : wait.needs) visit(need);
}

// Empty if every chain of waits ends at a receive from any rank.
Ranks find_cycle(const JobView& view, const Wording& wording) {
    std::set<const RankView*> seen;
    for (const RankView& start : view.ranks) {
        Ranks path;
        const RankView* next = &start;
        while (next && seen.insert(next).second) {
            path.push_back(std::exchange(next, nullptr));
            for_each_need(*path.back(), [&](const job::PeerOperation& need) {
                if (!next) next = wording.find(need.peer);
            });
        }
        if (const auto loop = std::find(path.begin(), path.end(), next); loop != path.end())
            return {loop, path.end()};
    }
    return {};
}

std::string describe_cycle(const Ranks& cycle, const Wording& wording) {
    std::vector<std::string> steps;
    for (std::size_t index = 0; index < cycle.size(); ++index)
        if (index + 1 < most_lines || index + 1 == cycle.size())
            steps.push_back(wording.names({cycle[index]}));
        else if (index + 1 == most_lines)
            steps.push_back(fmt::format("{} more", cycle.size() - most_lines));
    return fmt::format("  Cycle: {} -> {}\n", joined(steps, " -> "), steps.front());
}

// The cycle's ranks come first. Only in a large job are the others grouped.
std::string describe_calls(const JobView& view, Ranks cycle, Wording& wording) {
    cycle.resize(std::min(cycle.size(), most_lines));
    Ranks others;
    for (const RankView& rank : view.ranks)
        if (std::find(cycle.begin(), cycle.end(), &rank) == cycle.end()) others.push_back(&rank);
    if (view.ranks.size() <= most_lines) cycle.insert(cycle.end(), others.begin(), others.end());
    std::vector<Alike> groups =
        view.ranks.size() <= most_lines ? std::vector<Alike>{} : wording.group(others);
    const std::size_t unlisted = groups.size() - std::min(groups.size(), most_lines);
    groups.resize(groups.size() - unlisted);

    const bool spread = std::any_of(view.ranks.begin(), view.ranks.end(),
                                    [&](const RankView& rank) { return rank.host != view.ranks[0].host; });
    std::string lines;
    for (const RankView* rank : cycle)
        lines += fmt::format("  {}{}: {}\n", wording.names({rank}),
                             spread ? " on " + printable(rank->host) : "", wording.doing({rank}));
    for (const Alike& group : groups)
        lines += fmt::format("  {}: {}\n", wording.names(group), wording.doing(group));
    if (unlisted != 0) lines += fmt::format("  `hawser ps` lists the {} other kinds of wait.\n", unlisted);
    return lines;
}

std::vector<std::string> collective_causes(const JobView& view, Wording& wording) {
    Audit audit;
    std::set<job::Communicator::Identity> awaited;
    for (const RankView& rank : view.ranks) {
        for (const job::Communicator& each : rank.status.communicators) audit.add(rank.process, each);
        for_each_need(rank, [&](const job::PeerOperation& need) {
            const job::Communicator* on = communicator_of(rank, need);
            if (on && need.kind == Kind::participation) awaited.insert(on->identity());
        });
    }
    return audit.findings({[&](const std::set<int>& numbers) { return wording.processes(numbers); },
                           [&](const job::Communicator& one) { return wording.communicator(one); }},
                          [&](const job::Communicator& one) { return awaited.contains(one.identity()); });
}

void add_near_misses(const JobView& view, Wording& wording, std::vector<std::string>& causes) {
    for (const RankView& rank : view.ranks)
        for (const job::PeerOperation& miss : rank.status.near_misses) {
            const job::Communicator* on = communicator_of(rank, miss);
            if (!on || causes.size() >= most_hints) continue;
            causes.push_back(fmt::format(
                "A message from {} with tag {} on {} ({} bytes) has reached {}, but no receive matches it.",
                wording.peers({miss.peer}), miss.tag, wording.communicator(*on), miss.bytes,
                wording.names({&rank})));
        }
}

bool all_send(const Ranks& cycle) {
    return !cycle.empty() && std::all_of(cycle.begin(), cycle.end(), [](const RankView* rank) {
        bool sends = true;
        for_each_need(*rank, [&](const job::PeerOperation& need) { sends &= need.kind == Kind::send; });
        return sends;
    });
}

}  // namespace

std::string explain_deadlock(const JobView& view) {
    Wording wording(view);
    const Ranks cycle = find_cycle(view, wording);
    std::string lines = cycle.empty() ? "" : describe_cycle(cycle, wording);
    lines += describe_calls(view, cycle, wording);
    std::vector<std::string> causes = collective_causes(view, wording);
    add_near_misses(view, wording, causes);
    if (all_send(cycle) && !view.ranks.front().status.checked)
        causes.emplace_back(
            "A large or synchronous send waits for its receive. Use MPI_Sendrecv, or post MPI_Irecv first.");
    for (const std::string& cause : causes) lines += fmt::format("  {}\n", cause);
    return lines;
}

}  // namespace hawser::launcher
