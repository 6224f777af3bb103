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
    for (const auto& [number, line] : meaningful_lines(*text)) {
        if (!words.empty() && words.back() != ":") words.emplace_back(":");
        for (const std::string_view word : split(line, ' ')) words.emplace_back(word);
    }
    if (words.empty()) return Error{Fault::invalid, "program file " + path + " names no program"};
    return words;
}

}  // namespace hawser::launcher
