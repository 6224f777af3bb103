#include "launcher/coordinator/output_policy.hpp"

#include <fmt/format.h>

namespace hawser::launcher {

std::string expand_pattern(std::string_view pattern, const OutputSource& source, Duration running_time) {
    std::string text;
    for (std::size_t i = 0; i < pattern.size(); ++i) {
        if (pattern[i] != '%') {
            text += pattern[i];
            continue;
        }
        switch (pattern[++i]) {
            case 'r': text += std::to_string(source.process); break;
            case 'R':
                text += fmt::format("{:0{}}", source.process, std::to_string(source.job_size).size());
                break;
            case 'h': text += source.host; break;
            case 'p': text += std::to_string(source.node); break;
            case 'g': text += source.spawned ? '1' : '0'; break;
            case 't':
                text += fmt::format("{:.6f}", std::chrono::duration<double>(running_time).count());
                break;
            default: text += '%';
        }
    }
    return text;
}

bool is_pattern(std::string_view text) {
    for (std::size_t at = text.find('%'); at != std::string_view::npos; at = text.find('%', at + 2))
        if (text.find_first_of("rRhpgt%", at + 1) != at + 1) return false;
    return true;
}

std::string literal_pattern(std::string_view text) {
    std::string pattern;
    for (const char letter : text) pattern.append(letter == '%' ? 2 : 1, letter);
    return pattern;
}

}  // namespace hawser::launcher
