#include "launcher/agent/familiar_variables.hpp"

#include "launcher/environment.hpp"

namespace hawser::launcher {

void set_familiar_variables(std::vector<std::string>& environment, Position in_job, Position on_host) {
    const auto set = [&](const std::string& name, int value) {
        set_variable(environment, name, std::to_string(value));
    };
    for (const std::string prefix : {"OMPI_COMM_WORLD_", "MV2_COMM_WORLD_"}) {
        set(prefix + "RANK", in_job.rank);
        set(prefix + "SIZE", in_job.size);
        set(prefix + "LOCAL_RANK", on_host.rank);
        set(prefix + "LOCAL_SIZE", on_host.size);
    }
    set("MPI_LOCALRANKID", on_host.rank);
    set("MPI_LOCALNRANKS", on_host.size);
}

}  // namespace hawser::launcher
