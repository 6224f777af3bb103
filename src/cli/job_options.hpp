// The options that some commands share with mpirun, which reads them.
#pragma once

#include <string>
#include <vector>

#include "cli/command.hpp"
#include "launcher/coordinator/command_line.hpp"

namespace hawser::cli {

inline constexpr Option ranks_option{"-n, -np", "COUNT",
                                     "Ranks (default: the hosts' slots or this one's cores)"};
inline constexpr Option per_host_option{"-ppn", "COUNT", "Ranks on each host"};
inline constexpr Option host_option{"-H, --host", "HOST[:SLOTS],...",
                                    "The hosts (default: a batch job's, or this one)"};
inline constexpr Option host_file_option{"-f, --hostfile", "FILE", "A host on each line"};
inline constexpr Option launch_agent_option{"--launch-agent", "COMMAND",
                                            "What starts a command on another host (default ssh)"};
inline constexpr Option launch_timeout_option{"--launch-timeout", "SECONDS",
                                              "Time that a host has to answer (default 9)"};
inline constexpr Option set_option{"--set", "NAME=VALUE", "Change one of Hawser's settings"};

// Those of the above that were given, as mpirun takes them.
std::vector<std::string> mpirun_words(const Arguments& arguments);
Result<launcher::CommandLine> mpirun_command_line(const Arguments& arguments);

}  // namespace hawser::cli
