// Allocations, their attributes, and the handles that take them to other processes.
// STAND_IN_DEVICE_BYTES limits what cuMemAlloc gives in all, and STAND_IN_HAS_NO_IDS refuses one attribute.
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "stand_in/state.hpp"

namespace stand_in {
namespace {

using Kind = Allocation::Kind;

constexpr Address alias_bytes = 1ULL << 48;

std::map<Address, Allocation> allocations;
unsigned long long last_allocation_id = 0;
std::size_t device_bytes = 0;
Address next_opened = 2 * ALIAS_DISTANCE;

// An exported allocation is read from its owner's backing, whose address is never used again.
struct Handle {
    Address owner, backing, bytes, id;
    std::array<Address, 4> unused;
};

void* pointer(Address address) { return reinterpret_cast<void*>(address); }

Address map(std::size_t bytes, int rights) {
    void* const start = mmap(nullptr, bytes, rights, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return start == MAP_FAILED ? 0 : reinterpret_cast<Address>(start);
}

Allocation& add(Allocation allocation) {
    if (allocation.id == 0) allocation.id = ++last_allocation_id;
    return allocations.insert_or_assign(allocation.start, allocation).first->second;
}

int allocate(Kind kind, Address* start, std::size_t bytes) {
    const auto held = lock();
    CUctx_st* const context = current_context();
    if (!context) return invalid_context;
    if (bytes == 0) return invalid_value;
    const char* const limit = std::getenv("STAND_IN_DEVICE_BYTES");
    if (kind == Kind::device && limit && device_bytes + bytes > std::strtoull(limit, nullptr, 10))
        return out_of_memory;
    const Address backing = map(bytes, PROT_READ | PROT_WRITE);
    *start = kind == Kind::device || kind == Kind::pooled ? map(bytes, PROT_NONE) : backing;
    if (backing == 0 || *start == 0) return out_of_memory;
    if (kind == Kind::device) device_bytes += bytes;
    add({kind, *start, bytes, backing, kind == Kind::pooled ? nullptr : context, context->device});
    return success;
}

int release(Address start) {
    const auto held = lock();
    const auto found = allocations.find(start);
    if (found == allocations.end()) return invalid_value;
    const Allocation allocation = allocations.extract(found).mapped();
    if (allocation.kind == Kind::registered || allocation.kind == Kind::opened) return success;
    if (allocation.kind == Kind::device) device_bytes -= allocation.bytes;
    munmap(pointer(start), allocation.bytes);
    if (allocation.backing != start)
        static_cast<void>(mmap(pointer(allocation.backing), allocation.bytes, PROT_NONE,
                               MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
    return success;
}

template <typename T>
void answer(void* place, T value) {
    std::memcpy(place, &value, sizeof value);
}

}  // namespace

Allocation* find_allocation(Address address) {
    static Allocation alias{Kind::alias, ALIAS_DISTANCE, alias_bytes, 0, primary_context(0), 0, 0, ~0ULL};
    if (address - alias.start < alias.bytes) return &alias;
    auto after = allocations.upper_bound(address);
    if (after == allocations.begin()) return nullptr;
    Allocation& before = (--after)->second;
    return address - before.start < before.bytes ? &before : nullptr;
}

void free_allocations_of(const CUctx_st* context) {
    std::vector<Address> starts;
    for (const auto& [start, allocation] : allocations)
        if (allocation.context == context) starts.push_back(start);
    for (const Address start : starts) release(start);
}

void* kernel_view(Address start, std::size_t bytes) {
    const Allocation* const found = find_allocation(start);
    if (!found || found->owner != 0 || bytes > found->start + found->bytes - start) return nullptr;
    return pointer(start - found->start + found->backing);
}

int copy_now(Address to, Address from, std::size_t bytes) {
    pid_t owner = 0;
    for (Address* end : {&to, &from}) {
        const Allocation* const allocation = find_allocation(*end);
        if (!allocation) continue;
        if (bytes > allocation->start + allocation->bytes - *end) return invalid_value;
        *end += allocation->backing - allocation->start;
        if (allocation->owner != 0 && end == &to) return not_supported;
        owner = allocation->owner;
    }
    if (owner == 0) {
        std::memmove(pointer(to), pointer(from), bytes);
        return success;
    }
    const iovec local{pointer(to), bytes};
    const iovec remote{pointer(from), bytes};
    return process_vm_readv(owner, &local, 1, &remote, 1, 0) == static_cast<ssize_t>(bytes) ? success
                                                                                            : illegal_address;
}

// NOLINTBEGIN(readability-identifier-naming): the driver's own names.
extern "C" {

int cuMemAlloc_v2(Address* start, std::size_t bytes) { return allocate(Kind::device, start, bytes); }
int cuMemAllocAsync(Address* start, std::size_t bytes, CUstream_st* /*stream*/) {
    return allocate(Kind::pooled, start, bytes);
}
int cuMemAllocManaged(Address* start, std::size_t bytes, unsigned /*flags*/) {
    return allocate(Kind::managed, start, bytes);
}
int cuMemHostAlloc(void** start, std::size_t bytes, unsigned /*flags*/) {
    Address address = 0;
    const int status = allocate(Kind::pinned, &address, bytes);
    *start = pointer(address);
    return status;
}
int cuMemFree_v2(Address start) { return release(start); }
int cuMemFreeHost(void* start) { return release(reinterpret_cast<Address>(start)); }

int cuMemHostRegister_v2(void* start, std::size_t bytes, unsigned /*flags*/) {
    const auto held = lock();
    const auto address = reinterpret_cast<Address>(start);
    CUctx_st* const context = current_context();
    if (!context) return invalid_context;
    if (find_allocation(address)) return already_registered;
    add({Kind::registered, address, bytes, address, context, context->device});
    return success;
}

// A reserved range is one allocation with no context, as a real driver reports it.
int cuMemAddressReserve(Address* start, std::size_t bytes, std::size_t /*alignment*/, Address /*wish*/,
                        unsigned long long /*flags*/) {
    return allocate(Kind::pooled, start, bytes);
}
int cuMemCreate(unsigned long long* handle, std::size_t /*bytes*/, const AllocationProperties* properties,
                unsigned long long /*flags*/) {
    *handle = properties->place.device;
    return success;
}
int cuMemMap(Address start, std::size_t /*bytes*/, std::size_t /*offset*/, unsigned long long handle,
             unsigned long long /*flags*/) {
    const auto held = lock();
    Allocation* const range = find_allocation(start);
    if (range) range->device = static_cast<int>(handle);
    return range ? success : invalid_value;
}
int cuMemSetAccess(Address start, std::size_t /*bytes*/, const AccessRights* /*rights*/,
                   std::size_t /*count*/) {
    const auto held = lock();
    return find_allocation(start) ? success : invalid_value;
}

int cuMemcpy(Address to, Address from, std::size_t bytes) {
    const auto held = lock();
    return current_context() ? copy_now(to, from, bytes) : invalid_context;
}

int cuMemsetD8_v2(Address start, unsigned char value, std::size_t bytes) {
    const auto held = lock();
    void* const view = kernel_view(start, bytes);
    if (view) std::memset(view, value, bytes);
    return view ? success : invalid_value;
}

int cuPointerGetAttributes(unsigned count, const unsigned* attributes, void** places, Address address) {
    const auto held = lock();
    if (!initialized()) return not_initialized;
    const Allocation* const found = find_allocation(address);
    const Allocation& known = found ? *found : Allocation{};
    for (unsigned index = 0; index < count; ++index) {
        void* const place = places[index];
        switch (attributes[index]) {
            case 1: answer<void*>(place, known.context); break;
            case 2: answer<unsigned>(place, !found ? 0 : known.on_host() ? 1 : 2); break;
            case 6: answer<unsigned>(place, known.synchronous); break;
            case 7:
                if (found && std::getenv("STAND_IN_HAS_NO_IDS")) return not_supported;
                answer(place, known.id);
                break;
            case 8: answer<unsigned>(place, known.kind == Kind::managed); break;
            case 9: answer<int>(place, found ? known.device : -2); break;
            case 11: answer(place, known.start); break;
            case 12: answer(place, known.bytes); break;
            default: return invalid_value;
        }
    }
    return success;
}

int cuPointerSetAttribute(const unsigned* value, unsigned attribute, Address address) {
    const auto held = lock();
    Allocation* const found = find_allocation(address);
    if (!found || attribute != 6) return invalid_value;
    found->synchronous = *value != 0;
    return success;
}

int cuIpcGetMemHandle(Handle* handle, Address start) {
    const auto held = lock();
    const Allocation* const found = find_allocation(start);
    if (!current_context()) return invalid_context;
    if (!found || (found->kind != Kind::device && found->kind != Kind::alias)) return invalid_value;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    *handle = {static_cast<Address>(getpid()), found->backing, found->bytes, found->id, {}};
    return success;
}

int cuIpcOpenMemHandle_v2(Address* start, Handle handle, unsigned /*flags*/) {
    const auto held = lock();
    CUctx_st* const context = current_context();
    const auto owner = static_cast<pid_t>(handle.owner);
    if (!context || owner == getpid()) return invalid_context;
    *start = std::exchange(next_opened, next_opened + alias_bytes);
    add({Kind::opened, *start, handle.bytes, handle.backing, context, context->device, owner});
    return success;
}

int cuIpcCloseMemHandle(Address start) { return release(start); }

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace stand_in
