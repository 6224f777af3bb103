#include "comm/reordering.hpp"

#include <numeric>

#include "coll/hierarchy.hpp"
#include "comm/bisection.hpp"
#include "comm/exchange.hpp"
#include "job/wire.hpp"

namespace hawser::comm {
namespace {

using Bisect = FunctionRef<void(std::span<int> nodes, std::size_t count)>;

// The first ranks, by host. Nothing if no order of theirs could be better than another, or none may be tried.
std::optional<coll::Level> hosts_of(Communicator& parent, int ranks) {
    const job::RankLayout* const layout = parent.collectives().resources().layout();
    if (!layout || !parent.messenger().services().settings.reorder) return std::nullopt;
    std::vector<coll::Level> levels =
        coll::level_of_hosts(coll::hosts_of_members(parent.local().group(), ranks, *layout), false);
    if (levels.empty()) return std::nullopt;
    return std::move(levels.front());
}

// Leaves in `nodes` those of each host from `first` to just before `end`, in turn.
void deal(const coll::Level& hosts, int first, int end, std::span<int> nodes, Bisect bisect) {
    if (end - first == 1) return std::sort(nodes.begin(), nodes.end());
    const int middle = std::midpoint(first, end);
    const std::size_t count = hosts.start(middle) - hosts.start(first);
    bisect(nodes, count);
    deal(hosts, first, middle, nodes.first(count), bisect);
    deal(hosts, middle, end, nodes.subspan(count), bisect);
}

std::vector<int> better_order(const coll::Level& hosts, std::span<const Edge> edges, Bisect bisect) {
    const std::span<const int> ranks = hosts.sorted();
    std::vector<int> nodes(ranks.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    deal(hosts, 0, hosts.count(), nodes, bisect);
    std::vector<int> node_of(ranks.size());
    std::vector<int> rank_of(ranks.size());
    for (std::size_t index = 0; index < ranks.size(); ++index) {
        node_of[ranks[index]] = nodes[index];
        rank_of[nodes[index]] = ranks[index];
    }
    std::int64_t given = 0;
    std::int64_t reordered = 0;
    for (const auto [source, destination, weight] : edges) {
        if (hosts.domain_of(source) != hosts.domain_of(destination)) given += weight;
        if (hosts.domain_of(rank_of[source]) != hosts.domain_of(rank_of[destination])) reordered += weight;
    }
    // The given order may suit traffic that the edges do not show, so a new one must save a tenth.
    return reordered < given - given / 10 ? node_of : std::vector<int>();
}

std::vector<int> better_order_of_graph(const coll::Level& hosts, std::span<const Edge> edges) {
    return better_order(hosts, edges, GraphBisector(static_cast<int>(hosts.sorted().size()), edges));
}

// Gives each node's adjacency to the member that is to be that node.
Result<> move_adjacency(Communicator& parent, std::span<const int> node_of, Adjacency& adjacency) {
    const std::string own = job::encode(adjacency);
    std::vector<std::vector<char>> outgoing(node_of.size());
    outgoing[std::ranges::find(node_of, parent.local().rank()) - node_of.begin()].assign(own.begin(),
                                                                                         own.end());
    const Result<std::vector<char>> incoming = deliver(parent, outgoing);
    if (!incoming) return incoming.error();
    std::optional<Adjacency> taken = job::decode<Adjacency>({incoming->data(), incoming->size()});
    if (!taken) return mismatch_error();
    adjacency = std::move(*taken);
    return {};
}

}  // namespace

std::vector<int> reordering(Communicator& parent, int nodes, const Grid& grid) {
    const std::optional<coll::Level> hosts = hosts_of(parent, nodes);
    if (!hosts) return {};
    std::vector<Edge> edges;
    for (int node = 0; node < nodes; ++node)
        for (std::size_t axis = 0; axis < grid.axes.size(); ++axis)
            if (const int next = grid.shifted(node, axis, 1); next != no_rank && next != node)
                edges.push_back({node, next, 1});
    return better_order(*hosts, edges,
                        [&](std::span<int> part, std::size_t count) { bisect_grid(grid, part, count); });
}

std::vector<int> reordering(Communicator& parent, int nodes, const Graph& graph) {
    const std::optional<coll::Level> hosts = hosts_of(parent, nodes);
    if (!hosts) return {};
    std::vector<Edge> edges;
    for (int node = 0; node < nodes; ++node)
        for (const int neighbour : graph.neighbours_of(node)) edges.push_back({node, neighbour, 1});
    return better_order_of_graph(*hosts, edges);
}

// Only rank 0 holds the whole graph.
Result<int> reorder(Communicator& parent, Adjacency& adjacency) {
    const int rank = parent.local().rank();
    const int size = parent.local().size();
    const std::optional<coll::Level> hosts = hosts_of(parent, size);
    if (!hosts) return rank;
    std::vector<std::vector<Edge>> outgoing(size);
    const auto& [ranks, weights] = adjacency.out;
    for (std::size_t edge = 0; edge < ranks.size(); ++edge)
        if (ranks[edge] != no_rank)
            outgoing[0].push_back({rank, ranks[edge], weights.empty() ? 1 : weights[edge]});
    const Result<std::vector<Edge>> edges = deliver(parent, outgoing);
    if (!edges) return edges.error();

    const Result<std::string> decided =
        broadcast(parent, 0, rank == 0 ? job::encode(better_order_of_graph(*hosts, *edges)) : "");
    if (!decided) return decided.error();
    const std::vector<int> node_of = job::decode<std::vector<int>>(*decided).value_or(std::vector<int>());
    if (std::ssize(node_of) != size) return rank;
    if (const Result<> moved = move_adjacency(parent, node_of, adjacency); !moved) return moved.error();
    return node_of[rank];
}

}  // namespace hawser::comm
