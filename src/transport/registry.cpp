#include "transport/registry.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include "base/resource_limits.hpp"

namespace hawser::transport {
namespace {

using namespace std::chrono_literals;

// Below this, copying costs less than registering.
constexpr std::size_t smallest_piece = 32 << 10;
// The same for memory that the cache cannot keep, and which is therefore registered for each transfer.
constexpr std::size_t smallest_uncached_piece = 1 << 20;
constexpr std::size_t most_regions = 1024;
constexpr int most_neighbours_searched = 8;
constexpr int refusals_that_last = 4;
// A cached region keeps its pages from the kernel even after the program has unmapped them.
constexpr Duration sweep_period = 1s;

struct PinnedMemory final : Registration {
    void withdraw() override { pin.withdraw(); }
    Pin pin;
};

}  // namespace

Budget Budget::of_process(const Settings& settings) {
    rlimit limit{.rlim_cur = RLIM_INFINITY, .rlim_max = RLIM_INFINITY};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    const bool limited = limit.rlim_cur != RLIM_INFINITY;
    Budget budget{limited && !may_lock_any_amount() ? limit.rlim_cur : SIZE_MAX,
                  limited ? fmt::format("`ulimit -l` is {} KiB", limit.rlim_cur >> 10)
                          : "`ulimit -l` is unlimited, so the limit is the device's or the cgroup's"};
    if (settings.registered_memory != 0 && settings.registered_memory < budget.bytes)
        budget = {settings.registered_memory,
                  fmt::format("the setting registered_memory is {} KiB", settings.registered_memory >> 10)};
    return budget;
}

Notice Budget::notice() const {
    return {NoticeId::locked_memory,
            fmt::format("RDMA cannot register all the memory that it needs: {}. The job goes on more slowly, "
                        "in smaller pieces, by copying or over TCP.",
                        limit)};
}

Pin::Pin(Registry& registry, Region& region, std::size_t bytes)
    : region_(&region, {&registry}), bytes_(bytes) {
    ++region.users_;
    region.unlink();
}

void Pin::Release::operator()(Region* region) const { registry->release(*region); }

Registry::Registry(Services& services, Budget budget, Pinning pinning)
    : services_(services),
      budget_(std::move(budget)),
      page_bytes_(sysconf(_SC_PAGESIZE)),
      pinning_(pinning),
      wants_cache_(pinning == Pinning::costly && services.settings.registration_cache),
      may_start_watch_(wants_cache_),
      sweep_timer_(services.progress.timers(), FunctionRef<void()>::to<&Registry::sweep>(*this)) {}

Extent Registry::pages_of(Bytes memory) const {
    const auto begin = reinterpret_cast<std::uintptr_t>(memory.data());
    return {begin & -page_bytes_, (begin + memory.size() + page_bytes_ - 1) & -page_bytes_};
}

std::unique_ptr<Registration> Registry::register_all(MemoryDomain& domain, Bytes memory,
                                                     Registration::Use use, const Network& network,
                                                     RemoteMemory name) {
    using Use = Registration::Use;
    if (use == Use::lasting_target && !is_private_memory(pages_of(memory))) return nullptr;
    auto pinned = std::make_unique<PinnedMemory>();
    const Writers writers = use == Use::source ? Writers::only_this_process : Writers::peers_too;
    pinned->pin = use == Use::own ? pin_own(domain, memory) : pin_all(domain, memory, writers);
    if (!pinned->pin) return nullptr;
    name.address = pinned->pin.remote_address(memory.data());
    name.key = pinned->pin.remote_key();
    pinned->network = &network;
    pinned->remote = name;
    pinned->local_key = pinned->pin.local_key();
    return pinned;
}

Pin Registry::pin_own(MemoryDomain& domain, Bytes memory) {
    Region* region = enter(domain, pages_of(memory), Writers::peers_too, false);
    return region ? Pin(*this, *region, memory.size()) : Pin();
}

Pin Registry::pin_all(MemoryDomain& domain, Bytes memory, Writers writers) {
    if (pinning_ == Pinning::unsafe) return {};
    const Extent pages = pages_of(memory);
    Region* region = find_cached(domain, pages, writers);
    if (!region) region = enter(domain, pages, writers, can_cache(pages));
    if (region) return {*this, *region, memory.size()};
    note_refusal();
    return {};
}

// One kind of registration serves for sending and receiving, since programs use a buffer for both.
Pin Registry::pin_front(MemoryDomain& domain, Bytes memory, Bytes around) {
    constexpr Writers writers = Writers::only_this_process;
    if (pinning_ == Pinning::unsafe) return {};
    Region* region = find_cached(domain, pages_of(memory), writers);
    // Other transfers need their share of a tight budget.
    const Extent wanted = pages_of(around.size() <= budget_.bytes / 8 ? around : memory);
    if (!region && can_cache(wanted))
        region = enter(domain, wanted, writers, true);
    else if (!region && wants_cache_ && memory.size() < smallest_uncached_piece)
        return {};
    if (!region) region = enter(domain, pages_of(memory), writers, false);
    if (region) return {*this, *region, memory.size()};

    note_refusal();
    for (std::size_t bytes = memory.size() / 2; lacked_room_ && bytes >= smallest_piece; bytes /= 2)
        if ((region = enter(domain, pages_of(memory.first(bytes)), writers, false)))
            return {*this, *region, bytes};
    return {};
}

Region* Registry::find_cached(const MemoryDomain& domain, const Extent& pages, Writers writers) {
    if (!watch_) return nullptr;
    drop_changed(pages);
    auto next = regions_.upper_bound(pages.begin);
    for (int searched = 0; next != regions_.begin() && searched < most_neighbours_searched; ++searched) {
        Region& region = (--next)->second;
        if (region.cached_ && region.domain_ == &domain && region.pages_.covers(pages) &&
            region.writers_ >= writers) {
            services_.counters.add(Counter::registrations_reused);
            return &region;
        }
    }
    return nullptr;
}

// Starts to watch the pages. That must come before they are registered, so that no change falls between.
bool Registry::can_cache(const Extent& pages) {
    if (std::exchange(may_start_watch_, false)) watch_ = MemoryWatch::start();
    return watch_ && watch_->watch(pages);
}

// Registers the pages, and evicts unused regions if it must.
Region* Registry::enter(MemoryDomain& domain, const Extent& pages, Writers writers, bool cached) {
    const auto fits = [&] { return pages.bytes() <= budget_.bytes - registered_bytes_; };
    lacked_room_ = true;
    if (pages.bytes() > budget_.bytes) return nullptr;
    while ((!fits() || regions_.size() >= most_regions) && !unused_.empty()) erase(*unused_.first());
    if (!fits()) return nullptr;

    std::unique_ptr<MemoryKeys> made;
    do {
        made = domain.register_pages(pages, writers);
        lacked_room_ = !made && errno != EFAULT;  // Read-only memory gives EFAULT.
    } while (lacked_room_ && evict_all());
    if (!made) return nullptr;

    services_.counters.add(Counter::registrations);
    registered_bytes_ += pages.bytes();
    Region& region =
        regions_.emplace(std::piecewise_construct, std::tuple(pages.begin), std::tuple())->second;
    region.keys_ = std::move(made);
    region.domain_ = &domain;
    region.pages_ = pages;
    region.writers_ = writers;
    region.cached_ = cached;
    return &region;
}

void Registry::note_refusal() {
    if (!lacked_room_) return;
    services_.counters.add(Counter::registrations_refused);
    if (++refusals_ == refusals_that_last) report_shortage();
}

void Registry::report_shortage() {
    if (!std::exchange(reported_, true)) services_.notify(budget_.notice());
}

void Registry::release(Region& region) {
    if (--region.users_ != 0) return;
    if (!region.cached_) return erase(region);
    unused_.push_back(region);
    if (!sweep_timer_.pending()) sweep_timer_.run_within(sweep_period);
}

void Registry::erase(Region& region) {
    registered_bytes_ -= region.pages_.bytes();
    auto entry = regions_.lower_bound(region.pages_.begin);
    while (&entry->second != &region) ++entry;
    regions_.erase(entry);
}

bool Registry::evict_all() {
    const bool any = !unused_.empty();
    while (!unused_.empty()) erase(*unused_.first());
    return any;
}

// Afterwards, whatever is cached for `wanted` can be trusted.
void Registry::drop_changed(const Extent& wanted) {
    watch_->collect({wanted.begin, wanted.begin + page_bytes_}, [&](const Extent& changed) {
        for (auto next = regions_.begin(); next != regions_.end() && next->first < changed.end;) {
            Region& region = (next++)->second;
            if (!region.pages_.overlaps(changed)) continue;
            region.cached_ = false;
            if (region.users_ == 0) erase(region);
        }
    });
}

void Registry::sweep() {
    if (unused_.empty()) return;
    drop_changed(unused_.first()->pages_);
    sweep_timer_.run_within(sweep_period);
}

}  // namespace hawser::transport
