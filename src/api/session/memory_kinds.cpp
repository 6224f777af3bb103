#include "api/session/memory_kinds.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "api/core/call.hpp"
#include "api/environment/gpu_support.hpp"
#include "api/session/session.hpp"
#include "base/text.hpp"
#include "engine/engine.hpp"

namespace hawser::api {
namespace {

bool is_known(std::string_view kind) {
    constexpr std::array<std::string_view, 5> known{"system", "mpi", "mpi:alloc_mem", "mpi:win_allocate",
                                                    "mpi:win_allocate_shared"};
    constexpr std::array<std::string_view, 4> cuda{"cuda", "cuda:host", "cuda:device", "cuda:managed"};
    return std::ranges::count(known, kind) != 0 || (std::ranges::count(cuda, kind) != 0 && supports_cuda());
}

}  // namespace

bool all_memory_kinds_known(std::string_view list) { return std::ranges::all_of(split(list, ','), is_known); }

std::string grant_memory_kinds(std::string_view requested) {
    std::vector<std::string_view> kinds = split(requested, ',');
    kinds.insert(kinds.end(), {"mpi", "system", "cuda"});
    std::string granted;
    for (auto kind = kinds.begin(); kind != kinds.end(); ++kind)
        if (is_known(*kind) && std::find(kinds.begin(), kind, *kind) == kind)
            granted.append(granted.empty() ? "" : ",").append(*kind);
    return granted;
}

std::string memory_kinds_of(const Session* session) {
    return session && !session->memory_kinds.empty()
               ? session->memory_kinds
               : grant_memory_kinds(Call::engine().services().settings.memory_alloc_kinds);
}

}  // namespace hawser::api
