#include "launcher/agent/redirect.hpp"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdlib>

#include "base/prefix.hpp"
#include "base/text.hpp"
#include "launcher/agent/executable.hpp"
#include "launcher/environment.hpp"
#include "launcher/redirect/refusal.h"

namespace hawser::launcher {
namespace {

// glibc passes over a longer entry of LD_AUDIT in silence.
constexpr std::size_t longest_audit_path = 254;

// The loader then heeds no LD_AUDIT.
bool gains_rights(const std::string& path) {
    struct stat file {};
    return stat(path.c_str(), &file) == 0 &&
           (((file.st_mode & S_ISUID) && file.st_uid != getuid()) ||
            ((file.st_mode & S_ISGID) && file.st_gid != getgid()) ||
            (getuid() != 0 && getxattr(path.c_str(), "security.capability", nullptr, 0) > 0));
}

// Null if there is none.
const char* obstacle(const Program& program, const Executable& executable, int ranks) {
    const OwnMpi own = executable.own_mpi();
    if (own == own_mpi_whole) return HAWSER_STATIC_MPI;
    if (own == own_mpi_stubs && ranks > 1)
        return "it is a serial build, with an MPI_Init of its own; --no-redirect runs separate copies of it";
    if ((executable.needs("libmpi.so") || executable.needs("libmpich.so")) && gains_rights(program.path()))
        return "it is setuid, setgid or has capabilities, so its MPI cannot be replaced" HAWSER_REBUILD;
    return nullptr;
}

Result<std::string> find_library() {
    const auto prefix = own_prefix();
    if (!prefix) return prefix.error();
    std::string library = fmt::format("{}/lib/{}", *prefix, HAWSER_REDIRECT_FILE);
    if (access(library.c_str(), R_OK) != 0) return system_error("cannot read " + library);
    if (library.size() > longest_audit_path || library.find(':') != std::string::npos)
        return Error{Fault::invalid,
                     fmt::format("LD_AUDIT cannot hold '{}', which has a colon or over {} characters; "
                                 "move Hawser, or pass --no-redirect",
                                 library, longest_audit_path)};
    return library;
}

// With any auditor, glibc sizes static thread-local storage before it has seen the libraries, and
// then refuses those that need much. The extra comes out of every thread's stack, so the usual amount
// is only enough for allocators such as jemalloc; g++'s thread sanitizer needs 768 KiB.
void reserve_thread_storage(Program& program, const Executable& executable) {
    constexpr std::string_view tunable = "glibc.rtld.optional_static_tls";
    const std::size_t bytes =
        executable.needs("libtsan.so") || executable.needs("liblsan.so") ? 1 << 20 : 4 << 10;
    std::string others;
    const std::string inherited = find_variable(program.environment, "GLIBC_TUNABLES").value_or("");
    for (const std::string_view entry : split(inherited, ':')) {
        if (!entry.starts_with(tunable))
            others += fmt::format("{}:", entry);
        else if (std::strtoull(std::string(entry.substr(entry.find('=') + 1)).c_str(), nullptr, 0) >= bytes)
            return;
    }
    set_variable(program.environment, "GLIBC_TUNABLES", fmt::format("{}{}={}", others, tunable, bytes));
}

}  // namespace

std::optional<Failure> add_redirect(Program& program, int ranks) {
    const auto library = find_library();
    if (!library) return Failure{1, library.error().message};
    const Executable executable(program.path());
    if (const char* why = obstacle(program, executable, ranks))
        return Failure{refusal_status,
                       fmt::format("'{}" HAWSER_REFUSAL "{}", program.arguments.front(), why)};
    // The user's auditors stay, but not that of an enclosing job.
    std::string auditors;
    const std::string inherited = find_variable(program.environment, "LD_AUDIT").value_or("");
    for (const std::string_view auditor : split(inherited, ':'))
        if (!auditor.ends_with("/" HAWSER_REDIRECT_FILE)) auditors += fmt::format("{}:", auditor);
    set_variable(program.environment, "LD_AUDIT", auditors + *library);
    reserve_thread_storage(program, executable);
    return std::nullopt;
}

}  // namespace hawser::launcher
