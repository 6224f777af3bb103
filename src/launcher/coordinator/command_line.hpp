#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.hpp"
#include "launcher/messages.hpp"
#include "launcher/poller.hpp"

namespace hawser::launcher {

using Variables = std::vector<std::pair<std::string, std::string>>;

// What stands between two colons.
struct Segment {
    int ranks = 1;
    std::string directory;
    Variables variables;
    std::vector<std::string> command;
};

struct CommandLine {
    std::string reply;  // If there is one, as to --help, it is printed and nothing runs.
    std::vector<Segment> segments;
    Variables variables;
    Binding binding = Binding::shares;
    bool redirect = true;
    bool tag_output = false;
    Duration timeout{};  // Zero for none.
    Duration grace = std::chrono::seconds(3);
};

Result<CommandLine> parse_command_line(const std::vector<std::string_view>& words);

}  // namespace hawser::launcher
