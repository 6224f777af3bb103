// What --show-map prints.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "launcher/messages.hpp"

namespace hawser::launcher {

class JobMap {
public:
    // Empty until the last host has reported.
    std::string add(const Launch& launch, const HostMap& host);

private:
    std::vector<HostMap> hosts_;
    std::size_t ranks_ = 0;
};

}  // namespace hawser::launcher
