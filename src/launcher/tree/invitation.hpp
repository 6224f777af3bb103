// The hosts of a job form a tree, whose nodes are numbered depth first from mpirun's own, 0.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "job/secrets.hpp"

namespace hawser::launcher {

// What makes mpirun a relay, which runs a host for the mpirun that started it there.
inline constexpr const char* relay_option = "--serve-this-host";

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
    bool may_use_srun = true;
    int fan_out = 16;
    std::int64_t timeout_milliseconds = 9000;
    bool timeout_is_given = false;
    std::vector<std::string> slurm_nodes;  // These are reached by srun.
    static auto fields(auto& self) {
        return std::tie(self.launch_agent, self.login_options, self.ports, self.forwards_display,
                        self.fan_out, self.timeout_milliseconds, self.slurm_nodes);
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

}  // namespace hawser::launcher
