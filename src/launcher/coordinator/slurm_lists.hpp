// Slurm's short ways of writing lists.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace hawser::launcher {

// "a[08-10,15],r[1-2]n[1-2],b".
Result<std::vector<std::string>> expand_node_list(std::string_view text);

// "4(x3),2" is 4, 4, 4 and 2.
Result<std::vector<int>> expand_counts(std::string_view text);

}  // namespace hawser::launcher
