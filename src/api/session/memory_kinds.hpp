// The kinds of memory that a program may communicate from.
#pragma once

#include <string>
#include <string_view>

namespace hawser::api {

class Session;

inline constexpr std::string_view memory_kinds_key = "mpi_memory_alloc_kinds";
inline constexpr std::string_view asserted_memory_kinds_key = "mpi_assert_memory_alloc_kinds";

bool all_memory_kinds_known(std::string_view list);

// Those of the list that Hawser has, as they were spelt, and then all that it has here.
std::string grant_memory_kinds(std::string_view requested);

// `session` is null for the world model.
std::string memory_kinds_of(const Session* session);

}  // namespace hawser::api
