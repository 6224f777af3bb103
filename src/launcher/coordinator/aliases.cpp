#include "launcher/coordinator/aliases.hpp"

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "base/text.hpp"
#include "job/cores.hpp"
#include "launcher/coordinator/placement_options.hpp"
#include "launcher/coordinator/program_file.hpp"

namespace hawser::launcher {
namespace {

enum class Scope : std::uint8_t {
    any_launch,
    outermost_launch,  // An mpirun that a rank runs does not inherit it.
};

struct Alias {
    std::string_view names;  // Variables are in capitals, and MCA parameters are not.
    Scope scope;
    // The option as it would be typed. One that ends in = is given the value, and any other is used if the
    // value means yes.
    std::string_view option;
    Result<> (*read)(Parser&) = nullptr;  // For one that no option is quite like.
};

Result<> read_per_host(Parser& parser) {
    if (!parser.value.starts_with("all")) return read_as(parser, "-ppn", parser.value);
    parser.line.placement.ranks_per_host = job::usable_cores();
    return {};
}

// The others are ways to fall back on.
Result<> read_first_launch_agent(Parser& parser) {
    return read_as(parser, "--launch-agent", parser.value.substr(0, parser.value.find(" :")));
}

// They are for whichever program Hydra would start hosts with, and Slurm sets them for its srun.
Result<> read_hydra_login_options(Parser& parser) {
    const bool logs_in = parser.line.launcher.empty() || !parser.line.reach.may_use_scheduler;
    return logs_in && !std::getenv("SLURM_JOB_ID") ? read_login_options(parser) : Result<>();
}

Result<> read_launch_component(Parser& parser) {
    const bool logs_in = parser.value == "rsh" || parser.value == "ssh" ||
                         (parser.value.starts_with('^') && parser.value.find("slurm") != std::string::npos);
    return logs_in ? read_as(parser, "-launcher", "ssh") : Result<>();
}

// Nobody leaves out a batch system that they are not in.
Result<> read_allocation_component(Parser& parser) {
    return parser.value.starts_with('^') ? read_as(parser, "-rmk", "user") : Result<>();
}

Result<> read_mapping_component(Parser& parser) {
    return parser.value == "seq" ? read_as(parser, "--map-by", "seq") : Result<>();
}

Result<> read_default_slots(Parser& parser) {
    if (parser.value != "none") parser.line.placement.default_slots = lower_case(parser.value);
    return {};
}

Result<> read_branch_count(Parser& parser) {
    const bool flat = parse_integer(parser.value).value_or(1) <= 0;
    return read_as(parser, "--fan-out", flat ? std::to_string(job::most_ranks) : std::string(parser.value));
}

Result<> read_forwarding(Parser& parser) {
    return lower_case(parser.value) == "none" ? read_as(parser, "-genvnone", "") : Result<>();
}

Result<> read_port_range(Parser& parser) {
    std::string range(parser.value);
    std::replace(range.begin(), range.end(), ':', '-');
    return range == "0-0" ? Result<>() : read_as(parser, "--set", "ports=" + range);
}

template <int ExitPolicy::*field>
Result<> read_ending_signal(Parser& parser) {
    const std::int64_t number = parse_integer(parser.value).value_or(0);
    if (number < 1 || number >= NSIG) return parser.expected("a signal's number");
    parser.line.exit_policy.*field = static_cast<int>(number);
    return {};
}

Result<> read_unfinished_exit(Parser& parser) {
    parser.line.exit_policy.needs_finalize = !means_yes(parser.value);
    return {};
}

Result<> read_hydra_options(Parser& parser) {
    const auto words = words_of_program_file(std::string(parser.value));
    if (!words) return words.error();
    std::vector<std::string_view> views(words->begin(), words->end());
    std::erase(views, ":");
    Result<> read;
    for (parser.rest = views; read && parser.next_value();)
        read = parser.value.starts_with('-') ? read_option(parser, parser.value)
                                             : bad(fmt::format("'{}' is not an option", parser.value));
    parser.rest = {};
    return read;
}

constexpr Scope always = Scope::any_launch;
constexpr Scope outermost = Scope::outermost_launch;

// A later row prevails over an earlier one, as does a later name within a row.
constexpr std::array alias_table{
    Alias{"HYDRA_CONFIG_FILE", outermost, "", read_hydra_options},

    // The hosts.
    Alias{"HYDRA_HOST_FILE I_MPI_HYDRA_HOST_FILE orte_default_hostfile prte_default_hostfile", outermost,
          "--default-hostfile="},
    Alias{"orte_default_dash_host prte_default_dash_host", outermost, "-H="},
    Alias{"I_MPI_HYDRA_HOSTS_GROUP", outermost, "", read_host_ranges},
    Alias{"HYDRA_RMK I_MPI_HYDRA_RMK", outermost, "-rmk="},
    Alias{"ras", outermost, "", read_allocation_component},
    Alias{"orte_max_vm_size prte_max_vm_size", outermost, "--max-vm-size="},
    Alias{"orte_set_default_slots prte_set_default_slots", outermost, "", read_default_slots},
    Alias{"rmaps_base_no_schedule_local", outermost, "--nolocal"},
    Alias{"rmaps_base_no_oversubscribe", outermost, "--nooversubscribe"},
    Alias{"rmaps_base_oversubscribe", always, "--oversubscribe"},
    Alias{"MPIEXEC_UNIVERSE_SIZE", outermost, "--universe-size="},

    // The ranks' order.
    Alias{"HYDRA_PPN I_MPI_PERHOST", outermost, "", read_per_host},
    Alias{"rmaps_base_n_pernode rmaps_ppr_n_pernode", outermost, "-ppn="},
    Alias{"rmaps_base_pernode rmaps_ppr_pernode", outermost, "-pernode"},
    Alias{"rmaps_base_bynode", outermost, "-bynode"},
    Alias{"rmaps_base_byslot", outermost, "-byslot"},
    Alias{"rmaps", outermost, "", read_mapping_component},
    Alias{"rmaps_base_schedule_policy rmaps_base_mapping_policy rmaps_default_mapping_policy mapby",
          outermost, "--map-by="},
    Alias{"rmaps_base_ranking_policy rmaps_default_ranking_policy rankby", outermost, "--rank-by="},
    Alias{"rmaps_base_pattern rmaps_ppr_pattern", outermost, "--ppr="},
    Alias{"rmaps_base_n_persocket rmaps_ppr_n_persocket", outermost, "--npersocket="},
    Alias{"orte_rankfile rmaps_rank_file_path", outermost, "--rankfile="},

    // The ranks' CPUs and memory.
    Alias{"HYDRA_MAPPING", outermost, "--map-by="},
    Alias{"HYDRA_BINDING hwloc_base_binding_policy hwloc_default_binding_policy bindto", outermost,
          "--bind-to="},
    Alias{"HYDRA_MEMBIND", outermost, "-membind="},
    Alias{"hwloc_base_cpu_set hwloc_base_cpu_list hwloc_default_cpu_list", outermost, "--cpu-set="},
    Alias{"hwloc_base_use_hwthreads_as_cpus", outermost, "--use-hwthread-cpus"},
    Alias{"rmaps_base_cpus_per_proc rmaps_base_cpus_per_rank", outermost, "--cpus-per-proc="},
    Alias{pinning_variables, outermost, "", read_pinning_variable},

    // How hosts are reached.
    Alias{"HYDRA_BOOTSTRAP HYDRA_LAUNCHER I_MPI_HYDRA_BOOTSTRAP", always, "-launcher="},
    Alias{"plm", always, "", read_launch_component},
    Alias{"HYDRA_BOOTSTRAP_EXEC HYDRA_LAUNCHER_EXEC I_MPI_HYDRA_BOOTSTRAP_EXEC", always, "--launch-agent="},
    Alias{"orte_rsh_agent plm_ssh_agent plm_rsh_agent", always, "", read_first_launch_agent},
    Alias{"HYDRA_LAUNCH_EXTRA_ARGS HYDRA_LAUNCHER_EXTRA_ARGS I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", always,
          "", read_hydra_login_options},
    Alias{"plm_ssh_args plm_rsh_args", always, "", read_login_options},
    Alias{"plm_slurm_args", always, "--quiet"},  // Slurm sets it in every job.
    Alias{"orte_keep_fqdn_hostnames prte_keep_fqdn_hostnames", always,
          "--quiet"},  // Names are never cut short.
    Alias{"I_MPI_HYDRA_BRANCH_COUNT", always, "", read_branch_count},
    Alias{"plm_ssh_no_tree_spawn plm_rsh_no_tree_spawn", always, "--fan-out=1048576"},
    Alias{"I_MPI_JOB_STARTUP_TIMEOUT", always, "--launch-timeout="},
    Alias{"HYDRA_IFACE I_MPI_HYDRA_IFACE", always, "-iface="},
    Alias{"MPICH_PORT_RANGE MPIR_CVAR_CH3_PORT_RANGE", always, "", read_port_range},

    // What runs, and in what environment.
    Alias{"HYDRA_ENV", always, "", read_forwarding},
    Alias{"orte_fork_agent odls_base_exec_agent", outermost, "--exec-agent="},
    Alias{"orte_do_not_launch prte_do_not_launch", outermost, "--do-not-launch"},
    Alias{"orte_tag_output", outermost, "--tag-output"},
    Alias{"orte_timestamp_output", outermost, "--timestamp-output"},
    Alias{"orte_output_filename", outermost, "--output-filename="},
    Alias{"iof_base_redirect_app_stderr_to_stdout", outermost, "--merge-stderr-to-stdout"},
    Alias{"MPIEXEC_PREFIX_DEFAULT", outermost, "--tag-output"},
    Alias{"mpi_initial_errhandler", always, "-initial-errhandler="},

    // The exit policy.
    Alias{"MPIEXEC_TIMEOUT I_MPI_MPIEXEC_TIMEOUT I_MPI_JOB_TIMEOUT", always, "--timeout="},
    Alias{"MPIEXEC_TIMEOUT_SIGNAL I_MPI_JOB_TIMEOUT_SIGNAL", always, "",
          read_ending_signal<&ExitPolicy::timeout_signal>},
    Alias{"I_MPI_JOB_ABORT_SIGNAL", always, "", read_ending_signal<&ExitPolicy::failure_signal>},
    Alias{"odls_base_sigkill_timeout", always, "--grace="},
    Alias{"orte_abort_on_non_zero_status prte_abort_on_non_zero_status state_base_error_non_zero_exit "
          "state_base_error_nonzero_status",
          outermost, "--runtime-options=error-nonzero-status="},
    Alias{"orte_allowed_exit_without_sync prte_allowed_exit_without_sync", outermost, "",
          read_unfinished_exit},
    Alias{"orte_report_child_jobs_separately prte_report_child_jobs_separately", outermost,
          "--report-child-jobs-separately"},
    Alias{"I_MPI_FAULT_CONTINUE orte_enable_recovery prte_enable_recovery state_base_recoverable "
          "prte_enable_ft mpi_ft_enable",
          outermost, "--with-ft=yes"},
    Alias{"orte_max_restarts prte_max_restarts state_base_max_restarts", outermost,
          "--runtime-options=max-restarts="},
    Alias{"state_base_autorestart state_base_continuous", outermost, "--runtime-options=autorestart"},
};

std::optional<McaParameter> value_of_variable(const std::string& name, const Variables& given) {
    const auto typed =
        std::find_if(given.rbegin(), given.rend(), [&](const auto& each) { return each.first == name; });
    if (typed != given.rend()) return McaParameter{typed->second, name, true};
    if (const char* value = std::getenv(name.c_str())) return McaParameter{value, name, false};
    return std::nullopt;
}

Result<> read_alias(Parser& parser, const Alias& alias, const McaParameter& source) {
    parser.option = source.label;
    parser.value = source.value;
    if (alias.read) return alias.read(parser);
    const bool takes_value = alias.option.ends_with('=');
    if (!takes_value && !means_yes(source.value)) return {};
    const std::size_t equals = std::min(alias.option.find('='), alias.option.size());
    const std::string_view fixed = alias.option.substr(std::min(equals + 1, alias.option.size()));
    return read_as(parser, alias.option.substr(0, equals),
                   std::string(fixed) + (takes_value ? source.value : ""));
}

}  // namespace

Result<> read_aliases(Parser& parser, const Variables& given, McaParameters& parameters) {
    constexpr std::array<std::string_view, 5> foreign_prefixes{"MV2_", "MVP_", "I_MPI_", "MPIR_CVAR_",
                                                               "HYDRA_"};
    Variables& variables = parser.line.variables;
    Variables unused = given;
    for (const Alias& alias : alias_table)
        for (const std::string_view spelling : split(alias.names, ' ')) {
            const std::string name(spelling);
            const auto source =
                name == upper_case(name) ? value_of_variable(name, given) : parameters.take(name);
            std::erase_if(unused, [&](const auto& each) { return each.first == name; });
            if (!source || source->value.empty()) continue;
            if (alias.scope == outermost && !source->typed && is_nested_launch()) continue;
            const std::size_t had = variables.size();
            if (auto read = read_alias(parser, alias, *source); !read) return read;
            // An inherited setting gives way to one that is inherited in Hawser's own form.
            if (!source->typed && variables.size() == had + 1 && std::getenv(variables.back().first.c_str()))
                variables.pop_back();
        }
    for (const std::string& each : parameters.exports()) {
        parser.option = "a variable to export";
        if (auto read = read_as(parser, "-x", each); !read) return read;
    }
    for (const auto& [name, value] : unused)
        for (const std::string_view prefix : foreign_prefixes)
            if (name.starts_with(prefix)) parser.line.ignored.push_back(name);
    return {};
}

}  // namespace hawser::launcher
