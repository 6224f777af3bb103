#include "launcher/coordinator/command_line.hpp"

#include <cstdlib>

#include "base/text.hpp"
#include "launcher/coordinator/habits.hpp"
#include "launcher/coordinator/options.hpp"

namespace hawser::launcher {
namespace {

// Between mpirun_rsh's options and its program: a host for each rank unless there is a file, then variables.
Result<> read_rsh_words(Parser& parser) {
    Segment& segment = parser.segment();
    if (parser.line.host_file.empty() && segment.hosts.empty()) {
        if (std::ssize(parser.rest) <= segment.ranks || segment.ranks == 0)
            return bad(
                "mpirun_rsh needs -np COUNT, and -hostfile FILE or that many hosts, before the program");
        for (int rank = 0; rank < segment.ranks && parser.next_value(); ++rank)
            if (auto read = read_hosts(parser); !read) return read;
    }
    while (!parser.rest.empty() && parser.rest.front().find('=') < parser.rest.front().find('/') &&
           parser.next_value())
        if (auto read = read_variable(parser, parser.line.variables); !read) return read;
    return {};
}

Result<> read_segment(Parser& parser, bool as_rsh) {
    parser.line.segments.emplace_back();
    while (!parser.rest.empty() && parser.rest.front().starts_with('-')) {
        parser.next_value();
        if (parser.value == "--") break;
        if (auto read = read_option(parser, parser.value); !read || !parser.line.reply.empty()) return read;
    }
    if (as_rsh)
        if (auto read = read_rsh_words(parser); !read) return read;
    while (!parser.rest.empty() && parser.rest.front() != ":" && parser.next_value())
        parser.segment().command.emplace_back(parser.value);
    if (parser.segment().command.empty())
        return bad(parser.rest.empty() && parser.line.segments.size() == 1
                       ? "no program to run; see mpirun --help"
                       : "':' needs a program on each side");
    return {};
}

}  // namespace

std::vector<std::string> launch_agent_from(std::string_view text) {
    if (trimmed(text) == "ssh") return {};
    if (access(std::string(text).c_str(), X_OK) == 0) return {std::string(text)};
    const auto words = split(text, ' ');
    return {words.begin(), words.end()};
}

Result<CommandLine> parse_command_line(std::string_view name, const std::vector<std::string_view>& words) {
    Parser parser{words, {}, {}, {}};
    // MPICH's and Open MPI's launchers both read this.
    if (const char* seconds = std::getenv("MPIEXEC_TIMEOUT"); seconds && *seconds) {
        parser.option = "MPIEXEC_TIMEOUT";
        parser.value = seconds;
        if (const auto read = read_seconds(parser, parser.line.timeout); !read) return read.error();
    }
    const bool as_rsh = name.ends_with("mpirun_rsh") || name.ends_with("mpirun_rsh.hawser");
    do {
        if (const auto read = read_segment(parser, as_rsh); !read) return read.error();
    } while (parser.line.reply.empty() && parser.next_value());
    CommandLine& line = parser.line;
    translate_parameters(line);
    std::string ignored;
    for (const std::string& each : line.ignored) ignored += (ignored.empty() ? "" : ", ") + each;
    if (!ignored.empty()) line.remarks.push_back("ignoring what only tunes another MPI: " + ignored);
    return std::move(line);
}

}  // namespace hawser::launcher
