// Packing, and the procedures that measure a message in elements.
#include "api/comm/comm.hpp"
#include "api/core/arguments.hpp"
#include "api/datatype/host_mirrors.hpp"
#include "api/datatype/type_object.hpp"
#include "api/language/tolerances.hpp"
#include "api/procedures.hpp"
#include "datatype/signature.hpp"

namespace hawser::api {
namespace {

// The program's buffer of packed bytes, and its place in it.
class PackedBuffer {
public:
    PackedBuffer(const void* start, Count size, Count* position, const char* start_name,
                 const char* size_name)
        : start_(start),
          size_(Call::non_negative(size, size_name)),
          position_(Call::out(position, "position")),
          start_name_(start_name),
          size_name_(size_name) {
        if (position_ < 0 || position_ > size)
            Call::fail(MPI_ERR_ARG, "position is {}; it must be from 0 to {}, which is {}", position_,
                       size_name, size);
    }

    // Moves the position past the next `bytes`, and returns where they are.
    datatype::Buffer take(Count bytes) {
        if (bytes > size_ - position_)
            Call::fail(MPI_ERR_TRUNCATE, "{} is {}, too little for {} bytes at position {}", size_name_,
                       size_, bytes, position_);
        if (bytes != 0 && !start_) Call::fail(MPI_ERR_BUFFER, "{} is a null pointer", start_name_);
        if (under_address_sanitizer)
            report_if_poisoned(datatype::displaced(start_, position_), bytes, start_name_);
        const std::byte* const place =
            datatype::displaced(start_, std::exchange(position_, position_ + bytes));
        return {place, static_cast<std::size_t>(bytes), nullptr, false, memory::kind_of(place)};
    }

private:
    const void* start_;
    Count size_;
    Count& position_;
    const char* start_name_;
    const char* size_name_;
};

constexpr BufferNames input_names{"inbuf", "incount", "datatype"};
constexpr BufferNames output_names{"outbuf", "outcount", "datatype"};

void check_representation(const char* datarep) {
    if (string_argument(datarep, "datarep") != "external32")
        Call::fail(MPI_ERR_UNSUPPORTED_DATAREP, R"(datarep is "{:.128}"; it must be "external32")", datarep);
}

const datatype::Datatype& counted_type(Count incount, DatatypeHandle handle) {
    const auto& type = Call::object(handle, "datatype").type();
    check_count(incount, type, "incount");
    return type;
}

}  // namespace

int pack(const void* inbuf, Count incount, DatatypeHandle datatype, void* outbuf, Count outsize,
         Count* position, CommHandle comm) {
    return enter("MPI_Pack", [&](Call& call) {
        call.comm(comm);
        const auto data = message_buffer(inbuf, incount, datatype, input_names);
        PackedBuffer packed(outbuf, outsize, position, "outbuf", "outsize");
        copy_unlocked(runtime.lock, data, packed.take(static_cast<Count>(data.bytes)), data.bytes);
    });
}

int unpack(const void* inbuf, Count insize, Count* position, void* outbuf, Count outcount,
           DatatypeHandle datatype, CommHandle comm) {
    return enter("MPI_Unpack", [&](Call& call) {
        call.comm(comm);
        const auto data = message_buffer(outbuf, outcount, datatype, output_names);
        PackedBuffer packed(inbuf, insize, position, "inbuf", "insize");
        if (insize == 0 && data.bytes != 0 && tolerated(tolerance::unpacking_nothing)) return;
        copy_unlocked(runtime.lock, packed.take(static_cast<Count>(data.bytes)), data, data.bytes);
    });
}

int pack_size(Count incount, DatatypeHandle datatype, CommHandle comm, Count* size) {
    return enter("MPI_Pack_size", [&](Call& call) {
        call.comm(comm);
        call.out(size, "size") = incount * counted_type(incount, datatype).size();
    });
}

int pack_external(const char* datarep, const void* inbuf, Count incount, DatatypeHandle datatype,
                  void* outbuf, Count outsize, Count* position) {
    return enter("MPI_Pack_external", [&](Call&) {
        check_representation(datarep);
        message_buffer(inbuf, incount, datatype, input_names);
        const auto& type = committed_type(datatype, "datatype");
        PackedBuffer packed(outbuf, outsize, position, "outbuf", "outsize");
        HostMirrors mirrors;
        const datatype::Buffer to =
            mirrors.packed(packed.take(incount * type.external_size()), HostMirrors::Use::writes);
        const std::byte* const from = mirrors.elements(type, inbuf, incount, HostMirrors::Use::reads);
        const datatype::TypeRef held = &type;
        mirrors.copy_in();
        datatype::pack_external(type, from, incount, to);
        mirrors.copy_out();
    });
}

int unpack_external(const char* datarep, const void* inbuf, Count insize, Count* position, void* outbuf,
                    Count outcount, DatatypeHandle datatype) {
    return enter("MPI_Unpack_external", [&](Call&) {
        check_representation(datarep);
        message_buffer(outbuf, outcount, datatype, output_names);
        const auto& type = committed_type(datatype, "datatype");
        PackedBuffer packed(inbuf, insize, position, "inbuf", "insize");
        HostMirrors mirrors;
        const datatype::Buffer from =
            mirrors.packed(packed.take(outcount * type.external_size()), HostMirrors::Use::reads);
        std::byte* const to = mirrors.elements(type, outbuf, outcount, HostMirrors::Use::writes);
        const datatype::TypeRef held = &type;
        mirrors.copy_in();
        datatype::unpack_external(type, to, outcount, from);
        mirrors.copy_out();
    });
}

int pack_external_size(const char* datarep, Count incount, DatatypeHandle datatype, Count* size) {
    return enter("MPI_Pack_external_size", [&](Call& call) {
        check_representation(datarep);
        call.out(size, "size") = incount * counted_type(incount, datatype).external_size();
    });
}

int get_address(const void* location, Count* address) {
    // It takes no lock, since programs call it from any thread.
    if (!address) return enter("MPI_Get_address", [&](Call& call) { call.out(address, "address"); });
    *address = reinterpret_cast<Count>(location);
    return MPI_SUCCESS;
}

int get_count(const Status* status, DatatypeHandle datatype, Count* count) {
    return enter("MPI_Get_count", [&](Call& call) {
        const Count bytes = call.out(status, "status").bytes();
        const Count size = call.object(datatype, "datatype").type().size();
        call.out(count, "count") = size == 0 ? 0 : bytes % size == 0 ? bytes / size : MPI_UNDEFINED;
    });
}

int get_elements(const Status* status, DatatypeHandle datatype, Count* count) {
    return enter("MPI_Get_elements", [&](Call& call) {
        const Count bytes = call.out(status, "status").bytes();
        const auto& type = call.object(datatype, "datatype").type();
        call.out(count, "count") = basic_elements_in(type, bytes).value_or(MPI_UNDEFINED);
    });
}

int status_set_elements(Status* status, DatatypeHandle datatype, Count count) {
    return enter("MPI_Status_set_elements", [&](Call& call) {
        const auto& type = call.object(datatype, "datatype").type();
        const auto bytes = bytes_of_basic_elements(type, call.non_negative(count, "count"));
        if (!bytes)
            call.fail(MPI_ERR_COUNT, "count is {}; no message of this datatype has that many elements",
                      count);
        call.out(status, "status").set_bytes(*bytes);
    });
}

}  // namespace hawser::api
