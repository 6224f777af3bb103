// The shape that a program gives a communicator, as one of its members sees it.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "base/ref.hpp"

namespace hawser::comm {

// The neighbour beyond the edge of a grid that does not wrap.
inline constexpr int no_rank = -3;

// Ranks lie on it in row-major order.
struct Grid {
    struct Axis {
        int extent;
        bool periodic;
    };

    // One of the grids that remain when some axes are dropped.
    struct Slice {
        std::vector<Axis> axes;
        int number = 0;
    };

    std::vector<int> coordinates_of(int rank) const;
    // Coordinates wrap along periodic axes, and must be in range along the others.
    int rank_at(const int* coordinates) const;
    int shifted(int rank, std::size_t axis, long long displacement) const;
    Slice slice_through(int rank, const int* kept) const;

    std::vector<Axis> axes;
};

// The whole graph, which every member has.
struct Graph {
    std::span<const int> neighbours_of(int node) const;

    std::vector<int> ends;  // Where each node's edges end.
    std::vector<int> edges;
};

// One member's part of a distributed graph.
struct Adjacency {
    struct Edges {
        std::vector<int> ranks;
        std::vector<int> weights;  // Empty in an unweighted graph.
    };

    Edges in;
    Edges out;
    bool weighted = false;
};

class Topology : public Counted {
public:
    Topology(Grid grid, int rank);
    Topology(Graph graph, int rank);
    explicit Topology(Adjacency adjacency);

    // In the order of the neighbourhood collectives' buffers. A grid's may be `no_rank`.
    std::span<const int> sources() const { return sources_; }
    std::span<const int> destinations() const { return destinations_; }
    bool cartesian() const { return as<Grid>() != nullptr; }

    // Null if it has another shape.
    template <typename Shape>
    const Shape* as() const {
        return std::get_if<Shape>(&shape_);
    }

private:
    std::variant<Grid, Graph, Adjacency> shape_;
    std::vector<int> grid_neighbours_;
    std::span<const int> sources_;
    std::span<const int> destinations_;
};

}  // namespace hawser::comm
