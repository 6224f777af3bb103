#include "faces/by_hand.hpp"

#include <atomic>

#include "api/environment/gpu_support.hpp"
#include "api/language/tolerances.hpp"
#include "faces/adapters.hpp"
#include "faces/described_error.hpp"

namespace hawser::face::by_hand {
namespace {

using CommCodec = HandleCodec<Kind::comm>;
using DatatypeCodec = HandleCodec<Kind::datatype>;
using InfoCodec = HandleCodec<Kind::info>;

[[gnu::constructor]] void announce_abi() { api::set_abi(abi); }

int refuse_null_pointer() {
    api::comm_call_errhandler(api::MPI_COMM_SELF, api::MPI_ERR_ARG);
    return native::MPI_ERR_ARG;
}

int get_field(const MPI_Status* status, int MPI_Status::*field, int* value) {
    if (!is_given(status) || !value) return refuse_null_pointer();
    *value = status->*field;
    return api::MPI_SUCCESS;
}

int set_field(MPI_Status* status, int MPI_Status::*field, int value) {
    if (!is_given(status)) return refuse_null_pointer();
    status->*field = value;
    return api::MPI_SUCCESS;
}

// A predefined attribute is a pointer to an int. This points it at a translated copy.
template <typename Codec, int keyval>
void translate_attribute(void* value) {
    static std::atomic<int> copy;
    void*& pointer = *static_cast<void**>(value);
    copy = Codec::out(*static_cast<const int*>(pointer));
    pointer = &copy;
}

// The same for one that differs by object, and so points into the table of its values.
template <const auto& pairs>
void translate_named_attribute(void* value) {
    const int*& pointer = *static_cast<const int**>(value);
    const int inside = *pointer;
    for (const Pair& pair : pairs)
        if (pair.inside == inside) pointer = &pair.native;
}

template <const auto& pairs>
void translate_in_place(int* values, Count length) {
    for (Count index = 0; index < length; ++index) values[index] = NamedCodec<pairs>::out(values[index]);
}

// Counted from the end, the enumerations are in the same place for plain and _c constructors.
void translate_contents(int combiner, int* integers, Count length) {
    if (combiner != api::MPI_COMBINER_SUBARRAY && combiner != api::MPI_COMBINER_DARRAY) return;
    int* const order = integers + length - 1;
    translate_in_place<native::order_pairs>(order, 1);
    if (combiner == api::MPI_COMBINER_SUBARRAY) return;
    const int dimensions = integers[2];
    translate_in_place<native::block_size_pairs>(order - 2 * dimensions, dimensions);
    translate_in_place<native::distribution_pairs>(order - 3 * dimensions, dimensions);
}

// Open MPI's OMPI_COMM_TYPE_ constants are 1 to 11: these resources, then board, host, unit and cluster.
constexpr std::array openmpi_resources{"hwloc://PU",      "hwloc://Core",    "hwloc://L1Cache",
                                       "hwloc://L2Cache", "hwloc://L3Cache", "hwloc://Package",
                                       "hwloc://NUMANode"};
constexpr int openmpi_host = 9;
constexpr int openmpi_cluster = 11;

int split_by_openmpi_type(api::CommHandle comm, int type, int key, api::CommHandle* newcomm) {
    if (type > openmpi_host) return api::comm_split(comm, 0, key, newcomm);
    if (std::cmp_greater(type, openmpi_resources.size())) {
        return api::comm_split_type(comm, api::MPI_COMM_TYPE_SHARED, key, api::MPI_INFO_NULL, newcomm);
    }
    api::InfoHandle info;
    if (const int code = api::info_create(&info)) return code;
    int code = api::info_set(info, "mpi_hw_resource_type", openmpi_resources[type - 1]);
    if (!code) code = api::comm_split_type(comm, api::MPI_COMM_TYPE_HW_GUIDED, key, info, newcomm);
    api::info_free(&info);
    return code;
}

int refuse_gpu_stream(api::CommHandle comm) {
    static const int code =
        described_error(api::MPI_ERR_UNSUPPORTED_OPERATION,
                        "the MPIX_ calls that enqueue need a GPU stream, which Hawser does not take");
    api::comm_call_errhandler(comm, code);
    return ErrorCodec::out(code);
}

}  // namespace

int abi_get_info(MPI_Info* info) {
    if (abi == Abi::standard || !info) return ErrorCodec::out(api::abi_get_info(value_out<InfoCodec>(info)));
    *info = InfoCodec::out(api::MPI_INFO_NULL);
    return api::MPI_SUCCESS;
}

int abi_get_version(int* major, int* minor) {
    if (const int code = api::abi_get_version(major, minor)) return ErrorCodec::out(code);
    if (abi != Abi::standard) *major = *minor = -1;
    return api::MPI_SUCCESS;
}

int get_version(int* version, int* subversion) {
    if (const int code = api::get_version(version, subversion)) return ErrorCodec::out(code);
    *version = native::MPI_VERSION;
    *subversion = native::MPI_SUBVERSION;
    return api::MPI_SUCCESS;
}

int comm_get_attr(MPI_Comm comm, int keyval, void* value, int* flag) {
    const int code = api::comm_get_attr(CommCodec::in(comm), KeyvalCodec::in(keyval), value, flag);
    if (abi == Abi::standard || code || !*flag) return ErrorCodec::out(code);
    switch (keyval) {
        case native::MPI_HOST: translate_attribute<RankCodec, api::MPI_HOST>(value); break;
        case native::MPI_IO: translate_attribute<RankCodec, api::MPI_IO>(value); break;
        case native::MPI_LASTUSEDCODE: translate_attribute<ErrorCodec, api::MPI_LASTUSEDCODE>(value); break;
        default: break;
    }
    return api::MPI_SUCCESS;
}

int win_get_attr(MPI_Win win, int keyval, void* value, int* flag) {
    const int code = api::win_get_attr(HandleCodec<Kind::win>::in(win), KeyvalCodec::in(keyval), value, flag);
    if (code) return ErrorCodec::out(code);
    if (keyval == native::MPI_WIN_CREATE_FLAVOR) translate_named_attribute<native::win_flavor_pairs>(value);
    if (keyval == native::MPI_WIN_MODEL) translate_named_attribute<native::win_model_pairs>(value);
    return api::MPI_SUCCESS;
}

int comm_split_type(MPI_Comm comm, int split_type, int key, MPI_Info info, MPI_Comm* newcomm) {
    Output<CommCodec> result(newcomm);
    if (abi == Abi::openmpi && split_type >= 1 && split_type <= openmpi_cluster) {
        return ErrorCodec::out(split_by_openmpi_type(CommCodec::in(comm), split_type, key, result));
    }
    const int type = NamedCodec<native::split_type_pairs>::in(split_type);
    return ErrorCodec::out(api::comm_split_type(CommCodec::in(comm), type, key, InfoCodec::in(info), result));
}

int type_get_contents(MPI_Datatype datatype, Count max_integers, Count max_addresses, Count max_large_counts,
                      Count max_datatypes, int* integers, Count* addresses, Count* large_counts,
                      MPI_Datatype* datatypes, Width width) {
    // api/'s handles are no larger than the program's, so they are written into its array and then
    // translated from the last to the first.
    const api::DatatypeHandle type = DatatypeCodec::in(datatype);
    auto* const written = reinterpret_cast<api::DatatypeHandle*>(datatypes);
    if (const int code =
            api::type_get_contents(type, max_integers, max_addresses, max_large_counts, max_datatypes,
                                   integers, addresses, large_counts, written, width)) {
        return ErrorCodec::out(code);
    }
    Count integer_count = 0;
    Count datatype_count = 0;
    int combiner = 0;
    api::type_get_envelope(type, &integer_count, Discarded(), Discarded(), &datatype_count, &combiner, width);
    for (Count index = datatype_count; index-- > 0;) {
        api::DatatypeHandle part;
        std::memcpy(&part, written + index, sizeof part);
        datatypes[index] = DatatypeCodec::out(part);
    }
    translate_contents(combiner, integers, integer_count);
    return api::MPI_SUCCESS;
}

int type_extent(MPI_Datatype datatype, Count* extent) {
    return ErrorCodec::out(api::type_get_extent(DatatypeCodec::in(datatype), Discarded(), extent));
}

int type_lb(MPI_Datatype datatype, Count* bound) {
    return ErrorCodec::out(api::type_get_extent(DatatypeCodec::in(datatype), bound, Discarded()));
}

int type_ub(MPI_Datatype datatype, Count* bound) {
    Count extent = 0;
    const int code = api::type_get_extent(DatatypeCodec::in(datatype), bound, &extent);
    if (!code) *bound += extent;
    return ErrorCodec::out(code);
}

int status_get_error(const MPI_Status* status, int* error) {
    return get_field(status, &MPI_Status::error, error);
}
int status_get_source(const MPI_Status* status, int* source) {
    return get_field(status, &MPI_Status::source, source);
}
int status_get_tag(const MPI_Status* status, int* tag) { return get_field(status, &MPI_Status::tag, tag); }
int status_set_error(MPI_Status* status, int error) { return set_field(status, &MPI_Status::error, error); }
int status_set_source(MPI_Status* status, int source) {
    return set_field(status, &MPI_Status::source, source);
}
int status_set_tag(MPI_Status* status, int tag) { return set_field(status, &MPI_Status::tag, tag); }

int copy_status(const void* from, void* to) {
    const auto given = [](const void* status) {
        return reinterpret_cast<std::uintptr_t>(status) > status_ignore;
    };
    if (!given(from) || !given(to)) return refuse_null_pointer();
    std::memmove(to, from, sizeof(MPI_Status));
    return api::MPI_SUCCESS;
}

int supports_cuda() { return api::supports_cuda(); }

int query_gpu_support(int gpu_type, int* is_supported) {
    if (!is_supported) return refuse_null_pointer();
    *is_supported = gpu_type == api::MPIX_GPU_SUPPORT_CUDA && supports_cuda();
    return api::MPI_SUCCESS;
}

int enqueue_message(const void*, int, MPI_Datatype, int, int, MPI_Comm comm, MPI_Request*) {
    return refuse_gpu_stream(CommCodec::in(comm));
}

int enqueue_wait(int, MPI_Request*, MPI_Status*) { return refuse_gpu_stream(api::MPI_COMM_SELF); }

}  // namespace hawser::face::by_hand
