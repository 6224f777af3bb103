#include "comm/edges.hpp"

#include "comm/exchange.hpp"

namespace hawser::comm {

Result<Adjacency> distribute_edges(Communicator& communicator, std::span<const Edge> edges, bool weighted) {
    std::vector<std::vector<Edge>> outgoing(communicator.local().size());
    for (const Edge& edge : edges) {
        outgoing[edge.source].push_back(edge);
        if (edge.destination != edge.source) outgoing[edge.destination].push_back(edge);
    }
    const Result<std::vector<Edge>> incoming = deliver(communicator, outgoing);
    if (!incoming) return incoming.error();

    Adjacency adjacency;
    adjacency.weighted = weighted;
    const auto add = [&](Adjacency::Edges& side, int rank, int weight) {
        side.ranks.push_back(rank);
        if (weighted) side.weights.push_back(weight);
    };
    const int self = communicator.local().rank();
    for (const Edge& edge : *incoming) {
        if (edge.destination == self) add(adjacency.in, edge.source, edge.weight);
        if (edge.source == self) add(adjacency.out, edge.destination, edge.weight);
    }
    return adjacency;
}

}  // namespace hawser::comm
