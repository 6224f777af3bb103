#include "coll/hosts.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace hawser::coll {
namespace {

std::optional<Islands> if_useful(std::vector<int> island_of) {
    Islands islands(std::move(island_of));
    if (islands.count() == 1 || islands.count() == std::ssize(islands.ranks())) return std::nullopt;
    return islands;
}

}  // namespace

Islands::Islands(std::vector<int> island_of) : island_of_(std::move(island_of)), ranks_(island_of_.size()) {
    std::iota(ranks_.begin(), ranks_.end(), 0);
    std::stable_sort(ranks_.begin(), ranks_.end(), [&](int left, int right) { return of(left) < of(right); });
    for (int index = 0; index < std::ssize(ranks_); ++index) {
        if (of(ranks_[index]) < count()) continue;
        firsts_.push_back(ranks_[index]);
        starts_.push_back(index);
    }
    starts_.push_back(static_cast<int>(ranks_.size()));
}

int Islands::place(int rank) const {
    const std::span<const int> beside = members(of(rank));
    return static_cast<int>(std::lower_bound(beside.begin(), beside.end(), rank) - beside.begin());
}

Hosts::Hosts(const Team& team, std::span<const int> host_of) {
    std::unordered_map<int, int> numbers;
    std::vector<int> by_host;
    std::vector<int> by_run;
    for (int rank = 0; rank < team.size(); ++rank) {
        const std::size_t peer = index_of(team.group()[rank]);
        if (peer >= host_of.size()) return;
        const int number = numbers.try_emplace(host_of[peer], static_cast<int>(numbers.size())).first->second;
        by_run.push_back(rank == 0 ? 0 : by_run.back() + (number != by_host.back()));
        by_host.push_back(number);
    }
    if (numbers.size() > 1) spread = Spread::across_hosts;
    whole = if_useful(std::move(by_host));
    runs = if_useful(std::move(by_run));
}

}  // namespace hawser::coll
