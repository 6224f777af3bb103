#include "io/names.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace hawser::io {
namespace {

constexpr std::array<std::string_view, 11> driver_names{
    "ufs", "nfs", "lustre", "gpfs", "bglockless", "xfs", "panfs", "beegfs", "pvfs2", "ime", "quobyte"};

std::filesystem::path directory_of(const std::string& path) {
    return (std::filesystem::path(".") / path).parent_path();
}

}  // namespace

std::string path_of(std::string_view name) {
    const std::size_t colon = name.find(':');
    const bool prefixed = colon != std::string_view::npos &&
                          std::ranges::count(driver_names, lower_case(name.substr(0, colon))) != 0;
    return std::string(prefixed ? name.substr(colon + 1) : name);
}

FileError remove_file(const std::string& path) {
    if (unlink(path.c_str()) == 0) return {};
    if (errno == ENOENT) {
        revalidate_directories(path);
        if (unlink(path.c_str()) == 0) return {};
    }
    const int number = errno;
    return error_of_errno(number, fmt::format("cannot delete {:.256}", path));
}

// From the top down, since a directory may itself be new.
void revalidate_directories(const std::string& path) {
    std::filesystem::path directory;
    for (const std::filesystem::path& part : directory_of(path)) {
        directory /= part;
        struct statx facts {};
        if (statx(AT_FDCWD, directory.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &facts) != 0) return;
    }
}

bool is_name_of(const std::string& path, int descriptor) {
    struct stat named {};
    struct stat opened {};
    return stat(path.c_str(), &named) == 0 && fstat(descriptor, &opened) == 0 &&
           named.st_dev == opened.st_dev && named.st_ino == opened.st_ino;
}

// A change within one tick of the server's clock leaves the directory's time as it was, and then no
// revalidation helps. A call that creates always goes to the server.
bool nfs_server_has(const std::string& path) {
    struct statfs system {};
    if (statfs(directory_of(path).c_str(), &system) != 0 || system.f_type != NFS_SUPER_MAGIC) return false;
    if (!Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)))
        return errno == EEXIST;
    unlink(path.c_str());
    return false;
}

}  // namespace hawser::io
