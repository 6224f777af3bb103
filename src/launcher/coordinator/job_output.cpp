#include "launcher/coordinator/job_output.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <ctime>
#include <filesystem>

#include "launcher/environment.hpp"

namespace hawser::launcher {
namespace {

std::string timestamp() {
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    std::tm local{};
    std::array<char, 32> text{};
    std::strftime(text.data(), text.size(), "%F %T", localtime_r(&now.tv_sec, &local));
    return fmt::format("[{}.{:03}] ", text.data(), now.tv_nsec / 1'000'000);
}

void add_bytes(LineMerger& lines, int process, std::string_view bytes) {
    bytes.empty() ? lines.close(process) : lines.add(process, bytes);
}

}  // namespace

JobOutput::JobOutput(const OutputPolicy& policy, const Console& console)
    : policy_(policy), console_(console) {
    add_writer(STDOUT_FILENO);
    if (!console.one_file) add_writer(STDERR_FILENO);
    if (policy.has_files()) raise_descriptor_limit();
}

OutputWriter& JobOutput::add_writer(int descriptor) {
    LineMerger::Prefixer prefixer;
    if (policy_.timestamps || !policy_.prefix.empty())
        prefixer = [this](int process) { return prefix_for(process); };
    return writers_.emplace_back(descriptor, std::move(prefixer));
}

std::string JobOutput::prefix_for(int process) const {
    std::string prefix = policy_.timestamps ? timestamp() : "";
    if (const auto source = sources_.find(process); source != sources_.end())
        prefix += expand_pattern(policy_.prefix, source->second.who, SteadyClock::now() - started_);
    return prefix;
}

Result<OutputWriter*> JobOutput::file_at(const std::string& path) {
    if (const auto known = files_.find(path); known != files_.end()) return known->second.second;
    std::error_code told_by_open;
    std::filesystem::create_directories(std::filesystem::path(path).parent_path(), told_by_open);
    Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666));
    if (!file) return system_error(fmt::format("cannot write the job's output to '{}'", path));
    OutputWriter* writer = &add_writer(file.get());
    files_.try_emplace(path, std::move(file), writer);
    return writer;
}

Result<> JobOutput::introduce(const Launch& launch) {
    if (policy_.prefix.empty() && !policy_.has_files()) return {};
    for (int rank = 0; rank < launch.size(); ++rank) {
        const int node = launch.ranks[rank].node;
        Source& source = sources_[launch.first + rank];
        source.who = {launch.first + rank, launch.size(), launch.spawned(), node, launch.names[node]};
        for (std::size_t stream = 0; stream < (policy_.merges ? 1 : 2); ++stream) {
            if (policy_.files[stream].empty()) continue;
            const auto file = file_at(expand_pattern(policy_.files[stream], source.who, {}));
            if (!file) return file.error();
            source.files[stream] = *file;
        }
    }
    return {};
}

void JobOutput::show(int process, Stream stream, std::string_view bytes) {
    add_bytes(own_stream(stream).lines(), process, bytes);
}

void JobOutput::store(int process, Stream stream, std::string_view bytes) {
    if (const auto source = sources_.find(process); source != sources_.end())
        if (OutputWriter* file = source->second.files[index_of(stream)])
            add_bytes(file->lines(), process, bytes);
}

void JobOutput::print(const std::string& lines) {
    if (!lines.empty()) show(LineMerger::launcher, Stream::error, lines);
}

std::size_t JobOutput::backlog() const {
    std::size_t most = 0;
    for (const OutputWriter& each : writers_) most = std::max(most, each.backlog());
    return most;
}

void JobOutput::note_new_line() {
    for (const Stream stream : {Stream::output, Stream::error})
        if (console_.terminal_output[index_of(stream)]) own_stream(stream).lines().note_new_line();
}

}  // namespace hawser::launcher
