#include "launcher/agent/needed_libraries.hpp"

#include <elf.h>
#include <fcntl.h>

#include <algorithm>
#include <cstring>

#include "base/descriptor.hpp"

namespace hawser::launcher {
namespace {

constexpr std::size_t most_entries = 1024;
constexpr std::size_t longest_name = 255;

// As many of them as the file has.
template <typename T>
std::vector<T> read_array(const Descriptor& file, std::uint64_t offset, std::size_t count) {
    std::vector<T> items(std::min(count, most_entries));
    const ssize_t got = pread(file.get(), items.data(), items.size() * sizeof(T), static_cast<off_t>(offset));
    items.resize(std::max<ssize_t>(got, 0) / sizeof(T));
    return items;
}

std::uint64_t file_offset(std::uint64_t address, const std::vector<Elf64_Phdr>& segments) {
    for (const Elf64_Phdr& segment : segments)
        if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz)
            return address - segment.p_vaddr + segment.p_offset;
    return address;
}

}  // namespace

std::vector<std::string> needed_libraries(const std::string& path) {
    const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    const auto header = read_array<Elf64_Ehdr>(file, 0, 1);
    if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0 ||
        header[0].e_ident[EI_CLASS] != ELFCLASS64)
        return {};
    const auto segments = read_array<Elf64_Phdr>(file, header[0].e_phoff, header[0].e_phnum);
    std::vector<Elf64_Dyn> entries;
    for (const Elf64_Phdr& segment : segments)
        if (segment.p_type == PT_DYNAMIC)
            entries = read_array<Elf64_Dyn>(file, segment.p_offset, segment.p_filesz / sizeof(Elf64_Dyn));
    std::uint64_t strings = 0;
    for (const Elf64_Dyn& entry : entries)
        if (entry.d_tag == DT_STRTAB) strings = file_offset(entry.d_un.d_ptr, segments);
    std::vector<std::string> names;
    for (const Elf64_Dyn& entry : entries) {
        if (entry.d_tag != DT_NEEDED) continue;
        const auto text = read_array<char>(file, strings + entry.d_un.d_val, longest_name);
        names.emplace_back(text.begin(), std::find(text.begin(), text.end(), '\0'));
    }
    return names;
}

}  // namespace hawser::launcher
