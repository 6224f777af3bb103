// The dynamic linker keeps the process's libraries in a list, and appends each that it loads. So while one
// that is never unloaded has no successor there, nothing has been loaded, and one load can tell. Once it has
// a successor, each question costs a call of dl_iterate_phdr(), which says how many were ever loaded.
#include "memory/discovery.hpp"

#include <dlfcn.h>
#include <link.h>

#include <array>
#include <atomic>
#include <climits>
#include <cstdio>
#include <cstring>

#include "memory/cuda/cuda_driver.hpp"

namespace hawser::memory {
namespace {

const void* const never_null = &never_null;

std::atomic<Driver*> found_driver{nullptr};
// How many libraries had been loaded when one was last looked for in vain.
std::atomic<unsigned long long> loads_searched{0};

// Runs `action` on the first library's description, while the linker's list cannot change.
template <typename Action>
void with_list_locked(Action action) {
    const auto visit = [](dl_phdr_info* first, std::size_t, void* given) {
        (*static_cast<Action*>(given))(*first);
        return 1;
    };
    dl_iterate_phdr(visit, &action);
}

unsigned long long loads_so_far() {
    unsigned long long loads = 0;
    with_list_locked([&](const dl_phdr_info& first) { loads = first.dlpi_adds; });
    return loads;
}

using Path = std::array<char, PATH_MAX>;

const link_map* own_entry() {
    Dl_info unused;
    void* entry = nullptr;
    return dladdr1(&never_null, &unused, &entry, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(entry)
                                                                       : nullptr;
}

// `name` may be null.
const link_map* last_library(Path* name = nullptr) {
    const link_map* last = own_entry();
    with_list_locked([&](const dl_phdr_info&) {
        while (last && last->l_next) last = last->l_next;
        if (last && name) std::snprintf(name->data(), name->size(), "%s", last->l_name);
    });
    return last;
}

const link_map* const last_loaded_with_hawser = last_library();

// The driver's file has its version after this.
bool has_cuda_library() {
    const auto is_cuda = [](dl_phdr_info* library, std::size_t, void*) -> int {
        return std::strstr(library->dlpi_name, "libcuda.so") != nullptr;
    };
    return dl_iterate_phdr(is_cuda, nullptr) != 0;
}

}  // namespace

const void* const* detail::driver_sign = &never_null;

Driver* loaded_driver() {
    if (Driver* driver = found_driver) return driver;
    const unsigned long long loads = loads_so_far();
    if (loads == loads_searched) return nullptr;
    if (!has_cuda_library()) {
        loads_searched = loads;
        return nullptr;
    }
    Driver* const driver = cuda::loaded_driver();
    if (!driver) loads_searched = loads;
    return found_driver = driver;
}

Kind ask_driver_for_kind(const void* address) {
    Driver* const driver = loaded_driver();
    return driver ? driver->kind_of(address) : Kind::host;
}

LibraryWatch::LibraryWatch() : last_before_(last_library()) {}

LibraryWatch::~LibraryWatch() {
    Path name{};
    const link_map* const last = last_library(&name);
    // One of the program's own must stay free to be unloaded.
    if (!last || (last == last_before_ && last != last_loaded_with_hawser) || has_cuda_library()) return;
    void* const handle = dlopen(name.data(), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    link_map* kept = nullptr;
    if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &kept) != 0 || kept != last) return;
    __atomic_store_n(&detail::driver_sign, reinterpret_cast<const void* const*>(&kept->l_next),
                     __ATOMIC_RELAXED);
}

}  // namespace hawser::memory
