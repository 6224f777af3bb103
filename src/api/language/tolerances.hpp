// The calls that the standard forbids but that a face runs, because its original runs them and they have one
// evident meaning. docs/abi.md lists them for users.
#pragma once

#include "api/types.hpp"

namespace hawser::api {

// The process's face calls this when it is loaded.
HAWSER_EXPORT void set_abi(Abi abi) noexcept;

// Which of the originals run a call. The standard face has no original, and runs none.
enum class RunBy { mpich, openmpi, both };

struct Tolerance {
    RunBy originals;
    const char* call;
};

// Whether this process would run such a call.
bool would_tolerate(const Tolerance& tolerance);
// Whether this process runs the call. A check asks just before it would raise its error. Observers hear of
// it.
[[gnu::cold]] bool tolerated(const Tolerance& tolerance);

namespace tolerance {

// clang-format off
inline constexpr Tolerance
    // These mean MPI_IN_PLACE.
    aliased_block          {RunBy::openmpi, "a gather or scatter whose own block lies in its other buffer"},
    aliased_alltoall       {RunBy::openmpi, "an all-to-all whose buffers are the same"},
    aliased_allreduce      {RunBy::openmpi, "an allreduce of one element whose buffers are the same"},
    aliased_partial_result {RunBy::openmpi, "a scan or reduce-scatter whose buffers are the same"},
    aliased_reduce_local   {RunBy::openmpi, "MPI_Reduce_local whose buffers are the same"},

    byte_arithmetic        {RunBy::openmpi, "a reduction that takes MPI_BYTE for an unsigned integer"},
    uncommitted_recvtype   {RunBy::openmpi, "a gather or scatter whose recvtype is not committed"},
    freed_component_type   {RunBy::both,    "the use of a freed datatype on which a live one is built"},
    empty_array_type       {RunBy::mpich,   "a subarray or darray of an array with a size of 0"},
    unpacking_nothing      {RunBy::both,    "MPI_Unpack from a buffer of size 0"},

    negative_color         {RunBy::mpich,   "MPI_Comm_split with a negative color"},
    smaller_given_grid     {RunBy::mpich,   "MPI_Dims_create with all dims given, for a divisor of nnodes"},
    too_few_maxdims        {RunBy::openmpi, "MPI_Cart_get or MPI_Cart_coords with too small a maxdims"},
    shift_beyond_grid      {RunBy::openmpi, "MPI_Cart_shift along a dimension that the grid lacks"},

    byte_accumulation      {RunBy::both,    "an accumulation that takes MPI_BYTE for an unsigned integer"},
    shared_without_epoch   {RunBy::openmpi, "an access, flush or fence out of turn on a shared window"},
    freeing_locked_window  {RunBy::openmpi, "MPI_Win_free while this process holds a lock"};
// clang-format on

}  // namespace tolerance
}  // namespace hawser::api
