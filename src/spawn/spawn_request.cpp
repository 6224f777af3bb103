#include "spawn/spawn_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <initializer_list>
#include <set>

#include "base/settings.hpp"
#include "base/text.hpp"

namespace hawser::spawn {
namespace {

std::string absolute(std::string_view path, const std::string& origin) {
    if (path.empty()) return origin;
    return path.starts_with('/') ? std::string(path) : fmt::format("{}/{}", origin, path);
}

std::string_view first_of(const Info& info, std::initializer_list<std::string_view> keys) {
    for (const std::string_view key : keys)
        if (const auto value = info.find(key)) return trimmed(*value);
    return {};
}

// Adds those of A, A:B or A:B:STEP that are from 0 to `most`.
bool add_triplet(std::string_view triplet, int most, std::set<int, std::greater<>>& counts) {
    std::vector<std::int64_t> numbers;
    for (const std::string_view word : split(triplet, ':')) {
        const auto number = parse_integer(word);
        if (!number || *number < INT32_MIN || *number > INT32_MAX) return false;
        numbers.push_back(*number);
    }
    if (numbers.size() > 3 || std::ssize(numbers) != 1 + std::count(triplet.begin(), triplet.end(), ':'))
        return false;
    const std::int64_t first = numbers[0];
    const std::int64_t last = numbers.size() > 1 ? numbers[1] : first;
    const std::int64_t step = numbers.size() > 2 ? numbers[2] : 1;
    if (step == 0 || (step > 0 ? last < first : last > first)) return false;
    const std::int64_t top = std::min<std::int64_t>(std::max(first, last), most);
    for (std::int64_t count = std::max<std::int64_t>(std::min(first, last), 0); count <= top; ++count)
        if ((count - first) % step == 0) counts.insert(static_cast<int>(count));
    return true;
}

Result<std::vector<int>> allowed_counts(std::string_view soft, int most) {
    if (soft.empty()) return std::vector{most};
    std::set<int, std::greater<>> counts;
    for (const std::string_view triplet : split(soft, ','))
        if (!add_triplet(triplet, most, counts))
            return Error{Fault::invalid,
                         fmt::format("soft is '{}'; it must be a list such as 1,4:8,10:20:2", soft)};
    if (counts.empty())
        return Error{Fault::invalid,
                     fmt::format("soft is '{}', which has no number from 0 to {}", soft, most)};
    return std::vector<int>(counts.begin(), counts.end());
}

}  // namespace

Result<job::SpawnRequest> describe_spawn_request(std::vector<std::string> command, int most, const Info& info,
                                                 const std::string& origin) {
    job::SpawnRequest spawn_request;
    spawn_request.command = std::move(command);
    auto counts = allowed_counts(first_of(info, {"soft"}), most);
    if (!counts) return counts.error();
    spawn_request.counts = std::move(*counts);
    for (const std::string_view variable : split(first_of(info, {"env"}), '\n')) {
        if (variable.starts_with('=') || variable.find('=') == std::string_view::npos)
            return Error{Fault::invalid,
                         fmt::format("env has '{}'; each of its lines must be NAME=value", variable)};
        spawn_request.variables.emplace_back(variable);
    }
    for (const std::string_view key : {"mpi_initial_errhandler", "mpi_memory_alloc_kinds"})
        if (const auto value = info.find(key))
            spawn_request.variables.push_back(
                fmt::format("{}={}", setting_variable(key.substr(key.find('_') + 1)), trimmed(*value)));
    for (const std::string_view folder : split(first_of(info, {"path"}), ':'))
        spawn_request.folders.push_back(absolute(folder, origin));
    spawn_request.directory = absolute(first_of(info, {"wdir"}), origin);
    spawn_request.hosts = first_of(info, {"host", "hosts", "add-host"});
    if (const std::string_view file = first_of(info, {"hostfile", "add-hostfile"}); !file.empty())
        spawn_request.host_file = absolute(file, origin);
    return spawn_request;
}

}  // namespace hawser::spawn
