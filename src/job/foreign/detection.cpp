#include "job/foreign/detection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "job/foreign/ancestors.hpp"
#include "job/foreign/foreign_job.hpp"
#include "job/foreign/pmi.hpp"
#include "job/foreign/pmix.hpp"
#include "job/protocol.hpp"
#include "job/solo_job.hpp"
#include "job/variables.hpp"

namespace hawser::job::foreign {
namespace {

// A variable that a launcher sets for its processes.
struct LauncherVariable {
    const char* name;
    bool is_size;  // Otherwise it says nothing of how many there are.
    std::string_view fix;
};

constexpr std::string_view use_mpirun = "start it with Hawser's mpirun";

// Those that may be nested in others come first.
constexpr std::array signs{
    LauncherVariable{"OMPI_COMM_WORLD_SIZE", true,
                     "keep its PMIX_ variables, or start it with Hawser's mpirun"},
    LauncherVariable{"PMI_SIZE", true, use_mpirun},
    LauncherVariable{"MV2_COMM_WORLD_SIZE", true, "start it with Hawser's mpirun or mpirun_rsh"},
    LauncherVariable{"JSM_NAMESPACE_SIZE", true, "start it with Hawser's mpirun in place of jsrun"},
    LauncherVariable{"FLUX_JOB_SIZE", true, "give flux run the option -o pmi=simple"},
    LauncherVariable{"SLURM_STEP_NUM_TASKS", true,
                     "give srun --mpi=pmix or --mpi=pmi2, or start it with Hawser's mpirun"},
    LauncherVariable{"PMIX_RANK", false, use_mpirun},
    LauncherVariable{"PMI_RANK", false, use_mpirun},
    LauncherVariable{"PALS_RANKID", false, "start it with Hawser's mpirun in place of Cray's mpiexec"},
    LauncherVariable{"ALPS_APP_PE", false, "start it with Hawser's mpirun in place of aprun"},
    LauncherVariable{"MP_CHILD", false, "start it with Hawser's mpirun in place of poe"},
};

bool is_set(const char* name) { return !launcher_variable(name).empty(); }

// Null for a process that is alone.
const LauncherVariable* sign_of_several() {
    const auto* sign = std::find_if(signs.begin(), signs.end(), [](const LauncherVariable& each) {
        // Hawser's mpirun sets these two as well, for scripts.
        const bool is_ours =
            std::string_view(each.name).ends_with("_COMM_WORLD_SIZE") && is_set(socket_variable);
        return is_set(each.name) && !is_ours;
    });
    return sign == signs.end() || (sign->is_size && variable(sign->name) == "1") ? nullptr : sign;
}

Error cannot_talk(const char* name, std::string_view cause, std::string_view fix) {
    return {Fault::invalid,
            fmt::format("this program was started by a launcher that Hawser cannot talk to ({}={}){}{}; {}",
                        name, variable(name), cause.empty() ? "" : ": ", cause, fix)};
}

bool pmix_is_slurms() { return variable("PMIX_NAMESPACE").starts_with("slurm.pmix."); }

// Slurm's namespace ends in the job and the step. A task that runs srun hands its own on.
bool has_pmix() {
    const std::string step = fmt::format(".{}.{}", variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"));
    const bool can_tell = pmix_is_slurms() && is_set("SLURM_STEP_ID") && !is_set("SLURM_HET_SIZE");
    return is_set("PMIX_NAMESPACE") && (!can_tell || variable("PMIX_NAMESPACE").ends_with(step));
}

Result<std::unique_ptr<Job>> join_by(const char* name, Result<std::unique_ptr<PmiClient>> pmi_client,
                                     std::string_view fix) {
    if (!pmi_client) return cannot_talk(name, pmi_client.error().message, fix);
    if ((*pmi_client)->identity().size == 1) {
        (*pmi_client)->finalize();
        return start_alone();
    }
    mark_as_holder();
    return join_through(std::move(*pmi_client));
}

}  // namespace

bool other_launcher_is_nearer() { return std::ranges::any_of(nearer_launcher_variables, is_set); }

bool is_one_of_several() { return sign_of_several() != nullptr; }

// A job of one leaves the launcher alone, so a shell under `srun -n 1` can run one program after another.
Result<std::unique_ptr<Job>> join_without_mpirun() {
    constexpr std::string_view one_program =
        "it serves one MPI program in each task, so give each its own launch, or use Hawser's mpirun";
    // No launcher passes an outer one's descriptor on, so a live one is the nearest.
    if (has_pmi_descriptor())
        return variable("PMI_SIZE") == "1" ? start_alone() : join_by("PMI_FD", connect_pmi(), one_program);
    const LauncherVariable* const sign = sign_of_several();
    if ((sign || other_launcher_is_nearer()) && ancestor_holds_rank()) return start_alone();
    if (is_set("PMI_PORT") && (!has_pmix() || was_set_later("PMI_PORT", "PMIX_NAMESPACE")))
        return join_by("PMI_PORT", connect_pmi(), one_program);
    if (has_pmix()) {
        if (launcher_variable(pmix_is_slurms() ? "SLURM_STEP_NUM_TASKS" : "OMPI_COMM_WORLD_SIZE") == "1")
            return start_alone();
        return join_by("PMIX_NAMESPACE", connect_pmix(),
                       pmix_is_slurms() ? "or give srun --mpi=pmi2" : "or start it with Hawser's mpirun");
    }
    if (!sign) return start_alone();
    if (is_set("PMI_FD"))
        return cannot_talk("PMI_FD", "that descriptor is closed",
                           "have the wrapper pass it on, or start the program with Hawser's mpirun");
    return cannot_talk(sign->name, "", sign->fix);
}

}  // namespace hawser::job::foreign
