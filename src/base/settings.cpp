#include "base/settings.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "base/settings_sources.hpp"
#include "base/text.hpp"

namespace hawser {
namespace {

constexpr std::string_view variable_prefix = "HAWSER_";
constexpr std::string_view launcher_prefix = "HAWSER_JOB_";

constexpr std::array table{
    SettingRow{"transports", &Settings::transports, "",
               "Transports to use (`shm`, `verbs`, `ofi`, `tcp`) or to leave out (`^shm`)"},
    SettingRow{"interfaces", &Settings::interfaces, "",
               "Interfaces or subnets to use (`eth0,10.1.0.0/16`) or to leave out (`^docker0`)"},
    SettingRow{"ports", &Settings::ports, "", "TCP ports to listen on (`40000-40019`), one for each process"},
    SettingRow{"encrypt", &Settings::encrypt, "auto",
               "What is encrypted: the launcher's links (`launcher`), those and TCP outside private networks "
               "(`auto`), or every network (`all`)",
               "auto, all, launcher"},
    SettingRow{"ofi_provider", &Settings::ofi_provider, "",
               "The libfabric provider to use (`cxi`, `tcp`), in place of the best that there is"},
    SettingRow{"grace_seconds", &Settings::grace_seconds, "60",
               "How long a peer may be out of reach on every rail before it counts as failed"},
    SettingRow{"connect_seconds", &Settings::connect_seconds, "60",
               "How long `MPI_Comm_connect` waits to be accepted, or 0 for ever"},
    SettingRow{"universe_size", &Settings::universe_size, "0",
               "The value of `MPI_UNIVERSE_SIZE`, or 0 for the hosts' slots"},
    SettingRow{"eager_limit", &Settings::eager_limit, "64K",
               "Largest message that is sent before its receive is posted"},
    SettingRow{"network_eager_limit", &Settings::network_eager_limit, "128K",
               "The same over a network, where waiting for the receive costs a round trip"},
    SettingRow{"eager_budget", &Settings::eager_budget, "32M",
               "Memory that each rank has for messages that arrive before their receives"},
    SettingRow{"cross_memory", &Settings::cross_memory, "1",
               "Whether the kernel may copy large messages straight between ranks, while one computes"},
    SettingRow{"gpu_staging_memory", &Settings::gpu_staging_memory, "64M",
               "Most host memory that a rank pins for copies to and from GPUs"},
    SettingRow{"gpu_ipc", &Settings::gpu_ipc, "0",
               "Whether large messages within a host go straight from GPU to GPU, by CUDA IPC"},
    SettingRow{"gpu_kernels", &Settings::gpu_kernels, "0",
               "Whether large reductions of GPU buffers run on the GPU"},
    SettingRow{"shared_heap", &Settings::shared_heap, "1",
               "Whether the other ranks of the host map the memory of MPI_Win_allocate"},
    SettingRow{"huge_pages", &Settings::huge_pages, "1",
               "Whether Hawser's own large scratch buffers ask for huge pages"},
    SettingRow{"spin_microseconds", &Settings::spin_microseconds, "2000",
               "How long a waiting rank polls before it sleeps"},
    SettingRow{"direct_collectives", &Settings::direct_collectives, "1",
               "Whether collectives within a host use shared slots"},
    SettingRow{"reorder", &Settings::reorder, "1",
               "Whether a new topology may reorder ranks, where the program allows it"},
    SettingRow{"rdma_barrier", &Settings::rdma_barrier, "1",
               "Whether a barrier across RDMA hosts writes straight into its peers' memory"},
    SettingRow{"rdma_allgather", &Settings::rdma_allgather, "1", "The same for allgather"},
    SettingRow{"rdma_alltoall", &Settings::rdma_alltoall, "1", "The same for alltoall"},
    SettingRow{"registered_memory", &Settings::registered_memory, "0",
               "Most memory that a rank registers with RDMA devices; 0 leaves it to `ulimit -l`"},
    SettingRow{"registration_cache", &Settings::registration_cache, "1",
               "Whether the program's buffers stay registered from one transfer to the next"},
    SettingRow{"verbs_send_queue", &Settings::verbs_send_queue, "64",
               "Depth of each RDMA connection's send queue"},
    SettingRow{"verbs_connections", &Settings::verbs_connections, "1024",
               "Most connections that a rank keeps on an RDMA port; idle ones make way for new ones"},
    SettingRow{
        "verbs_partition", &Settings::verbs_partition, "",
        "The InfiniBand partition's key (`0x8012`), in place of the port's first with full membership"},
    SettingRow{"verbs_service_level", &Settings::verbs_service_level, "", "The service level, in place of 0"},
    SettingRow{"verbs_traffic_class", &Settings::verbs_traffic_class, "",
               "The traffic class, in place of 106 on RoCE v2 and 0 elsewhere"},
    SettingRow{"collectives", &Settings::collectives, "",
               "Algorithms to force, as `collective:algorithm` pairs with commas between"},
    SettingRow{"fault_tolerance", &Settings::fault_tolerance, "0",
               "Whether the job goes on when a rank dies, as with mpirun --with-ft"},
    SettingRow{"reproducible", &Settings::reproducible, "0",
               "Whether reductions give the same bits however ranks are placed on hosts"},
    SettingRow{"initial_errhandler", &Settings::initial_errhandler, "mpi_errors_are_fatal",
               "The handler of the predefined communicators, and of errors that have no object"},
    SettingRow{"memory_alloc_kinds", &Settings::memory_alloc_kinds, "",
               "Kinds of memory that the world model asks for, as does a session that names none"},
    SettingRow{"report", &Settings::report, "", "The file of `mpirun --report`, under any launcher"},
    SettingRow{"trace", &Settings::trace, "", "The file of `mpirun --trace`, under any launcher"},
    SettingRow{"trace_limit", &Settings::trace_limit, "4M",
               "Most calls that `mpirun --trace` records for a job, shared evenly among its ranks"},
    SettingRow{"end_on_deadlock", &Settings::end_on_deadlock, "0",
               "Whether mpirun ends a job once it has explained its deadlock"},
    SettingRow{"stuck_seconds", &Settings::stuck_seconds, "60",
               "Time without a message after which mpirun says that a job is probably stuck; 0 for never"},
    SettingRow{"check", &Settings::check, "0",
               "Look for mistakes in the program's use of MPI, as --check does"},
    SettingRow{"stats", &Settings::stats, "0", "Print the job's counters on stderr when it ends"},
};

// MVAPICH's users turn these off by other names.
constexpr std::array mvapich_switches{std::pair{"DISABLE_RDMA_BARRIER", "rdma_barrier"},
                                      std::pair{"DISABLE_RDMA_ALLGATHER", "rdma_allgather"},
                                      std::pair{"DISABLE_RDMA_ALLTOALL", "rdma_alltoall"}};

// Each returns what it expected, or nothing if the text was good.
std::string_view parse(std::string_view text, std::string& field) {
    field = text;
    return {};
}

std::string_view parse(std::string_view text, bool& field) {
    const std::string word = lower_case(text);
    field = word == "1" || word == "yes" || word == "true" || word == "on";
    if (field || word == "0" || word == "no" || word == "false" || word == "off") return {};
    return "1 or 0";
}

std::string_view parse(std::string_view text, std::size_t& field) {
    constexpr std::string_view expected = "a whole number up to 1G, which may end in K, M or G";
    constexpr std::size_t largest = std::size_t{1} << 30;
    const auto [rest, problem] = std::from_chars(text.begin(), text.end(), field);
    if (problem != std::errc{}) return expected;
    const std::string unit = lower_case({rest, text.end()});
    const int shift = unit.empty() ? 0 : unit == "k" ? 10 : unit == "m" ? 20 : unit == "g" ? 30 : -1;
    if (shift < 0 || field > largest >> shift) return expected;
    field <<= shift;
    return {};
}

const SettingRow* find(std::string_view name) {
    const auto* row = std::ranges::find(table, name, &SettingRow::name);
    return row == table.end() ? nullptr : row;
}

std::optional<std::string_view> nearest_setting(std::string_view name) {
    std::array<std::string_view, table.size()> names;
    std::transform(table.begin(), table.end(), names.begin(), [](auto& row) { return row.name; });
    return nearest(name, names);
}

}  // namespace

Settings::Settings() {
    for (const SettingRow& row : table)
        std::visit([&](auto field) { parse(row.default_value, this->*field); }, row.field);
}

Result<Settings> Settings::from_environment(std::vector<Notice>& notices) {
    SettingSources unwanted;
    return trace_settings(notices, unwanted);
}

Result<Settings> trace_settings(std::vector<Notice>& notices, SettingSources& sources) {
    Settings settings;
    const char* filed = std::getenv(filed_settings_variable);
    sources = filed ? unpack_filed_settings(filed) : read_settings_files(notices);
    for (const auto& [name, source] : sources)
        if (auto assigned = settings.assign(name, source.value); !assigned) return assigned.error();
    for (char** entry = environ; entry && *entry; ++entry) {
        const std::string_view text = *entry;
        const std::size_t equals = text.find('=');
        if (!text.starts_with(variable_prefix) || text.starts_with(launcher_prefix) ||
            equals == std::string_view::npos)
            continue;
        const std::string_view variable = text.substr(0, equals);
        const std::string name = lower_case(variable.substr(variable_prefix.size()));
        if (find(name)) {
            const std::string_view value = text.substr(equals + 1);
            if (auto assigned = settings.assign(name, value); !assigned) return assigned.error();
            sources[name] = {std::string(variable), 0, std::string(value)};
            continue;
        }
        std::string notice = fmt::format("{} is not a setting.", variable);
        if (const auto meant = nearest_setting(name))
            notice += fmt::format(" Did you mean {}?", setting_variable(*meant));
        notices.push_back({NoticeId::unknown_setting, std::move(notice)});
    }
    for (const auto& [variable, name] : mvapich_switches) {
        const char* text = std::getenv(variable);
        bool disabled = false;
        if (text && *text && !parse(trimmed(text), disabled).empty())
            return Error{Fault::invalid, fmt::format("{} is '{}'; it must be 1 or 0", variable, text)};
        if (disabled && settings.assign(name, "0")) sources[name] = {variable, 0, "0"};
    }
    return settings;
}

Result<> Settings::assign(std::string_view name, std::string_view value) {
    const SettingRow* row = find(name);
    if (!row) {
        const auto meant = nearest_setting(name);
        return Error{Fault::invalid, fmt::format("there is no setting '{}'{}", name,
                                                 meant ? fmt::format("; did you mean '{}'?", *meant) : "")};
    }
    std::string text(trimmed(value).empty() ? row->default_value : trimmed(value));
    const auto choices = split(row->choices, ',');
    if (!choices.empty()) text = lower_case(text);
    const std::string expected =
        choices.empty() || std::find(choices.begin(), choices.end(), text) != choices.end()
            ? std::string(std::visit([&](auto field) { return parse(text, this->*field); }, row->field))
            : fmt::format("one of {}", row->choices);
    if (expected.empty()) return {};
    return Error{Fault::invalid, fmt::format("setting {} ({}) is '{}'; it must be {}", name,
                                             setting_variable(name), value, expected)};
}

std::span<const SettingRow> setting_table() { return table; }

std::string setting_variable(std::string_view name) {
    return std::string(variable_prefix) + upper_case(name);
}

}  // namespace hawser
