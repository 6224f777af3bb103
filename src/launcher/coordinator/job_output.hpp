// Takes the ranks' output, and mpirun's own lines, to the streams and files where they belong.
#pragma once

#include <deque>
#include <map>

#include "launcher/coordinator/output_policy.hpp"
#include "launcher/coordinator/output_writer.hpp"
#include "launcher/messages.hpp"

namespace hawser::launcher {

class JobOutput {
public:
    JobOutput(const OutputPolicy& policy, const Console& console);
    JobOutput(JobOutput&&) = delete;

    // Before any of the job's output. It makes the job's files.
    Result<> introduce(const Launch& launch);

    bool is_shown(Stream stream) const { return policy_.copies || policy_.files[index_of(stream)].empty(); }
    // These take no bytes to mean that the stream has closed.
    void show(int process, Stream stream, std::string_view bytes);
    void store(int process, Stream stream, std::string_view bytes);
    void print(const std::string& lines);

    // mpirun's output, then its error unless that is the same file, and then the files.
    std::deque<OutputWriter>& writers() { return writers_; }
    std::size_t backlog() const;
    // The terminal has echoed the user's Enter.
    void note_new_line();

private:
    struct Source {
        OutputSource who;
        std::array<OutputWriter*, 2> files{};  // By Stream.
    };

    static std::size_t index_of(Stream stream) { return static_cast<std::size_t>(stream); }
    OutputWriter& own_stream(Stream stream) { return writers_[console_.one_file ? 0 : index_of(stream)]; }
    OutputWriter& add_writer(int descriptor);
    Result<OutputWriter*> file_at(const std::string& path);
    std::string prefix_for(int process) const;

    const OutputPolicy& policy_;
    Console console_;
    SteadyClock::time_point started_ = SteadyClock::now();
    std::deque<OutputWriter> writers_;
    std::map<std::string, std::pair<Descriptor, OutputWriter*>> files_;  // By path.
    std::map<int, Source> sources_;  // By process, if the policy needs them.
};

}  // namespace hawser::launcher
