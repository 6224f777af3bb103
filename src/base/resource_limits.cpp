#include "base/resource_limits.hpp"

#include <fmt/format.h>
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>

#include <atomic>

namespace hawser {
namespace {

constexpr std::size_t limit_per_granted_byte = 32;

std::atomic<std::size_t> granted_bytes;

std::size_t soft_limit(decltype(RLIMIT_AS) resource) {
    rlimit limit{};
    return getrlimit(resource, &limit) == 0 ? limit.rlim_cur : RLIM_INFINITY;
}

}  // namespace

std::size_t address_space_limit() { return soft_limit(RLIMIT_AS); }

std::size_t file_size_limit() { return soft_limit(RLIMIT_FSIZE); }

std::string address_space_hint() {
    const std::size_t limit = address_space_limit();
    return limit == RLIM_INFINITY ? "" : fmt::format(" (`ulimit -v` is {} KiB)", limit >> 10);
}

std::optional<AddressSpaceGrant> AddressSpaceGrant::request(std::size_t bytes) {
    AddressSpaceGrant grant;
    grant.bytes_ = bytes;
    if ((granted_bytes += bytes) > address_space_limit() / limit_per_granted_byte) return std::nullopt;
    return grant;
}

AddressSpaceGrant::~AddressSpaceGrant() {
    if (bytes_ != 0) granted_bytes -= bytes_;
}

bool may_lock_any_amount() {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3, .pid = 0};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> sets{};
    return syscall(SYS_capget, &header, sets.data()) == 0 && (sets[0].effective & 1U << CAP_IPC_LOCK) != 0;
}

}  // namespace hawser
