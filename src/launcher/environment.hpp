// Environments as lists of NAME=value.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace hawser::launcher {

std::optional<std::string> find_variable(const std::vector<std::string>& environment, std::string_view name);
void set_variable(std::vector<std::string>& environment, std::string_view name, std::string_view value);

// The null-terminated form that exec takes. It points into `words`.
std::vector<char*> pointers_to(std::vector<std::string>& words);

}  // namespace hawser::launcher
