// One process's registered memory: a budget, and a cache that cannot go stale.
// Nothing here waits. A caller that is refused copies its data through buffers that it has already.
#pragma once

#include <map>
#include <span>
#include <string>

#include "base/services.hpp"
#include "transport/memory_watch.hpp"
#include "transport/network.hpp"

namespace hawser::transport {

struct Budget {
    // The lesser of the `registered_memory` setting and `ulimit -l`, where that applies.
    static Budget of_process(const Settings& settings);
    // What the user is told when it is too small.
    Notice notice() const;
    // Why a port is not used at all, when the budget is too small.
    std::string shortage() const { return "too little memory can be locked for RDMA: " + limit; }

    std::size_t bytes = SIZE_MAX;
    std::string limit;  // In words.
};

// Who may write registered memory. Peers may always read it.
enum class Writers : bool { only_this_process, peers_too };

// What a device has made of some pages, which stay registered for as long as this lives.
struct MemoryKeys {
    virtual ~MemoryKeys() = default;

    std::uint64_t local = 0;
    std::uint64_t remote = 0;
    std::uintptr_t origin = 0;  // Peers name a byte by its distance from this address.
};

// What memory is registered with: a protection domain of verbs, or a domain of libfabric.
class MemoryDomain {
public:
    // Null if it is refused. Then errno is EFAULT if the kind of memory is the reason.
    virtual std::unique_ptr<MemoryKeys> register_pages(const Extent& pages, Writers writers) = 0;

protected:
    ~MemoryDomain() = default;
};

class Registry;

class Region : public Link<Region> {
    friend class Pin;
    friend class Registry;

    std::unique_ptr<MemoryKeys> keys_;
    const MemoryDomain* domain_ = nullptr;
    Extent pages_{};
    Writers writers_{};
    int users_ = 0;
    bool cached_ = false;
};

// Keeps memory registered.
class Pin {
public:
    Pin() = default;

    explicit operator bool() const { return region_ != nullptr; }
    // How much is registered, from the start of what was asked for.
    std::size_t bytes() const { return bytes_; }
    std::uint64_t local_key() const { return region_->keys_->local; }
    std::uint64_t remote_key() const { return region_->keys_->remote; }
    std::uint64_t remote_address(const std::byte* byte) const {
        return reinterpret_cast<std::uintptr_t>(byte) - region_->keys_->origin;
    }
    // The keys will be void once the last user has gone.
    void withdraw() { region_->cached_ = false; }

private:
    friend class Registry;
    struct Release {
        void operator()(Region* region) const;
        Registry* registry;
    };
    Pin(Registry& registry, Region& region, std::size_t bytes);

    std::unique_ptr<Region, Release> region_;
    std::size_t bytes_ = 0;
};

class Registry {
public:
    using Bytes = std::span<const std::byte>;
    // How the program's memory can be registered.
    enum class Pinning : std::uint8_t {
        // Unless the kernel copies pinned pages at fork(), the parent's next write moves it away from the
        // pages that the device has. Leaving them out of the child instead would take the program's data.
        unsafe,
        costly,  // So registrations are cached.
        cheap,   // Nothing is pinned, or the device's library has a cache of its own.
    };

    Registry(Services& services, Budget budget, Pinning pinning);

    const Budget& budget() const { return budget_; }

    // All of `memory` or nothing, under the names that `network`'s peers use. A refusal of Hawser's own
    // memory is the caller's to report.
    std::unique_ptr<Registration> register_all(MemoryDomain& domain, Bytes memory, Registration::Use use,
                                               const Network& network, RemoteMemory name);
    Pin pin_own(MemoryDomain& domain, Bytes memory);
    // As much of the front of `memory` as is to be had and worth having. `around` holds it, and will soon be
    // wanted too.
    Pin pin_front(MemoryDomain& domain, Bytes memory, Bytes around);

    // Makes room for something else that needs locked memory. True if there was anything to drop.
    bool evict_all();
    // Tells the user, once.
    void report_shortage();

private:
    friend class Pin;

    Extent pages_of(Bytes memory) const;
    Pin pin_all(MemoryDomain& domain, Bytes memory, Writers writers);
    Region* find_cached(const MemoryDomain& domain, const Extent& pages, Writers writers);
    bool can_cache(const Extent& pages);
    Region* enter(MemoryDomain& domain, const Extent& pages, Writers writers, bool cached);
    void note_refusal();
    void release(Region& region);
    void erase(Region& region);
    void drop_changed(const Extent& wanted);
    void sweep();

    Services& services_;
    Budget budget_;
    std::size_t page_bytes_;
    std::size_t registered_bytes_ = 0;
    std::multimap<std::uintptr_t, Region> regions_;  // By their first page.
    List<Region, Region> unused_;                    // The cached ones that nobody holds, oldest first.
    std::unique_ptr<MemoryWatch> watch_;
    Pinning pinning_;
    bool wants_cache_;
    bool may_start_watch_;
    bool lacked_room_ = false;  // The last refusal was for want of room, and not for the kind of memory.
    bool reported_ = false;
    int refusals_ = 0;
    Timer sweep_timer_;
};

}  // namespace hawser::transport
