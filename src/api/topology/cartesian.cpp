#include "api/language/tolerances.hpp"
#include "api/procedures.hpp"
#include "api/topology/shapes.hpp"
#include "comm/factors.hpp"

namespace hawser::api {
namespace {

const comm::Grid& grid_of(const Comm& communicator) {
    return shape_of<comm::Grid>(communicator, "Cartesian");
}

int dimensions_of(const comm::Grid& grid) { return static_cast<int>(grid.axes.size()); }

struct SizedGrid {
    comm::Grid grid;
    int nodes = 1;
};

SizedGrid grid_argument(const Comm& parent, int ndims, const int dims[], const int periods[]) {
    array_argument(dims, "dims", ndims, "ndims", MPI_ERR_DIMS);
    array_argument(periods, "periods", ndims, "ndims");
    SizedGrid sized;
    for (int axis = 0; axis < ndims; ++axis) {
        if (dims[axis] < 1)
            Call::fail(MPI_ERR_DIMS, "dims[{}] is {}; it must be 1 or more", axis, dims[axis]);
        const Count nodes = Count{sized.nodes} * dims[axis];
        if (nodes > parent.local().size())
            Call::fail(MPI_ERR_ARG, "dims need {} processes or more; the communicator has {}", nodes,
                       parent.local().size());
        sized.nodes = static_cast<int>(nodes);
        sized.grid.axes.push_back({dims[axis], periods[axis] != 0});
    }
    return sized;
}

void check_room(const comm::Grid& grid, int maxdims) {
    if (maxdims < dimensions_of(grid) && (maxdims < 0 || !tolerated(tolerance::too_few_maxdims)))
        Call::fail(MPI_ERR_ARG, "maxdims is {}; it must be at least {}", maxdims, dimensions_of(grid));
}

}  // namespace

int dims_create(int nnodes, int ndims, int dims[]) {
    return enter("MPI_Dims_create", [&](Call& call) {
        const std::span extents = array_argument(dims, "dims", ndims, "ndims", MPI_ERR_DIMS);
        if (nnodes < 1) call.fail(MPI_ERR_ARG, "nnodes is {}; it must be 1 or more", nnodes);
        int rest = nnodes;
        int open = 0;
        for (int axis = 0; axis < ndims; ++axis) {
            if (dims[axis] < 0)
                call.fail(MPI_ERR_DIMS, "dims[{}] is {}; it must be 0 or more", axis, dims[axis]);
            if (dims[axis] == 0)
                ++open;
            else if (rest % dims[axis] == 0)
                rest /= dims[axis];
            else
                call.fail(MPI_ERR_DIMS, "nnodes is {}; it must be a multiple of the given dims' product",
                          nnodes);
        }
        if (open == 0 && rest != 1 && !tolerated(tolerance::smaller_given_grid))
            call.fail(MPI_ERR_DIMS, "nnodes is {}, but dims are all given and make {}", nnodes,
                      nnodes / rest);
        if (open == 0) return;
        const std::vector<int> factors = comm::balanced_factors(rest, open);
        auto next = factors.begin();
        for (int& extent : extents)
            if (extent == 0) extent = *next++;
    });
}

int cart_create(CommHandle comm_old, int ndims, const int dims[], const int periods[], int reorder,
                CommHandle* comm_cart) {
    return enter("MPI_Cart_create", [&](Call& call) {
        const Ref<Comm> parent = intracomm(call, comm_old, "comm_old");
        CommHandle& result = comm_result(comm_cart, "comm_cart");
        SizedGrid sized = grid_argument(*parent, ndims, dims, periods);
        create_shaped(*parent, sized.nodes, std::move(sized.grid), reorder != 0, result);
    });
}

int cart_map(CommHandle comm, int ndims, const int dims[], const int periods[], int* newrank) {
    return enter("MPI_Cart_map", [&](Call& call) {
        const Ref<Comm> parent = intracomm(call, comm);
        const SizedGrid sized = grid_argument(*parent, ndims, dims, periods);
        call.out(newrank, "newrank") = mapped_rank(*parent, sized.nodes, sized.grid, true);
    });
}

int cart_sub(CommHandle comm, const int remain_dims[], CommHandle* newcomm) {
    return enter("MPI_Cart_sub", [&](Call& call) {
        const Ref<Comm> parent = any_comm(call, comm);
        CommHandle& result = comm_result(newcomm);
        const comm::Grid& grid = grid_of(*parent);
        array_argument(remain_dims, "remain_dims", dimensions_of(grid), "ndims");
        comm::Grid::Slice slice = grid.slice_through(parent->local().rank(), remain_dims);
        const Ref<Comm> child = adopt(*parent, comm::split(*parent, slice.number, 0), result);
        child->set_topology(
            make_ref<comm::Topology>(comm::Grid{std::move(slice.axes)}, child->local().rank()));
    });
}

int cartdim_get(CommHandle comm, int* ndims) {
    return enter("MPI_Cartdim_get",
                 [&](Call& call) { call.out(ndims, "ndims") = dimensions_of(grid_of(call.comm(comm))); });
}

int cart_get(CommHandle comm, int maxdims, int dims[], int periods[], int coords[]) {
    return enter("MPI_Cart_get", [&](Call& call) {
        const Comm& communicator = call.comm(comm);
        const comm::Grid& grid = grid_of(communicator);
        check_room(grid, maxdims);
        for (int axis = 0; axis < std::min(maxdims, dimensions_of(grid)); ++axis) {
            (&call.out(dims, "dims"))[axis] = grid.axes[axis].extent;
            (&call.out(periods, "periods"))[axis] = grid.axes[axis].periodic;
        }
        give_values(grid.coordinates_of(communicator.local().rank()), coords, "coords", maxdims, "maxdims");
    });
}

int cart_coords(CommHandle comm, int rank, int maxdims, int coords[]) {
    return enter("MPI_Cart_coords", [&](Call& call) {
        const Comm& communicator = call.comm(comm);
        const comm::Grid& grid = grid_of(communicator);
        check_member(rank, communicator.local().size(), "rank");
        check_room(grid, maxdims);
        give_values(grid.coordinates_of(rank), coords, "coords", maxdims, "maxdims");
    });
}

int cart_rank(CommHandle comm, const int coords[], int* rank) {
    return enter("MPI_Cart_rank", [&](Call& call) {
        const comm::Grid& grid = grid_of(call.comm(comm));
        array_argument(coords, "coords", dimensions_of(grid), "ndims");
        for (int axis = 0; axis < dimensions_of(grid); ++axis) {
            const auto [extent, periodic] = grid.axes[axis];
            if (!periodic && (coords[axis] < 0 || coords[axis] >= extent))
                call.fail(MPI_ERR_ARG,
                          "coords[{}] is {}; it must be 0 to {}, since that dimension is not periodic", axis,
                          coords[axis], extent - 1);
        }
        call.out(rank, "rank") = grid.rank_at(coords);
    });
}

int cart_shift(CommHandle comm, int direction, int disp, int* rank_source, int* rank_dest) {
    return enter("MPI_Cart_shift", [&](Call& call) {
        const Comm& communicator = call.comm(comm);
        const comm::Grid& grid = grid_of(communicator);
        if (direction >= dimensions_of(grid) && disp != 0 && tolerated(tolerance::shift_beyond_grid)) {
            call.out(rank_source, "rank_source") = call.out(rank_dest, "rank_dest") = MPI_PROC_NULL;
            return;
        }
        if (direction < 0 || direction >= dimensions_of(grid))
            call.fail(MPI_ERR_DIMS,
                      "direction is {}; it must be 0 or more and below the number of dimensions, {}",
                      direction, dimensions_of(grid));
        const int rank = communicator.local().rank();
        call.out(rank_source, "rank_source") = grid.shifted(rank, direction, -Count{disp});
        call.out(rank_dest, "rank_dest") = grid.shifted(rank, direction, disp);
    });
}

}  // namespace hawser::api
