#include "api/procedures.hpp"
#include "api/topology/shapes.hpp"

namespace hawser::api {
namespace {

const comm::Graph& graph_of(const Comm& communicator) { return shape_of<comm::Graph>(communicator, "graph"); }

comm::Graph graph_argument(const Comm& parent, int nnodes, const int indx[], const int edges[]) {
    if (nnodes < 0 || nnodes > parent.local().size())
        Call::fail(MPI_ERR_ARG, "nnodes is {}; it must be 0 to {}", nnodes, parent.local().size());
    const std::span ends = array_argument(indx, "indx", nnodes, "nnodes");
    int count = 0;
    for (int node = 0; node < nnodes; count = ends[node++])
        if (ends[node] < count)
            Call::fail(MPI_ERR_ARG, "indx[{}] is {}; it must be {} or more", node, ends[node], count);
    const std::span targets = array_argument(edges, "edges", count, "indx");
    for (int edge = 0; edge < count; ++edge) check_member(targets[edge], nnodes, "edges", edge);
    return {{ends.begin(), ends.end()}, {targets.begin(), targets.end()}};
}

std::span<const int> neighbours_of(const Comm& communicator, int rank) {
    const comm::Graph& graph = graph_of(communicator);
    check_member(rank, communicator.local().size(), "rank");
    return graph.neighbours_of(rank);
}

}  // namespace

int topo_test(CommHandle comm, int* status) {
    return enter("MPI_Topo_test", [&](Call& call) {
        const comm::Topology* topology = call.comm(comm).topology();
        call.out(status, "status") = !topology                     ? MPI_UNDEFINED
                                     : topology->cartesian()       ? MPI_CART
                                     : topology->as<comm::Graph>() ? MPI_GRAPH
                                                                   : MPI_DIST_GRAPH;
    });
}

int graph_create(CommHandle comm_old, int nnodes, const int indx[], const int edges[], int reorder,
                 CommHandle* comm_graph) {
    return enter("MPI_Graph_create", [&](Call& call) {
        const Ref<Comm> parent = intracomm(call, comm_old, "comm_old");
        CommHandle& result = comm_result(comm_graph, "comm_graph");
        create_shaped(*parent, nnodes, graph_argument(*parent, nnodes, indx, edges), reorder != 0, result);
    });
}

int graph_map(CommHandle comm, int nnodes, const int indx[], const int edges[], int* newrank) {
    return enter("MPI_Graph_map", [&](Call& call) {
        const Ref<Comm> parent = intracomm(call, comm);
        const comm::Graph graph = graph_argument(*parent, nnodes, indx, edges);
        call.out(newrank, "newrank") = mapped_rank(*parent, nnodes, graph, true);
    });
}

int graphdims_get(CommHandle comm, int* nnodes, int* nedges) {
    return enter("MPI_Graphdims_get", [&](Call& call) {
        const comm::Graph& graph = graph_of(call.comm(comm));
        call.out(nnodes, "nnodes") = static_cast<int>(graph.ends.size());
        call.out(nedges, "nedges") = static_cast<int>(graph.edges.size());
    });
}

int graph_get(CommHandle comm, int maxindex, int maxedges, int indx[], int edges[]) {
    return enter("MPI_Graph_get", [&](Call& call) {
        const comm::Graph& graph = graph_of(call.comm(comm));
        give_values(graph.ends, indx, "indx", maxindex, "maxindex");
        give_values(graph.edges, edges, "edges", maxedges, "maxedges");
    });
}

int graph_neighbors_count(CommHandle comm, int rank, int* nneighbors) {
    return enter("MPI_Graph_neighbors_count", [&](Call& call) {
        call.out(nneighbors, "nneighbors") = static_cast<int>(neighbours_of(call.comm(comm), rank).size());
    });
}

int graph_neighbors(CommHandle comm, int rank, int maxneighbors, int neighbors[]) {
    return enter("MPI_Graph_neighbors", [&](Call& call) {
        give_values(neighbours_of(call.comm(comm), rank), neighbors, "neighbors", maxneighbors,
                    "maxneighbors");
    });
}

}  // namespace hawser::api
