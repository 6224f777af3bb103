#include "launcher/coordinator/program_file.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "base/text_file.hpp"

namespace hawser::launcher {

constexpr std::size_t largest_program_file = 16 << 20;

Result<std::vector<std::string>> words_of_program_file(const std::string& path) {
    auto text = read_text_file("program file", path, largest_program_file);
    if (!text) return text.error();
    std::replace(text->begin(), text->end(), '\t', ' ');
    std::vector<std::string> words;
    bool goes_on = false;  // The line before ended with a backslash.
    for (const auto& [number, line] : meaningful_lines(*text)) {
        if (!goes_on && !words.empty() && words.back() != ":") words.emplace_back(":");
        goes_on = line.ends_with('\\');
        for (const std::string_view word : split(line.substr(0, line.size() - (goes_on ? 1 : 0)), ' '))
            words.emplace_back(word);
    }
    if (words.empty()) return Error{Fault::invalid, "program file " + path + " names no program"};
    return words;
}

}  // namespace hawser::launcher
