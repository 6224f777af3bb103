#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/poller.hpp"
#include "base/result.hpp"
#include "launcher/coordinator/host_list.hpp"
#include "launcher/coordinator/output_policy.hpp"
#include "launcher/messages.hpp"
#include "launcher/placement/request.hpp"
#include "launcher/tree/invitation.hpp"

namespace hawser::launcher {

using Variables = std::vector<std::pair<std::string, std::string>>;

// Which of mpirun's variables go to other hosts, besides Hawser's own and those that options set.
struct Forwarding {
    bool all = true;
    std::vector<std::string> names;
};

// Hosts take turns at getting ranks. This is how many a host gets in its turn.
enum class Turn : std::uint8_t { whole_host, one_rank, each_object };

// Which host each rank gets. Placement within a host is in placement/.
struct PlacementPolicy {
    Turn mapping = Turn::whole_host;  // It decides how many ranks each host has.
    std::optional<Turn> ranking;      // It numbers them anew.
    int ranks_per_host = 0;
    bool has_pattern = false;  // That count came from the mapping, and goes with it.
    bool sequential = false;   // Each line of the list has one slot.
    bool oversubscribes = true;
    bool uses_own_host = true;
    bool stays_on_own_host = false;  // The list only counts the ranks.
    bool uses_allocation = true;
    int most_hosts = 0;                   // Zero for all.
    std::string default_slots;            // For a line without a count: a number, or objects such as "cores".
    std::vector<std::string> rank_hosts;  // By rank, from a rank file or -rankmap.
    HostList added_hosts;
    int host_order = 0;  // 1 to sort the hosts by their slots, and -1 for the reverse.
    // For a command line that names no hosts.
    HostList default_hosts;
    std::string default_host_file;
};

// What stands between two colons.
struct Segment {
    int ranks = 0;  // Zero if not given.
    HostList hosts;
    std::string host_file;  // Only where an earlier program has one too.
    std::string directory;
    Variables variables;
    std::vector<std::string> unset;
    std::optional<Forwarding> forwarding;
    std::vector<std::string> folders;  // Searched first for the program.
    std::vector<std::string> command;
};

struct RankRange {
    int first;
    int last;
};

struct CommandLine {
    std::string reply;  // If there is one, as to --help, it is printed and nothing runs.
    std::vector<Segment> segments;
    Variables variables;
    Variables variables_on_one_host;  // Set only if the job has no other host.
    int ports_for_ranks = 0;          // The length of Open MPI's range, which leaves out its launcher's port.
    Forwarding forwarding;
    std::vector<std::string> exported;         // Names given to -x.
    std::vector<std::string> unset;            // Inherited variables that no program gets.
    std::vector<std::string> parameter_files;  // Lists of them, given to --tune.
    std::vector<std::string> exec_agent;       // Goes before each program.
    std::string launcher;                      // Hydra's word for how hosts are started.
    std::vector<std::string> ignored;          // Other MPIs' tuning, which means nothing here.
    std::vector<std::string> remarks;          // Printed before the job starts.
    std::string host_file;
    std::string findings_file;
    std::string report_file;
    std::string trace_file;
    std::string pid_file;
    OutputPolicy output;
    std::vector<RankRange> input_ranks{{0, 0}};
    bool input_for_all = false;
    PlacementPolicy placement;
    placement::Request request;
    placement::Policy within_host;  // What that request means.
    std::string topology;           // What `hawser map` takes every host to be. Empty for this one.
    ExitPolicy exit_policy;
    Reach reach;
    int gpus_per_rank = 0;
    bool launches = true;
    bool redirect = true;
    bool show_map = false;
    Duration timeout{};  // Zero for none.
    Duration grace = std::chrono::seconds(3);
};

// `name` is what this program was called as: mpirun_rsh has a syntax of its own.
Result<CommandLine> parse_command_line(std::string_view name, const std::vector<std::string_view>& words);

// A program's path, or a program and its options with spaces between. Empty for plain ssh.
std::vector<std::string> launch_agent_from(std::string_view text);

}  // namespace hawser::launcher
