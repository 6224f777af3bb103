// Shares out a host's GPUs among its ranks, by the variables through which programs see them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "launcher/placement/topology.hpp"

namespace hawser::launcher {

class GpuShares {
public:
    // The GPUs are those that `environment` lists, or else all of NVIDIA's that this process may open.
    // With none for each rank, it does nothing.
    GpuShares(const std::vector<std::string>& environment, int per_rank);

    int count() const { return static_cast<int>(gpus_.size()); }
    // Those that the fewest ranks have, and of those the ones that are near the rank's CPUs.
    void give_next(std::vector<std::string>& environment, const placement::Cpus& cpus);

private:
    struct Gpu {
        std::vector<int> near_cpus;
        int users = 0;
    };

    int per_rank_;
    std::map<std::string, std::vector<std::string>> names_;  // By variable: its name for each GPU.
    std::vector<Gpu> gpus_;
    bool numbered_by_bus_ = false;
};

}  // namespace hawser::launcher
