#include "coll/hierarchy.hpp"

#include <numeric>
#include <unordered_map>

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

Level::Level(std::vector<int> domain_of) : domain_of_(std::move(domain_of)), sorted_(domain_of_.size()) {
    std::iota(sorted_.begin(), sorted_.end(), 0);
    std::ranges::stable_sort(sorted_, {}, [&](int member) { return domain_of_[member]; });
    for (int index = 0; index < std::ssize(sorted_); ++index) {
        if (domain_of_[sorted_[index]] < count()) continue;
        firsts_.push_back(sorted_[index]);
        starts_.push_back(index);
    }
    starts_.push_back(static_cast<int>(sorted_.size()));
}

int Level::place(int member) const {
    const std::span<const int> beside = members(domain_of(member));
    return static_cast<int>(std::lower_bound(beside.begin(), beside.end(), member) - beside.begin());
}

Hierarchy::Hierarchy(const Team& team, std::span<const int> host_of) {
    const std::array locations{host_of};
    std::vector<std::size_t> peers(team.size());
    for (int rank = 0; rank < team.size(); ++rank) peers[rank] = index_of(team.group()[rank]);
    if (*std::max_element(peers.begin(), peers.end()) >= host_of.size()) return;
    for (const std::size_t peer : peers)
        if (host_of[peer] != host_of[peers.front()]) spread = Spread::across_hosts;
    levels = levels_of(peers, locations, false);
    ordered_levels = levels_of(std::move(peers), locations, true);
}

}  // namespace hawser::coll
