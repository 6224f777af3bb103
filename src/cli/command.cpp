#include "cli/command.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace hawser::cli {
namespace {

constexpr Option help_option{"-h, --help", "", "Print this"};
constexpr Option version_option{"-V, --version", "", "Print the version"};

std::string_view without_dashes(std::string_view name) { return name.substr(name.starts_with("--") ? 2 : 1); }

bool is_named(const Option& option, std::string_view typed) {
    const auto names = split(option.names, ',');
    return std::any_of(names.begin(), names.end(),
                       [&](std::string_view name) { return without_dashes(name) == without_dashes(typed); });
}

const Option* find_option(const Command& command, std::string_view typed) {
    for (const Option& option : command.options)
        if (is_named(option, typed)) return &option;
    return is_named(help_option, typed) ? &help_option : nullptr;
}

Error unknown_option(const Command& command, std::string_view typed) {
    std::vector<std::string_view> long_names{"--help"};
    for (const Option& option : command.options)
        for (const std::string_view name : split(option.names, ','))
            if (without_dashes(name).size() > 2 && !option.help.empty()) long_names.push_back(name);
    const std::string help = fmt::format("see hawser {} --help", command.name);
    return usage_error(fmt::format("unknown option '{}'; {}", typed, suggestion(typed, long_names, help)));
}

// The same layout as mpirun's.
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
        if (is_named(*option, name)) all.push_back(text);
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

Result<Arguments> parse_arguments(const Command& command, std::span<const std::string_view> words) {
    Arguments arguments;
    auto next = words.begin();
    for (; next != words.end(); ++next) {
        if (*next == "--") {
            ++next;
            break;
        }
        const std::size_t equals = next->find('=');
        const std::string_view typed = next->substr(0, equals);
        const bool dashed = typed.size() > 1 && typed.starts_with('-');
        const Option* option = dashed ? find_option(command, typed) : nullptr;
        if (!option && command.forwards) break;
        if (!dashed) {
            arguments.operands.emplace_back(*next);
        } else if (!option) {
            return unknown_option(command, typed);
        } else if (option->value.empty()) {
            if (equals != std::string_view::npos) return usage_error(fmt::format("{} takes no value", typed));
            arguments.options.emplace_back(option, "");
        } else if (equals != std::string_view::npos) {
            arguments.options.emplace_back(option, next->substr(equals + 1));
        } else if (++next != words.end()) {
            arguments.options.emplace_back(option, *next);
        } else {
            return usage_error(fmt::format("{} needs {}", typed, option->value));
        }
    }
    arguments.operands.insert(arguments.operands.end(), next, words.end());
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
