#include "launcher/coordinator/command_line.hpp"

#include <unistd.h>

#include "base/text.hpp"
#include "launcher/coordinator/aliases.hpp"
#include "launcher/coordinator/mca_transports.hpp"
#include "launcher/coordinator/options.hpp"
#include "launcher/coordinator/placement_options.hpp"
#include "launcher/coordinator/variable_options.hpp"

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
    while (!parser.rest.empty() && parser.rest.front().starts_with('-')) {
        parser.next_value();
        if (parser.value == "--") break;
        if (auto read = read_option(parser, parser.value); !read || !parser.line.reply.empty()) return read;
        if (parser.rest.empty() && std::exchange(parser.file_is_due, false)) parser.rest = parser.file_views;
    }
    if (parser.file_is_due) return bad("only options may follow a file of programs");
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

// The first segment is there already.
Result<> read_segments(Parser& parser, std::span<const std::string_view> words, bool as_rsh) {
    for (parser.rest = words;; parser.line.segments.emplace_back()) {
        if (auto read = read_segment(parser, as_rsh); !read) return read;
        if (!parser.line.reply.empty() || !parser.next_value()) return {};
    }
}

// Hosts that are typed replace those of an alias, where another --host would add to them.
void keep_hosts_as_default(CommandLine& line) {
    line.placement.default_hosts = std::exchange(line.segments.front().hosts, {});
    if (!line.host_file.empty()) line.placement.default_host_file = std::exchange(line.host_file, {});
}

}  // namespace

std::vector<std::string> launch_agent_from(std::string_view text) {
    if (trimmed(text) == "ssh") return {};
    if (access(std::string(text).c_str(), X_OK) == 0) return {std::string(text)};
    const auto words = split(text, ' ');
    return {words.begin(), words.end()};
}

// The words are read twice: first to learn the MCA parameters among them, and then on top of what those and
// the variables stand for.
Result<CommandLine> parse_command_line(std::string_view name, const std::vector<std::string_view>& words) {
    const bool as_rsh = name.ends_with("mpirun_rsh") || name.ends_with("mpirun_rsh.hawser");
    Parser typed;
    if (const auto read = read_segments(typed, words, as_rsh); !read) return read.error();
    if (!typed.line.reply.empty()) return std::move(typed.line);
    auto parameters = McaParameters::collect(typed.line);
    if (!parameters) return parameters.error();

    Parser parser;
    CommandLine& line = parser.line;
    if (const auto read = read_aliases(parser, typed.line.variables, *parameters); !read) return read.error();
    keep_hosts_as_default(line);
    parser.file_words = std::move(typed.file_words);
    if (const auto read = read_segments(parser, words, as_rsh); !read) return read.error();
    if (line.launcher == "rsh" && line.reach.launch_agent.empty()) line.reach.launch_agent = {"rsh"};

    if (const auto settled = settle_placement(line); !settled) return settled.error();
    translate_transports(*parameters, line);
    for (std::string& label : parameters->left_over()) line.ignored.push_back(std::move(label));
    if (!line.ignored.empty())
        line.remarks.push_back("ignoring what only tunes another MPI: " + joined(line.ignored, ", "));
    return std::move(line);
}

}  // namespace hawser::launcher
