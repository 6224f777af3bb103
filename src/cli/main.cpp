// `hawser COMMAND ...`
#include <fmt/format.h>

#include <cstdio>
#include <string_view>
#include <vector>

#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"

namespace hawser::cli {
namespace {

constexpr int usage_status = 2;

Result<const Command*> find_command(std::string_view typed) {
    std::vector<std::string_view> known{"--help", "--version"};
    for (const Command* command : commands) {
        if (command->name == typed) return command;
        known.push_back(command->name);
    }
    return usage_error(fmt::format("unknown {} '{}'; {}", typed.starts_with('-') ? "option" : "command",
                                   typed, suggestion(typed, known, "see hawser --help")));
}

Result<int> reply(std::string_view text) {
    print(text);
    return 0;
}

Result<int> dispatch(std::span<char* const> typed) {
    const std::vector<std::string_view> words(typed.begin(), typed.end());
    if (words.empty()) {
        std::fputs(describe_program(commands).c_str(), stderr);
        return usage_status;
    }
    if (words[0] == "-V" || words[0] == "--version") return reply("hawser (Hawser) " HAWSER_VERSION "\n");
    const bool wants_help = words[0] == "-h" || words[0] == "--help" || words[0] == "help";
    if (wants_help && words.size() == 1) return reply(describe_program(commands));
    const auto command = find_command(words[wants_help ? 1 : 0]);
    if (!command) return command.error();
    if (wants_help) return reply(describe_command(**command));
    const auto arguments = parse_arguments(**command, typed);
    if (!arguments) return arguments.error();
    if (arguments->has("--help")) return reply(describe_command(**command));
    return (*command)->run(*arguments);
}

}  // namespace
}  // namespace hawser::cli

int main(int count, char** words) {
    using namespace hawser;
    Result<int> status = cli::dispatch(std::span(words + (count > 0), words + count));
    if (status && (std::fflush(stdout) != 0 || std::ferror(stdout)))
        status = system_error("cannot write the output");
    if (status) return *status;
    std::fputs(fmt::format("hawser: {}\n", printable(status.error().message)).c_str(), stderr);
    return status.error().fault == Fault::invalid ? cli::usage_status : 1;
}
