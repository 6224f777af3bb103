#include <climits>

#include "api/procedures.hpp"
#include "api/topology/shapes.hpp"
#include "comm/edges.hpp"

namespace hawser::api {
namespace {

// What the procedures call the arguments for the edges in one direction.
struct Names {
    const char* degree;
    const char* ranks;
    const char* weights;
};

const comm::Adjacency& adjacency_of(const Comm& communicator) {
    return shape_of<comm::Adjacency>(communicator, "distributed graph");
}

std::vector<int> weights_argument(const int weights[], int count, const char* argument) {
    if (weights == MPI_UNWEIGHTED || count == 0) return {};
    if (weights == MPI_WEIGHTS_EMPTY)
        Call::fail(MPI_ERR_ARG, "{} is MPI_WEIGHTS_EMPTY, but there are {} edges", argument, count);
    Call::out(weights, argument);
    for (int edge = 0; edge < count; ++edge)
        if (weights[edge] < 0)
            Call::fail(MPI_ERR_ARG, "{}[{}] is {}; it must be 0 or more", argument, edge, weights[edge]);
    return {weights, weights + count};
}

// Halo codes list MPI_PROC_NULL for a missing neighbour, and other libraries let them.
comm::Adjacency::Edges adjacent_edges(const Comm& parent, int degree, const int ranks[], const int weights[],
                                      Names names) {
    const std::span list = array_argument(ranks, names.ranks, degree, names.degree);
    for (int edge = 0; edge < degree; ++edge)
        if (list[edge] != MPI_PROC_NULL) check_member(list[edge], parent.local().size(), names.ranks, edge);
    return {{list.begin(), list.end()}, weights_argument(weights, degree, names.weights)};
}

std::vector<comm::Edge> edges_argument(int size, int n, const int sources[], const int degrees[],
                                       const int destinations[], const int weights[]) {
    array_argument(sources, "sources", n, "n");
    array_argument(degrees, "degrees", n, "n");
    int count = 0;
    for (int node = 0; node < n; count += degrees[node++]) {
        check_member(sources[node], size, "sources", node);
        if (degrees[node] < 0 || degrees[node] > INT_MAX - count)
            Call::fail(MPI_ERR_ARG, "degrees[{}] is {}; it must be 0 to {}", node, degrees[node],
                       INT_MAX - count);
    }
    array_argument(destinations, "destinations", count, "degrees");
    const std::vector<int> given = weights_argument(weights, count, "weights");
    std::vector<comm::Edge> edges;
    for (int node = 0; node < n; ++node) {
        for (int step = 0; step < degrees[node]; ++step) {
            const std::size_t edge = edges.size();
            check_member(destinations[edge], size, "destinations", edge);
            edges.push_back({sources[node], destinations[edge], given.empty() ? 1 : given[edge]});
        }
    }
    return edges;
}

void create(Comm& parent, comm::Adjacency adjacency, Info hints, bool may_reorder, CommHandle& result) {
    const Result<int> rank = may_reorder ? comm::reorder(parent, adjacency) : parent.local().rank();
    if (!rank) Call::fail(rank.error());
    const Ref<Comm> child = adopt(parent, comm::split(parent, 0, *rank), result);
    child->set_topology(make_ref<comm::Topology>(std::move(adjacency)));
    child->hints = std::move(hints);
}

void give_edges(const comm::Adjacency::Edges& edges, int room, int ranks[], int weights[], Names names) {
    give_values(edges.ranks, ranks, names.ranks, room, names.degree);
    if (weights != MPI_UNWEIGHTED && weights != MPI_WEIGHTS_EMPTY)
        give_values(edges.weights, weights, names.weights, room, names.degree);
}

}  // namespace

int dist_graph_create_adjacent(CommHandle comm_old, int indegree, const int sources[],
                               const int sourceweights[], int outdegree, const int destinations[],
                               const int destweights[], InfoHandle info, int reorder,
                               CommHandle* comm_dist_graph) {
    return enter("MPI_Dist_graph_create_adjacent", [&](Call& call) {
        const Ref<Comm> parent = intracomm(call, comm_old, "comm_old");
        CommHandle& result = comm_result(comm_dist_graph, "comm_dist_graph");
        comm::Adjacency adjacency;
        adjacency.in = adjacent_edges(*parent, indegree, sources, sourceweights,
                                      {"indegree", "sources", "sourceweights"});
        adjacency.out = adjacent_edges(*parent, outdegree, destinations, destweights,
                                       {"outdegree", "destinations", "destweights"});
        adjacency.weighted = sourceweights != MPI_UNWEIGHTED || destweights != MPI_UNWEIGHTED;
        if (adjacency.weighted &&
            (std::ssize(adjacency.in.weights) != indegree || std::ssize(adjacency.out.weights) != outdegree))
            call.fail(MPI_ERR_ARG, "only one of sourceweights and destweights is MPI_UNWEIGHTED");
        create(*parent, std::move(adjacency), hints_argument(info), reorder != 0, result);
    });
}

int dist_graph_create(CommHandle comm_old, int n, const int sources[], const int degrees[],
                      const int destinations[], const int weights[], InfoHandle info, int reorder,
                      CommHandle* comm_dist_graph) {
    return enter("MPI_Dist_graph_create", [&](Call& call) {
        const Ref<Comm> parent = intracomm(call, comm_old, "comm_old");
        CommHandle& result = comm_result(comm_dist_graph, "comm_dist_graph");
        Info hints = hints_argument(info);
        const std::vector<comm::Edge> edges =
            edges_argument(parent->local().size(), n, sources, degrees, destinations, weights);
        Result<comm::Adjacency> adjacency = comm::distribute_edges(*parent, edges, weights != MPI_UNWEIGHTED);
        if (!adjacency) call.fail(adjacency.error());
        create(*parent, std::move(*adjacency), std::move(hints), reorder != 0, result);
    });
}

int dist_graph_neighbors_count(CommHandle comm, int* indegree, int* outdegree, int* weighted) {
    return enter("MPI_Dist_graph_neighbors_count", [&](Call& call) {
        const comm::Adjacency& adjacency = adjacency_of(call.comm(comm));
        call.out(indegree, "indegree") = static_cast<int>(adjacency.in.ranks.size());
        call.out(outdegree, "outdegree") = static_cast<int>(adjacency.out.ranks.size());
        call.out(weighted, "weighted") = adjacency.weighted;
    });
}

int dist_graph_neighbors(CommHandle comm, int maxindegree, int sources[], int sourceweights[],
                         int maxoutdegree, int destinations[], int destweights[]) {
    return enter("MPI_Dist_graph_neighbors", [&](Call& call) {
        const comm::Adjacency& adjacency = adjacency_of(call.comm(comm));
        give_edges(adjacency.in, maxindegree, sources, sourceweights,
                   {"maxindegree", "sources", "sourceweights"});
        give_edges(adjacency.out, maxoutdegree, destinations, destweights,
                   {"maxoutdegree", "destinations", "destweights"});
    });
}

}  // namespace hawser::api
