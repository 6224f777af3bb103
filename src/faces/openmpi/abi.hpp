// The ABI of Open MPI 3 to 5.
#pragma once

#include <array>

#include "faces/translation.hpp"

namespace hawser::face {

constexpr std::size_t object_size(Kind kind) {
    switch (kind) {
        case Kind::op: return 2048;
        case Kind::file: return 1536;
        case Kind::errhandler: return 1024;
        case Kind::comm:
        case Kind::datatype:
        case Kind::session:
        case Kind::win: return 512;
        default: return 256;
    }
}

// A predefined handle is the address of one of these. The loader may copy it into the program, which
// reserved room for the original's size; the bits inside travel with it.
template <Kind K>
struct alignas(8) Object {
    std::uint32_t bits;
    std::array<char, object_size(K) - sizeof(bits)> padding;
};

struct Predefined {
    Kind kind;
    std::uint32_t bits;
    const void* object;
    int fortran;
};

}  // namespace hawser::face

#include "faces/openmpi/values.hpp"

namespace hawser::face {

inline constexpr Abi abi = Abi::openmpi;

inline constexpr auto objects_by_bits = [] {
    std::array<const void*, predefined_limit> objects{};
    // Backwards, so that the first of two objects with one meaning stands for it.
    for (auto index = std::size(native::predefined); index-- > 0;) {
        objects[native::predefined[index].bits] = native::predefined[index].object;
    }
    return objects;
}();

// Objects are aligned, so every other handle is an odd number.
template <Kind K>
struct HandleCodec {
    using Native = std::uintptr_t;
    using Inside = Handle<K>;
    static constexpr bool identical = false;
    static constexpr Inside unwritten{};
    static constexpr Native first_address = 4096;

    static Inside in(Native handle) {
        if (handle & 1) return {handle > UINT32_MAX ? 0 : static_cast<std::uint32_t>(handle >> 1)};
        return {handle < first_address ? 0 : *reinterpret_cast<const std::uint32_t*>(handle)};
    }
    static Native out(Inside handle) {
        const void* object = handle.bits < predefined_limit ? objects_by_bits[handle.bits] : nullptr;
        return object ? reinterpret_cast<Native>(object) : Native{handle.bits} << 1 | 1;
    }
};

template <Kind K>
int to_integer(std::uintptr_t handle) {
    for (const Predefined& candidate : native::predefined) {
        if (reinterpret_cast<std::uintptr_t>(candidate.object) == handle) return candidate.fortran;
    }
    const std::uint32_t bits = HandleCodec<K>::in(handle).bits;
    return bits == 0 ? -1 : static_cast<int>(bits);
}

template <Kind K>
std::uintptr_t from_integer(int integer) {
    if (integer >= static_cast<int>(api::first_user_index)) {
        return HandleCodec<K>::out({static_cast<std::uint32_t>(integer)});
    }
    for (const Predefined& candidate : native::predefined) {
        if (candidate.kind == K && candidate.fortran == integer) {
            return reinterpret_cast<std::uintptr_t>(candidate.object);
        }
    }
    return 0;
}

struct MPI_Status {
    int source;
    int tag;
    int error;
    int cancelled;
    Count bytes;
};
inline constexpr std::uintptr_t status_ignore = 0;

inline Count bytes_of(const MPI_Status& status) { return status.bytes; }
inline void set_bytes(MPI_Status& status, Count bytes) { status.bytes = bytes; }
inline int cancelled_of(const MPI_Status& status) { return status.cancelled; }
inline void set_cancelled(MPI_Status& status, bool cancelled) { status.cancelled = cancelled; }

}  // namespace hawser::face
