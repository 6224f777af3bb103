#include "launcher/agent/redirect.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "base/text.hpp"
#include "launcher/environment.hpp"

namespace hawser::launcher {
namespace {

// glibc passes over a longer entry of LD_AUDIT in silence.
constexpr std::size_t longest_audit_path = 254;

Result<std::string> find_library() {
    std::array<char, PATH_MAX> self;
    const ssize_t length = readlink("/proc/self/exe", self.data(), self.size());
    if (length < 0) return system_error("cannot find Hawser's folder through /proc/self/exe");
    std::string_view prefix(self.data(), length);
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

}  // namespace

Result<> add_redirect(std::vector<std::string>& environment) {
    const auto library = find_library();
    if (!library) return library.error();
    // The user's auditors stay, but not that of an enclosing job.
    std::string auditors;
    const std::string inherited = find_variable(environment, "LD_AUDIT").value_or("");
    for (const std::string_view auditor : split(inherited, ':'))
        if (!auditor.ends_with("/" HAWSER_REDIRECT_FILE)) auditors += fmt::format("{}:", auditor);
    set_variable(environment, "LD_AUDIT", auditors + *library);
    return {};
}

}  // namespace hawser::launcher
