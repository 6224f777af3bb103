// A setting foo_bar is HAWSER_FOO_BAR in the environment, or `mpirun --set foo_bar=...`.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/notices.hpp"
#include "base/result.hpp"

namespace hawser {

// Defaults and meanings are in the table in settings.cpp.
struct Settings {
    Settings();

    // Reads the settings files, then the HAWSER_ variables but for the launcher's own HAWSER_JOB_ ones.
    // A variable's bad value is an error; an unknown name, or a file's bad line, is only a notice.
    static Result<Settings> from_environment(std::vector<Notice>& notices);

    // The error for an unknown name suggests the nearest known one.
    Result<> assign(std::string_view name, std::string_view value);

    std::string transports;
    std::string interfaces;
    std::string ports;
    std::string encrypt;
    std::string ofi_provider;
    std::string verbs_partition;
    std::string verbs_service_level;
    std::string verbs_traffic_class;
    std::string collectives;
    std::string report;
    std::string trace;
    std::string initial_errhandler;
    std::string memory_alloc_kinds;
    std::size_t eager_limit{};
    std::size_t network_eager_limit{};
    std::size_t grace_seconds{};
    std::size_t connect_seconds{};
    std::size_t universe_size{};
    std::size_t eager_budget{};
    std::size_t spin_microseconds{};
    std::size_t registered_memory{};
    std::size_t verbs_send_queue{};
    std::size_t verbs_connections{};
    std::size_t gpu_staging_memory{};
    std::size_t trace_limit{};
    std::size_t stuck_seconds{};
    bool registration_cache{};
    bool rdma_barrier{};
    bool rdma_allgather{};
    bool rdma_alltoall{};
    bool direct_collectives{};
    bool reorder{};
    bool reproducible{};
    bool fault_tolerance{};
    bool cross_memory{};
    bool gpu_ipc{};
    bool gpu_kernels{};
    bool shared_heap{};
    bool huge_pages{};
    bool end_on_deadlock{};
    bool check{};
    bool stats{};
};

struct SettingRow {
    std::string_view name;
    std::variant<std::string Settings::*, std::size_t Settings::*, bool Settings::*> field;
    std::string_view default_value;
    std::string_view help;
    std::string_view choices{};  // If it takes one of a few words: those, with commas between.
};

std::span<const SettingRow> setting_table();

// foo_bar gives HAWSER_FOO_BAR.
std::string setting_variable(std::string_view name);

}  // namespace hawser
