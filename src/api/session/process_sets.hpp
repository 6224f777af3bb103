#pragma once

#include <string_view>

#include "group/group.hpp"

namespace hawser::api {

// Null if no set has that name, in upper or lower case. This process is in every set.
Ref<const Group> find_process_set(std::string_view name);

}  // namespace hawser::api
