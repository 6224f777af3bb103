// The file of a program or a library.
#pragma once

#include <elf.h>

#include <string>
#include <string_view>
#include <vector>

#include "launcher/redirect/elf_file.h"
#include "launcher/redirect/mpi_names.h"

namespace hawser::launcher {

class Executable {
public:
    explicit Executable(const std::string& path) : file_(elf_open(path.c_str())) {}
    Executable(Executable&&) = delete;
    ~Executable() { elf_close(file_); }

    bool is_elf() const { return file_.size != 0; }
    OwnMpi own_mpi() const { return elf_own_mpi(file_); }

    // Whether the file itself names a library whose name starts so.
    bool needs(std::string_view start) const {
        for (std::size_t i = 0; const char* name = elf_name(file_, DT_NEEDED, i); ++i)
            if (std::string_view(name).starts_with(start)) return true;
        return false;
    }

    std::vector<std::string> mpi_libraries() const {
        std::vector<std::string> names;
        for (std::size_t i = 0; const char* name = elf_name(file_, DT_NEEDED, i); ++i)
            if (is_mpi_library(name)) names.emplace_back(name);
        return names;
    }

    bool needs_mpi() const { return !mpi_libraries().empty(); }

private:
    ElfFile file_;
};

}  // namespace hawser::launcher
