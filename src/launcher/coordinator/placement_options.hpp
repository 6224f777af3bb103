// The options that say which host and which CPUs each rank gets. Each reader reads `parser.value`.
#pragma once

#include "launcher/coordinator/options.hpp"

namespace hawser::launcher {

Result<> read_host_file_name(Parser& parser);
Result<> read_mapping(Parser& parser);
Result<> read_ranking(Parser& parser);
// COUNT:OBJECT
Result<> read_pattern(Parser& parser);
Result<> read_ranks_per_package(Parser& parser);
Result<> read_rank_file_name(Parser& parser);
Result<> read_hwthread_cpus(Parser& parser);
Result<> read_oversubscribe(Parser& parser);

// For a value whose meaning depends on the rest of the line.
template <std::optional<placement::Spelled> placement::Request::*field>
Result<> read_spelled(Parser& parser) {
    parser.line.request.*field = {std::string(parser.option), std::string(parser.value)};
    return {};
}

inline constexpr std::string_view pinning_variables =
    "I_MPI_PIN I_MPI_PIN_DOMAIN I_MPI_PIN_ORDER I_MPI_PIN_CELL I_MPI_PIN_PROCS I_MPI_PIN_PROCESSOR_LIST "
    "I_MPI_PIN_PROCESSOR_EXCLUDE_LIST MV2_CPU_MAPPING MV2_ENABLE_AFFINITY MVP_CPU_MAPPING "
    "MVP_ENABLE_AFFINITY";
// One of those, whose name is `parser.option`.
Result<> read_pinning_variable(Parser& parser);

// Once the whole line has been read, finds the policy that it asks for.
Result<> settle_placement(CommandLine& line);

// Hydra's way to start hosts, and the batch system that it takes them from.
Result<> read_launcher(Parser& parser);
Result<> read_resource_manager(Parser& parser);
Result<> read_login_options(Parser& parser);
Result<> read_host_ranges(Parser& parser);
Result<> read_added_hosts(Parser& parser);
Result<> read_added_host_file(Parser& parser);
Result<> read_host_order(Parser& parser);
Result<> read_rank_map(Parser& parser);

}  // namespace hawser::launcher
