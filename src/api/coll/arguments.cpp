#include "api/coll/arguments.hpp"

namespace hawser::api {
namespace {

// With MPI_BOTTOM, the displacement may be what makes the address.
void check_block_address(const void* buffer, Count offset, Count count, const datatype::Datatype& type,
                         const Side& side) {
    if (buffer == MPI_IN_PLACE || (buffer == MPI_BOTTOM && offset == 0))
        detail::check_special_address(buffer, count, type, side.names.buffer);
    datatype::check_for_overrun(datatype::displaced(buffer, offset), count, type, side.names.buffer);
}

}  // namespace

namespace detail {

int intercommunicator_root(const Comm& comm, int root) {
    const int last = comm.peers().size() - 1;
    if (!comm.inter()) Call::fail(MPI_ERR_ROOT, "root is {}; it must be from 0 to {}", root, last);
    if (root == MPI_ROOT) return coll::root_is_me;
    if (root == MPI_PROC_NULL) return coll::root_is_beside_me;
    Call::fail(MPI_ERR_ROOT, "root is {}; it must be from 0 to {}, MPI_ROOT or MPI_PROC_NULL", root, last);
}

void fail_on_aliasing() {
    Call::fail(MPI_ERR_BUFFER,
               "sendbuf and recvbuf name the same memory; use separate buffers or MPI_IN_PLACE");
}

void fail_on_total(Count count, int blocks, const char* argument) {
    Call::fail(MPI_ERR_COUNT, "{} is {}; no buffer can hold that for each of {} ranks", argument, count,
               blocks);
}

}  // namespace detail

Count checked_count(Counts counts, int index, const datatype::Datatype& type, const char* argument) {
    const Count count = counts[index];
    if (count < 0 || count > type.max_count())
        detail::fail_on_count(count, type, fmt::format("{}[{}]", argument, index).c_str());
    return count;
}

VariedBlocks::VariedBlocks(const Given& given, int blocks, const Side& side)
    : given_(given), type_(&committed_type(given.type, side.names.type)) {
    const char* displacements = given.displacements_name ? given.displacements_name : side.displacements;
    check_array(given.counts, blocks, side.counts);
    check_array(given.displacements, blocks, displacements);
    check_address(given.buffer, 0, *type_, side.names.buffer);
    for (int block = 0; block < blocks; ++block) {
        const Count count = checked_count(given.counts, block, *type_, side.counts);
        if (count == 0) continue;
        Count offset = 0;
        if (__builtin_mul_overflow(given.displacements[block], type_->extent(), &offset))
            Call::fail(MPI_ERR_ARG, "{}[{}] is {}; no address is that many extents away", displacements,
                       block, given.displacements[block]);
        check_block_address(given.buffer, offset, count, *type_, side);
    }
}

TypedBlocks::TypedBlocks(const Given& given, int blocks, const Side& side) : given_(given) {
    check_array(given.counts, blocks, side.counts);
    check_array(given.displacements, blocks, side.displacements);
    check_array(given.types, blocks, side.types);
    for (int block = 0; block < blocks; ++block) {
        // Programs leave the datatype of an empty block null.
        if (given.counts[block] == 0) continue;
        const datatype::Datatype& type = committed_type(given.types[block], side.types);
        const Count count = checked_count(given.counts, block, type, side.counts);
        check_block_address(given.buffer, given.displacements[block], count, type, side);
    }
}

datatype::Buffer TypedBlocks::operator()(int block) const {
    const Count count = given_.counts[block];
    if (count == 0) return {};
    const datatype::Datatype& type = runtime.handles.find(given_.types[block])->type();
    return type.program_buffer(datatype::displaced(given_.buffer, given_.displacements[block]), count);
}

}  // namespace hawser::api
