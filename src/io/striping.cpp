#include "io/striping.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <filesystem>
#include <vector>

#include "base/descriptor.hpp"
#include "base/mapping.hpp"

namespace hawser::io {
namespace {

// Lustre's interface, from lustre_user.h.
constexpr long lustre_type = 0x0bd00bd0;
constexpr int delay_layout = O_NOCTTY | O_ASYNC;
constexpr unsigned long set_stripe = _IOW('f', 154, long);
constexpr std::uint32_t plain_layout = 0x0bd10bd0;
constexpr std::uint32_t plain_layout_in_pool = 0x0bd30bd0;
constexpr std::int64_t unit_alignment = 64 << 10;
constexpr std::int64_t most_stripes = 2000;
constexpr std::size_t largest_layout = 64 << 10;

struct LustreLayout {
    std::uint32_t magic = plain_layout;
    std::uint32_t pattern = 0;
    std::array<std::uint64_t, 2> object{};
    std::uint32_t stripe_size = 0;
    std::uint16_t stripe_count = 0;
    std::uint16_t first_server = UINT16_MAX;  // Lustre chooses.
};

}  // namespace

bool create_striped(const std::string& path, Striping wanted, int permissions) {
    if (wanted.unit == 0 && wanted.factor == 0) return false;
    const std::filesystem::path folder = std::filesystem::path(path).parent_path();
    if (struct statfs system{};
        statfs(folder.empty() ? "." : folder.c_str(), &system) != 0 || system.f_type != lustre_type)
        return false;
    const Descriptor file(
        open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC | delay_layout, permissions));
    if (!file) return false;
    LustreLayout layout{.stripe_size = static_cast<std::uint32_t>(rounded_up(wanted.unit, unit_alignment)),
                        .stripe_count = static_cast<std::uint16_t>(std::min(wanted.factor, most_stripes))};
    ioctl(file.get(), set_stripe, &layout);
    return true;
}

Striping striping_of(int descriptor) {
    struct stat facts {};
    struct statfs system {};
    if (fstat(descriptor, &facts) != 0 || fstatfs(descriptor, &system) != 0) return {};
    if (system.f_type != lustre_type) return {facts.st_blksize, 0};
    std::vector<std::byte> bytes(largest_layout);
    LustreLayout layout{.magic = 0};
    if (fgetxattr(descriptor, "lustre.lov", bytes.data(), bytes.size()) >= ssize_t{sizeof layout})
        std::memcpy(&layout, bytes.data(), sizeof layout);
    // A layout that changes along the file has no one unit and factor.
    if (layout.magic != plain_layout && layout.magic != plain_layout_in_pool) return {facts.st_blksize, 0};
    return {layout.stripe_size, layout.stripe_count};
}

}  // namespace hawser::io
