#include "base/kernel_files.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <memory>

#include "base/descriptor.hpp"
#include "base/shortage.hpp"
#include "base/text.hpp"

namespace hawser {

std::string read_kernel_file(const std::string& path) {
    std::string text;
    const Descriptor file(despite_shortage([&] { return open(path.c_str(), O_RDONLY | O_CLOEXEC); }));
    std::array<char, 4096> block;
    const auto read_block = [&] { return read(file.get(), block.data(), block.size()); };
    for (ssize_t got = 0; file && (got = despite_shortage(read_block)) > 0;) text.append(block.data(), got);
    return text;
}

std::string read_process_file(std::int64_t id, std::string_view name) {
    return read_kernel_file(fmt::format("/proc/{}/{}", id, name));
}

std::vector<int> numbered_entries(const std::string& folder, std::string_view prefix) {
    const std::unique_ptr<DIR, int (*)(DIR*)> entries(opendir(folder.c_str()), closedir);
    std::vector<int> numbers;
    while (const dirent* entry = entries ? readdir(entries.get()) : nullptr) {
        const std::string_view name = std::data(entry->d_name);
        if (!name.starts_with(prefix)) continue;
        if (const auto number = parse_integer(name.substr(prefix.size())))
            numbers.push_back(static_cast<int>(*number));
    }
    return numbers;
}

std::string boot_id() { return read_kernel_file("/proc/sys/kernel/random/boot_id"); }

std::uint64_t own_namespace(const std::string& kind) {
    const std::string path = "/proc/self/ns/" + kind;
    struct stat entry {};
    return despite_shortage([&] { return stat(path.c_str(), &entry); }) == 0 ? entry.st_ino : 0;
}

}  // namespace hawser
