// What depends on a type's basic elements and their order, wherever they lie.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "datatype/datatype.hpp"

namespace hawser::datatype {

// How many basic elements the first `bytes` of a message hold. Nothing if they end within one.
std::optional<std::int64_t> basic_elements_in(const Datatype& type, std::int64_t bytes);

// The reverse. Nothing if the type has no elements to count, or the result would not fit.
std::optional<std::int64_t> bytes_of_basic_elements(const Datatype& type, std::int64_t count);

// The external32 form of `count` elements takes count * type.external_size() bytes.
void pack_external(const Datatype& type, const void* base, std::int64_t count, std::byte* to);
void unpack_external(const Datatype& type, void* base, std::int64_t count, const std::byte* from);

// For external bytes that are a plain buffer.
inline void pack_external(const Datatype& type, const void* base, std::int64_t count, const Buffer& to) {
    pack_external(type, base, count, host_address(to));
}
inline void unpack_external(const Datatype& type, void* base, std::int64_t count, const Buffer& from) {
    unpack_external(type, base, count, host_address(from));
}

}  // namespace hawser::datatype
