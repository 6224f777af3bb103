#include "launcher/coordinator/refusals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "job/fatal_exit.hpp"
#include "launcher/redirect/refusal.h"

namespace hawser::launcher {
namespace {

constexpr std::size_t most_remembered = 64;

bool tells_of_no_memory(std::string_view text) { return text.find("ran out of memory") != std::string::npos; }

bool has_refusal(std::string_view text) {
    // The library's, the auditor's, and the loader's.
    constexpr std::array<std::string_view, 4> signs{
        job::fatal_line_start, HAWSER_REFUSAL,
        ": symbol lookup error: ", ": error while loading shared libraries: "};
    return std::any_of(signs.begin(), signs.end(), [&](std::string_view sign) {
        return memmem(text.data(), text.size(), sign.data(), sign.size()) != nullptr;
    });
}

}  // namespace

// Each is written by one system call, so it arrives whole.
std::string Refusals::without_repeats(int process, const std::string& name, std::string_view output) {
    if (!has_refusal(output)) return std::string(output);
    std::string kept;
    while (!output.empty()) {
        const std::string_view line = output.substr(0, std::min(output.find('\n'), output.size() - 1) + 1);
        const bool is_fatal = line.starts_with(job::fatal_line_start);
        if (is_fatal) with_fatal_line_.insert(name);
        if (is_fatal && tells_of_no_memory(line)) told_of_no_memory_ = true;
        if (!is_repeat(process, line))
            kept += is_fatal ? fmt::format("hawser: {} {}", name, line.substr(job::fatal_line_start.size()))
                             : line;
        output.remove_prefix(line.size());
    }
    return kept;
}

bool Refusals::is_repeat(int process, std::string_view line) {
    if (!line.ends_with('\n') || !has_refusal(line)) return false;
    if (const auto seen = first_from_.find(line); seen != first_from_.end()) return seen->second != process;
    if (first_from_.size() < most_remembered) first_from_.emplace(line, process);
    return false;
}

bool Refusals::explain(const Failure& failure) const {
    if (with_fatal_line_.contains(failure.text.substr(0, failure.text.find(" exited with status "))))
        return true;
    // Its partners in a collective call learn of that too, and may report it before it has exited.
    if (told_of_no_memory_ && tells_of_no_memory(failure.text)) return true;
    return failure.status == refusal_status &&
           std::any_of(first_from_.begin(), first_from_.end(),
                       [](const auto& seen) { return seen.first.find(HAWSER_REFUSAL) != std::string::npos; });
}

}  // namespace hawser::launcher
