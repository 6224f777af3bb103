#include "cli/command.hpp"

#include <fmt/format.h>
#include <getopt.h>

#include <algorithm>

#include "base/text.hpp"

namespace hawser::cli {
namespace {

constexpr Option help_option{"-h, --help", "", "Print this"};
constexpr Option version_option{"-V, --version", "", "Print the version"};

std::string_view without_dashes(std::string_view name) { return name.substr(name.starts_with("--") ? 2 : 1); }

// A row for getopt_long_only, which lets a name of any length have one dash or two.
struct Spelling {
    std::string name;
    const Option* option;
};

std::vector<Spelling> spellings_of(const Command& command) {
    std::vector<Spelling> spellings{{"h", &help_option}, {"help", &help_option}};
    for (const Option& option : command.options)
        for (const std::string_view name : split(option.names, ','))
            spellings.push_back({std::string(without_dashes(name)), &option});
    return spellings;
}

Error unknown_option(const Command& command, std::string_view typed) {
    std::vector<std::string_view> long_names{"--help"};
    for (const Option& option : command.options)
        for (const std::string_view name : split(option.names, ','))
            if (without_dashes(name).size() > 2 && !option.help.empty()) long_names.push_back(name);
    const std::string help = fmt::format("see hawser {} --help", command.name);
    return usage_error(fmt::format("unknown option '{}'; {}", typed, suggestion(typed, long_names, help)));
}

// packaging/manual/usage.py reads this layout, which mpirun's --help has too.
std::string entry(std::string_view names, std::string_view value, std::string_view help) {
    return fmt::format("  {}\n      {}\n", trimmed(fmt::format("{} {}", names, value)), help);
}

std::string entry(const Option& option) { return entry(option.names, option.value, option.help); }

}  // namespace

std::optional<std::string> Arguments::value(std::string_view name) const {
    std::vector<std::string> all = values(name);
    if (all.empty()) return std::nullopt;
    return std::move(all.back());
}

std::vector<std::string> Arguments::values(std::string_view name) const {
    std::vector<std::string> all;
    for (const auto& [option, text] : options)
        if (std::ranges::count(split(option->names, ','), name) != 0) all.push_back(text);
    return all;
}

Result<std::int64_t> Arguments::number(std::string_view name, std::int64_t otherwise, std::int64_t least,
                                       std::int64_t most) const {
    const auto text = value(name);
    if (!text) return otherwise;
    const auto parsed = parse_integer(*text);
    if (parsed && *parsed >= least && *parsed <= most) return *parsed;
    return usage_error(fmt::format("{} needs a number from {} to {}, not '{}'", name, least, most, *text));
}

Result<Arguments> parse_arguments(const Command& command, std::span<char* const> words) {
    const std::vector<Spelling> spellings = spellings_of(command);
    std::vector<option> table(spellings.size() + 1);  // A row of zeroes ends it.
    for (std::size_t row = 0; const auto& [name, each] : spellings)
        table[row++] = {name.c_str(), each->value.empty() ? no_argument : required_argument, nullptr, 0};

    Arguments arguments;
    constexpr int operand = 1;
    const char* const mode = command.forwards ? "+:" : "-:";  // Either way, the words keep their order.
    const int count = static_cast<int>(words.size());
    for (int at = optind, code = 0;
         (code = getopt_long_only(count, words.data(), mode, table.data(), nullptr)) != -1; at = optind) {
        if (code == operand) {
            arguments.operands.emplace_back(optarg);
            continue;
        }
        // An abbreviation is refused, since a later option could make it ambiguous.
        const std::string_view word = words[at];
        const std::string_view typed = word.substr(0, word.find('='));
        const auto found = std::ranges::find(spellings, without_dashes(typed), &Spelling::name);
        if (found == spellings.end() && command.forwards_options) {
            optind = at;
            break;
        }
        if (found == spellings.end()) return unknown_option(command, typed);
        if (code == ':') return usage_error(fmt::format("{} needs {}", typed, found->option->value));
        if (code == '?') return usage_error(fmt::format("{} takes no value", typed));
        arguments.options.emplace_back(found->option, optarg ? optarg : "");
    }
    arguments.operands.insert(arguments.operands.end(), words.begin() + optind, words.end());
    if (!command.forwards && arguments.operands.size() > command.most_operands && !arguments.has("--help"))
        return usage_error(fmt::format("unexpected argument '{}'; see hawser {} --help",
                                       arguments.operands[command.most_operands], command.name));
    return arguments;
}

std::string describe_command(const Command& command) {
    const std::string usage = fmt::format("hawser {} [OPTION...] {}", command.name, command.operands);
    std::string text = fmt::format("Usage: {}\n\n{}.\n", trimmed(usage), command.summary);
    if (!command.details.empty()) text += fmt::format("{}\n", trimmed(command.details));
    text += "\nOptions:\n";
    for (const Option& option : command.options)
        if (!option.help.empty()) text += entry(option);
    return text + entry(help_option);
}

std::string describe_program(std::span<const Command* const> commands) {
    std::string text =
        "Usage: hawser COMMAND [OPTION...] [ARGUMENT...]\n\n"
        "The tools of Hawser, an MPI library. `hawser COMMAND --help` describes one.\n\nCommands:\n";
    for (const Command* command : commands) text += entry(command->name, "", command->summary);
    return text + "\nOptions:\n" + entry(help_option) + entry(version_option);
}

std::string suggestion(std::string_view typed, std::span<const std::string_view> known,
                       std::string_view otherwise) {
    const auto meant = nearest(typed, known);
    return meant ? fmt::format("did you mean '{}'?", *meant) : std::string(otherwise);
}

}  // namespace hawser::cli
