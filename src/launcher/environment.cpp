#include "launcher/environment.hpp"

namespace hawser::launcher {

std::optional<std::string> find_variable(const std::vector<std::string>& environment, std::string_view name) {
    const std::string prefix = std::string(name) + '=';
    for (const std::string& entry : environment)
        if (entry.starts_with(prefix)) return entry.substr(prefix.size());
    return std::nullopt;
}

void set_variable(std::vector<std::string>& environment, std::string_view name, std::string_view value) {
    const std::string prefix = std::string(name) + '=';
    std::erase_if(environment, [&](const std::string& entry) { return entry.starts_with(prefix); });
    environment.push_back(prefix + std::string(value));
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) pointers.push_back(word.data());
    pointers.push_back(nullptr);
    return pointers;
}

}  // namespace hawser::launcher
