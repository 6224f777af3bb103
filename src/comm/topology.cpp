#include "comm/topology.hpp"

namespace hawser::comm {
namespace {

int wrapped(long long coordinate, int extent) {
    return static_cast<int>((coordinate % extent + extent) % extent);
}

}  // namespace

std::vector<int> Grid::coordinates_of(int rank) const {
    std::vector<int> coordinates(axes.size());
    for (std::size_t axis = axes.size(); axis-- > 0; rank /= axes[axis].extent)
        coordinates[axis] = rank % axes[axis].extent;
    return coordinates;
}

int Grid::rank_at(const int* coordinates) const {
    int rank = 0;
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
        rank = rank * axes[axis].extent + wrapped(coordinates[axis], axes[axis].extent);
    return rank;
}

int Grid::shifted(int rank, std::size_t axis, long long displacement) const {
    int stride = 1;
    for (std::size_t later = axis + 1; later < axes.size(); ++later) stride *= axes[later].extent;
    const auto [extent, periodic] = axes[axis];
    const int from = rank / stride % extent;
    const long long to = from + displacement;
    if (!periodic && (to < 0 || to >= extent)) return no_rank;
    return rank + (wrapped(to, extent) - from) * stride;
}

Grid::Slice Grid::slice_through(int rank, const int* kept) const {
    const std::vector<int> coordinates = coordinates_of(rank);
    Slice slice;
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        if (kept[axis])
            slice.axes.push_back(axes[axis]);
        else
            slice.number = slice.number * axes[axis].extent + coordinates[axis];
    }
    return slice;
}

std::span<const int> Graph::neighbours_of(int node) const {
    const int start = node == 0 ? 0 : ends[node - 1];
    return std::span(edges).subspan(start, ends[node] - start);
}

Topology::Topology(Grid grid, int rank) {
    for (std::size_t axis = 0; axis < grid.axes.size(); ++axis)
        for (const int step : {-1, 1}) grid_neighbours_.push_back(grid.shifted(rank, axis, step));
    shape_ = std::move(grid);
    sources_ = destinations_ = grid_neighbours_;
}

Topology::Topology(Graph graph, int rank) : shape_(std::move(graph)) {
    sources_ = destinations_ = std::get<Graph>(shape_).neighbours_of(rank);
}

Topology::Topology(Adjacency adjacency)
    : shape_(std::move(adjacency)),
      sources_(std::get<Adjacency>(shape_).in.ranks),
      destinations_(std::get<Adjacency>(shape_).out.ranks) {}

}  // namespace hawser::comm
