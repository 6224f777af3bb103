// The hosts of a job form a tree, whose nodes are numbered depth first from mpirun's own, 0.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "job/secrets.hpp"

namespace hawser::launcher {

// What makes mpirun a relay, which runs a host for the mpirun that started it there.
inline constexpr const char* relay_option = "--serve-this-host";
// The same for each task of a Slurm step, which serves once it is summoned.
inline constexpr const char* step_option = "--serve-this-step";
// A relay's exit status when its standard input brings no invitation. It is then invited by a file.
inline constexpr int no_input_status = 86;

enum class Scheduler : std::uint8_t { none, slurm, pbs, lsf, grid_engine };

struct LoginPort {
    std::string host;
    int port = 0;
};

// How nodes start their children.
struct Reach {
    std::vector<std::string> launch_agent;   // Empty for ssh.
    std::vector<std::string> login_options;  // Given to either, before the host.
    std::vector<LoginPort> ports;            // From the host file.
    bool forwards_display = false;
    bool may_use_scheduler = true;
    int fan_out = 16;
    std::int64_t timeout_milliseconds = 9000;
    bool timeout_is_given = false;
    // The allocation's nodes are reached by the scheduler's own launcher.
    Scheduler scheduler = Scheduler::none;
    std::vector<std::string> allocated_nodes;  // In the order of their names in lower case.
    bool children_run_already = false;         // As the watchers of another launcher's job do.
    static auto fields(auto& self) {
        return std::tie(self.launch_agent, self.login_options, self.ports, self.forwards_display,
                        self.fan_out, self.timeout_milliseconds, self.scheduler, self.allocated_nodes,
                        self.children_run_already);
    }
};

// All that a node knows before it has a link. A relay reads it from its standard input.
struct Invitation {
    std::string version = HAWSER_VERSION;
    job::Token secret{};
    Reach reach;
    std::string own_path;
    std::string directory;
    std::vector<std::string> environment;
    std::vector<std::string> names;  // By node.
    int node = 0;
    int end = 1;  // The nodes from `node` up to here are this one's subtree.
    int parent = -1;
    std::vector<std::byte> parent_card;
};

// The nodes from `node` up to `end`.
struct Subtree {
    int node = 0;
    int end = 1;
};

// Its children's, which share out the nodes below its own.
inline std::vector<Subtree> subtrees_below(Subtree whole, int fan_out) {
    const std::int64_t first = whole.node + 1;
    const std::int64_t below = whole.end - first;
    const std::int64_t count = std::min<std::int64_t>(below, fan_out);
    std::vector<Subtree> subtrees;
    subtrees.reserve(count);
    for (std::int64_t i = 0; i < count; ++i)
        subtrees.push_back(
            {static_cast<int>(first + i * below / count), static_cast<int>(first + (i + 1) * below / count)});
    return subtrees;
}

// A parent's call for children that wait as tasks of a Slurm step. It travels up to mpirun, and from there
// to every task's standard input.
struct Summons {
    struct Child {
        Subtree subtree;
        std::string name;  // Slurm's.
    };

    int parent = 0;
    std::vector<std::byte> parent_card;
    std::vector<Child> children;
};

}  // namespace hawser::launcher
