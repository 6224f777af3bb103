#include "launcher/diagnosis/literal.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <array>
#include <cinttypes>
#include <fstream>

#include "base/descriptor.hpp"
#include "base/text.hpp"

namespace hawser::launcher {

std::string read_literal(pid_t process, std::uintptr_t address) {
    std::ifstream maps(fmt::format("/proc/{}/maps", process));
    for (std::string line; std::getline(maps, line);) {
        std::uintptr_t start = 0;
        std::uintptr_t end = 0;
        std::uintptr_t offset = 0;
        const std::size_t path = line.find('/');
        if (std::sscanf(line.c_str(), "%" SCNxPTR "-%" SCNxPTR " %*s %" SCNxPTR, &start, &end, &offset) !=
                3 ||
            address < start || address >= end || path == std::string::npos)
            continue;
        const std::string name = line.substr(path);
        Descriptor file(open(fmt::format("/proc/{}/root{}", process, name).c_str(), O_RDONLY | O_CLOEXEC));
        if (!file) file = Descriptor(open(name.c_str(), O_RDONLY | O_CLOEXEC));  // Outside a chroot.
        std::array<char, 64> text{};
        if (pread(file.get(), text.data(), text.size() - 1, static_cast<off_t>(address - start + offset)) < 0)
            break;
        return printable(text.data());
    }
    return "";
}

}  // namespace hawser::launcher
