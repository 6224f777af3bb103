#include "comm/bisection.hpp"

#include <algorithm>
#include <array>
#include <set>

namespace hawser::comm {

void bisect_grid(const Grid& grid, std::span<int> nodes, std::size_t count) {
    struct Choice {
        double layers = 0;  // For each cut. The more there are, the fewer nodes each has.
        int stride = 1;
        int extent = 1;
    } best;
    int stride = 1;
    for (auto axis = grid.axes.rbegin(); axis != grid.axes.rend(); stride *= axis++->extent) {
        const auto coordinate = [&](int node) { return node / stride % axis->extent; };
        const auto [lowest, highest] = std::ranges::minmax(nodes, {}, coordinate);
        const int spanned = coordinate(highest) - coordinate(lowest) + 1;
        // A ring must be cut in two places. Its halves then cost less, so it wins a tie with a chain.
        const double layers = spanned == 1                                ? 0
                              : axis->periodic && spanned == axis->extent ? spanned / 2.0 + 0.25
                                                                          : spanned;
        if (layers >= best.layers) best = {layers, stride, axis->extent};
    }
    std::ranges::nth_element(nodes, nodes.begin() + static_cast<std::ptrdiff_t>(count), {},
                             [&](int node) { return std::pair(node / best.stride % best.extent, node); });
}

// Moves each node at most once, always the one of a side that gains most.
class GraphBisector::Pass {
public:
    Pass(GraphBisector& graph, std::span<const int> nodes) : graph_(graph) {
        for (const int node : nodes) {
            std::int64_t& gain = graph.gains_[node] = 0;
            for (const auto [other, weight] : graph.neighbours_[node]) {
                if (graph.sides_[other] == outside) continue;
                const bool severed = graph.sides_[other] != graph.sides_[node];
                gain += severed ? weight : -weight;
                if (severed && graph.sides_[node] == first) cut_ += weight;
            }
            unmoved_[graph.sides_[node]].emplace(-gain, node);
        }
    }

    std::int64_t cut() const { return cut_; }
    bool can_swap() const { return !unmoved_[first].empty() && !unmoved_[second].empty(); }

    int move_best_of(Side side) {
        const int node = unmoved_[side].extract(unmoved_[side].begin()).value().second;
        cut_ -= graph_.gains_[node];
        graph_.sides_[node] = side == first ? second : first;
        for (const auto [other, weight] : graph_.neighbours_[node]) {
            const Side others = graph_.sides_[other];
            if (others == outside || unmoved_[others].erase({-graph_.gains_[other], other}) == 0) continue;
            graph_.gains_[other] += others == side ? 2 * weight : -2 * weight;
            unmoved_[others].emplace(-graph_.gains_[other], other);
        }
        return node;
    }

private:
    GraphBisector& graph_;
    std::array<std::set<std::pair<std::int64_t, int>>, 2> unmoved_;  // By side, the best first.
    std::int64_t cut_ = 0;
};

GraphBisector::GraphBisector(int nodes, std::span<const Edge> edges)
    : neighbours_(nodes), sides_(nodes, outside), gains_(nodes) {
    for (const auto [source, destination, weight] : edges) {
        if (source == destination) continue;
        neighbours_[source].push_back({destination, weight});
        neighbours_[destination].push_back({source, weight});
    }
}

void GraphBisector::operator()(std::span<int> nodes, std::size_t count) {
    const auto take_sides = [&] {
        std::ranges::sort(nodes, {}, [&](int node) { return std::pair(sides_[node], node); });
    };
    std::ranges::sort(nodes);
    for (std::size_t index = 0; index < nodes.size(); ++index)
        sides_[nodes[index]] = index < count ? first : second;
    const std::int64_t from_given_order = refine(nodes);
    take_sides();
    grow(nodes, count);
    if (refine(nodes) < from_given_order) take_sides();
    for (const int node : nodes) sides_[node] = outside;
}

void GraphBisector::grow(std::span<const int> nodes, std::size_t count) {
    for (const int node : nodes) sides_[node] = second;
    Pass pass(*this, nodes);
    for (std::size_t moved = 0; moved < count; ++moved) pass.move_best_of(second);
}

// A pass swaps nodes even while that makes things worse, and then goes back to the best point on its way.
std::int64_t GraphBisector::refine(std::span<const int> nodes) {
    constexpr int most_passes = 8;
    constexpr std::size_t most_fruitless_moves = 512;
    for (int passes = 1;; ++passes) {
        Pass pass(*this, nodes);
        const std::int64_t before = pass.cut();
        std::int64_t best = before;
        std::vector<int> since_best;
        while (pass.can_swap() && since_best.size() < most_fruitless_moves) {
            for (const Side side : {first, second}) since_best.push_back(pass.move_best_of(side));
            if (pass.cut() >= best) continue;
            best = pass.cut();
            since_best.clear();
        }
        for (const int node : since_best) sides_[node] = sides_[node] == first ? second : first;
        if (best == before || passes == most_passes) return best;
    }
}

}  // namespace hawser::comm
