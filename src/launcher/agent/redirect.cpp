#include "launcher/agent/redirect.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "base/text.hpp"
#include "launcher/agent/needed_libraries.hpp"
#include "launcher/environment.hpp"

namespace hawser::launcher {
namespace {

// glibc passes over a longer entry of LD_AUDIT in silence.
constexpr std::size_t longest_audit_path = 254;

Result<std::string> find_library() {
    const auto self = own_path();
    if (!self) return self.error();
    std::string_view prefix = *self;
    for (int level = 0; level < 2; ++level) prefix = prefix.substr(0, prefix.rfind('/'));
    std::string library = fmt::format("{}/lib/{}", prefix, HAWSER_REDIRECT_FILE);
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
void reserve_thread_storage(Program& program) {
    constexpr std::string_view tunable = "glibc.rtld.optional_static_tls";
    std::size_t bytes = 4 << 10;
    for (const std::string& library : needed_libraries(program.path()))
        if (library.starts_with("libtsan.so") || library.starts_with("liblsan.so")) bytes = 1 << 20;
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

Result<> add_redirect(Program& program) {
    const auto library = find_library();
    if (!library) return library.error();
    // The user's auditors stay, but not that of an enclosing job.
    std::string auditors;
    const std::string inherited = find_variable(program.environment, "LD_AUDIT").value_or("");
    for (const std::string_view auditor : split(inherited, ':'))
        if (!auditor.ends_with("/" HAWSER_REDIRECT_FILE)) auditors += fmt::format("{}:", auditor);
    set_variable(program.environment, "LD_AUDIT", auditors + *library);
    reserve_thread_storage(program);
    return {};
}

}  // namespace hawser::launcher
