#include "coll/hierarchy.hpp"

#include <numeric>
#include <unordered_map>
#include <utility>

#include "base/function_ref.hpp"

namespace hawser::coll {

// `peers` starts as the members', and goes on as the first of each domain of the last level made.
std::vector<Level> levels_of(std::vector<std::size_t> peers, std::span<const std::span<const int>> locations,
                             bool ordered) {
    std::vector<Level> levels;
    for (const std::span<const int> location : locations) {
        std::unordered_map<int, int> numbers;
        std::vector<int> domain_of;
        std::vector<std::size_t> firsts;
        for (const std::size_t peer : peers) {
            if (ordered && !firsts.empty() && location[peer] != location[firsts.back()]) numbers.clear();
            const auto [entry, is_new] = numbers.try_emplace(location[peer], static_cast<int>(firsts.size()));
            if (is_new) firsts.push_back(peer);
            domain_of.push_back(entry->second);
        }
        if (firsts.size() == 1 || firsts.size() == peers.size()) continue;
        levels.emplace_back(std::move(domain_of));
        peers = std::move(firsts);
    }
    return levels;
}

Level::Level(std::vector<int> domain_of)
    : members_(static_cast<int>(domain_of.size())),
      count_(std::ranges::max(domain_of) + 1),
      domain_of_(std::move(domain_of)) {
    make_lists();
}

const Level::Lists& Level::make_lists() const {
    Lists made{{}, {}, std::vector<int>(members_)};
    std::iota(made.sorted.begin(), made.sorted.end(), 0);
    std::ranges::stable_sort(made.sorted, {}, [&](int member) { return domain_of(member); });
    for (int index = 0; index < members_; ++index) {
        if (domain_of(made.sorted[index]) < std::ssize(made.firsts)) continue;
        made.firsts.push_back(made.sorted[index]);
        made.starts.push_back(index);
    }
    made.starts.push_back(members_);
    return lists_ = std::move(made);
}

RankSeries Level::series_of(int domain) const {
    if (block_ == 0) return members(domain);
    if (block_ == 1) return {domain, count_, (members_ - domain + count_ - 1) / count_};
    return {domain * block_, 1, std::min(block_, members_ - domain * block_)};
}

int Level::place(int member) const {
    if (block_ != 0) return block_ == 1 ? member / count_ : member % block_;
    const std::span<const int> beside = members(domain_of(member));
    return static_cast<int>(std::lower_bound(beside.begin(), beside.end(), member) - beside.begin());
}

std::vector<int> hosts_of_members(const Group& group, int members, const job::RankLayout& layout) {
    std::vector<int> hosts(members);
    for (int member = 0; member < members; ++member) {
        if (std::cmp_greater_equal(index_of(group[member]), layout.ranks)) return {};
        hosts[member] = layout.host_of(static_cast<int>(group[member]));
    }
    return hosts;
}

std::vector<Level> level_of_hosts(std::span<const int> hosts, bool ordered) {
    std::vector<std::size_t> members(hosts.size());
    std::iota(members.begin(), members.end(), 0);
    return hosts.empty() ? std::vector<Level>() : levels_of(std::move(members), std::array{hosts}, ordered);
}

namespace {

// The level of members that fill their hosts in order, or take them in turn, which is found with no list.
std::optional<Level> regular_level(int members, FunctionRef<int(int)> host_of) {
    int block = 1;
    while (block < members && host_of(block) == host_of(0)) ++block;
    int count = 1;
    while (count * block < members && host_of(count * block) > host_of((count - 1) * block)) ++count;
    if (block != 1 && count * block < members) return std::nullopt;
    for (int member = 0; member < members; ++member)
        if (host_of(member) != host_of(member / block % count * block)) return std::nullopt;
    return Level(members, block, count);
}

}  // namespace

Hierarchy::Hierarchy(const Team& team, const job::RankLayout& layout) {
    const Group& group = team.group();
    for (int member = 0; member < team.size(); ++member)
        if (std::cmp_greater_equal(index_of(group[member]), layout.ranks)) return;
    const auto regular = regular_level(
        team.size(), [&](int member) { return layout.host_of(static_cast<int>(group[member])); });
    if (regular && regular->count() == 1) return;
    spread = Spread::across_hosts;
    if (!regular) {
        const std::vector<int> hosts = hosts_of_members(group, team.size(), layout);
        levels = level_of_hosts(hosts, false);
        ordered_levels = level_of_hosts(hosts, true);
    } else if (regular->count() != team.size()) {
        levels.push_back(*regular);
        if (regular->domain_of(1) == 0) ordered_levels = levels;
    }
}

}  // namespace hawser::coll
