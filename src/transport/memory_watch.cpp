#include "transport/memory_watch.hpp"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>

#include "base/thread.hpp"

namespace hawser::transport {
namespace {

constexpr unsigned misses_per_fresh_look = 1024;

struct ProcessMapping : Extent {
    bool watchable() const { return is_private && anonymous; }

    bool is_private;
    bool anonymous;
};

// Neighbours stay apart, and come in order.
std::vector<ProcessMapping> process_mappings() {
    std::vector<ProcessMapping> found;
    const std::unique_ptr<FILE, int (*)(FILE*)> maps(std::fopen("/proc/self/maps", "re"), std::fclose);
    Extent mapping{};
    std::array<char, 5> rights{};
    std::uint64_t inode = 0;
    while (maps && std::fscanf(maps.get(), "%" SCNxPTR "-%" SCNxPTR " %4s %*s %*s %" SCNu64 "%*[^\n]",
                               &mapping.begin, &mapping.end, rights.data(), &inode) == 4)
        found.push_back({mapping, rights[3] == 'p', inode == 0});
    return found;
}

}  // namespace

bool is_private_memory(const Extent& pages) {
    const std::vector<ProcessMapping> mappings = process_mappings();
    return !mappings.empty() && std::ranges::all_of(mappings, [&](const ProcessMapping& each) {
        return each.is_private || !each.overlaps(pages);
    });
}

std::unique_ptr<MemoryWatch> MemoryWatch::start() {
    // This flag needs no privilege. No fault is ever trapped, since no page is ever protected.
    constexpr int user_mode_only = 1;  // UFFD_USER_MODE_ONLY, which came with Linux 5.11.
    Descriptor reports(static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK | user_mode_only)));
    if (!reports && errno == EINVAL)
        reports = Descriptor(static_cast<int>(syscall(SYS_userfaultfd, O_CLOEXEC | O_NONBLOCK)));
    Descriptor stop(eventfd(0, EFD_CLOEXEC));
    uffdio_api wanted{
        .api = UFFD_API,
        .features = UFFD_FEATURE_EVENT_UNMAP | UFFD_FEATURE_EVENT_REMOVE | UFFD_FEATURE_EVENT_REMAP,
        .ioctls = 0};
    if (!reports || !stop || ioctl(reports.get(), UFFDIO_API, &wanted) != 0) return nullptr;
    // The kernel answers with all that it has. On aarch64 that includes write protection only from
    // Linux 6.10.
    if ((wanted.features & UFFD_FEATURE_PAGEFAULT_FLAG_WP) == 0) return nullptr;
    auto watch = std::make_unique<MemoryWatch>(std::move(reports), std::move(stop));
    const Result<pthread_t> thread = start_thread<&MemoryWatch::listen>("hawser-memory", *watch);
    if (!thread) return nullptr;
    watch->thread_ = *thread;
    return watch;
}

// Closing the descriptor would not end the reports while a forked child has it too.
MemoryWatch::~MemoryWatch() {
    if (!thread_) return;
    for (const ProcessMapping& mapping : process_mappings()) {
        uffdio_range range{.start = mapping.begin, .len = mapping.bytes()};
        // Subscribing fails for a mapping that some other part of the program watches.
        if (mapping.watchable() && subscribe(mapping)) ioctl(reports_.get(), UFFDIO_UNREGISTER, &range);
    }
    eventfd_write(stop_.get(), 1);
    pthread_join(*thread_, nullptr);
}

bool MemoryWatch::subscribe(const Extent& mapping) const {
    uffdio_register request{.range = {.start = mapping.begin, .len = mapping.bytes()},
                            .mode = UFFDIO_REGISTER_MODE_WP,
                            .ioctls = 0};
    return ioctl(reports_.get(), UFFDIO_REGISTER, &request) == 0;
}

// Whole mappings are subscribed to. A part would split its mapping in two, which mremap() then refuses.
bool MemoryWatch::watch(const Extent& pages) {
    const auto covers = [&](const Extent& each) { return each.covers(pages); };
    // The kernel leaves what is subscribed to already as it is.
    if (std::ranges::any_of(watched_, covers)) return subscribe(pages);
    if (++misses_ % misses_per_fresh_look == 0) refused_.clear();
    if (std::ranges::any_of(refused_, [&](const Extent& each) { return each.overlaps(pages); })) return false;
    Extent reached{pages.begin, pages.begin};
    for (const ProcessMapping& mapping : process_mappings()) {
        if (!mapping.overlaps(pages)) continue;
        if (mapping.begin > reached.end) return false;
        if (!mapping.watchable() || !subscribe(mapping)) {
            refused_.push_back(mapping);
            return false;
        }
        reached = {std::min(reached.begin, mapping.begin), mapping.end};
    }
    if (!reached.covers(pages)) return false;
    watched_.push_back(reached);
    return true;
}

void MemoryWatch::collect(const Extent& page, FunctionRef<void(const Extent&)> on_change) {
    // It changes nothing, but the kernel refuses it from before a change until its event has been read.
    uffdio_writeprotect probe{.range = {.start = page.begin, .len = page.bytes()},
                              .mode = UFFDIO_WRITEPROTECT_MODE_DONTWAKE};
    const bool still = ioctl(reports_.get(), UFFDIO_WRITEPROTECT, &probe) == 0;
    Changes changes;
    {
        const std::lock_guard held(mutex_);
        changes.count = std::exchange(changes_.count, 0);
        std::copy_n(changes_.items.begin(), changes.count, changes.items.begin());
    }
    if (!still) changes.add({page, false});
    for (std::size_t index = 0; index < changes.count; ++index) {
        const Change& change = changes.items[index];
        if (!change.still_mapped)
            std::erase_if(watched_, [&](const Extent& each) { return each.overlaps(change.extent); });
        on_change(change.extent);
    }
}

void MemoryWatch::Changes::add(const Change& change) {
    if (count < items.size()) {
        items[count++] = change;
        return;
    }
    items.front() = {{0, UINTPTR_MAX}, false};
    count = 1;
}

void MemoryWatch::listen() {
    for (;;) {
        std::array<pollfd, 2> watched{{{reports_.get(), POLLIN, 0}, {stop_.get(), POLLIN, 0}}};
        poll(watched.data(), watched.size(), -1);
        if (watched[0].revents == 0 && watched[1].revents != 0) return;
        const std::lock_guard held(mutex_);
        uffd_msg event{};
        if (read(reports_.get(), &event, sizeof event) != sizeof event) continue;
        if (event.event == UFFD_EVENT_REMAP)
            changes_.add({{event.arg.remap.from, event.arg.remap.from + event.arg.remap.len}, false});
        else
            changes_.add({{event.arg.remove.start, event.arg.remove.end}, event.event == UFFD_EVENT_REMOVE});
    }
}

}  // namespace hawser::transport
