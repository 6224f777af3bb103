#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/result.hpp"
#include "launcher/coordinator/host_list.hpp"
#include "launcher/messages.hpp"
#include "launcher/poller.hpp"
#include "launcher/tree/invitation.hpp"

namespace hawser::launcher {

using Variables = std::vector<std::pair<std::string, std::string>>;

// What stands between two colons.
struct Segment {
    int ranks = 0;  // Zero if not given.
    HostList hosts;
    std::string directory;
    Variables variables;
    std::vector<std::string> command;
};

struct CommandLine {
    std::string reply;  // If there is one, as to --help, it is printed and nothing runs.
    std::vector<Segment> segments;
    Variables variables;
    std::vector<std::string> exported;  // Names given to -x.
    Variables parameters;               // Given to --mca.
    std::vector<std::string> ignored;   // Other MPIs' tuning, which means nothing here.
    std::vector<std::string> remarks;   // Printed before the job starts.
    std::string host_file;
    std::string report_file;
    std::string trace_file;
    int ranks_per_host = 0;
    bool by_host = false;  // Neighbouring ranks go to different hosts.
    Reach reach;
    Binding binding = Binding::shares;
    bool redirect = true;
    bool show_map = false;
    bool tag_output = false;
    Duration timeout{};  // Zero for none.
    Duration grace = std::chrono::seconds(3);
};

// `name` is what this program was called as: mpirun_rsh has a syntax of its own.
Result<CommandLine> parse_command_line(std::string_view name, const std::vector<std::string_view>& words);

// A program's path, or a program and its options with spaces between. Empty for plain ssh.
std::vector<std::string> launch_agent_from(std::string_view text);

}  // namespace hawser::launcher
