#include "base/settings_sources.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>

#include "base/prefix.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace hawser {
namespace {

constexpr int most_lines_named = 5;
constexpr std::size_t longest_complaint = 200;

// People also spell a name as the variable or the flag is spelt.
std::string plain_name(std::string_view typed) {
    constexpr std::string_view prefix = "hawser_";
    std::string name = lower_case(trimmed(typed));
    std::replace(name.begin(), name.end(), '-', '_');
    return name.starts_with(prefix) ? name.substr(prefix.size()) : name;
}

std::string plain_value(std::string_view typed) {
    typed = trimmed(typed);
    if (typed.size() >= 2 && typed.front() == typed.back() && (typed[0] == '"' || typed[0] == '\''))
        typed = trimmed(typed.substr(1, typed.size() - 2));
    return std::string(typed);
}

Result<> read_line(const std::string& place, const TextLine& line, SettingSources& filed) {
    const std::size_t equals = line.text.find('=');
    if (equals == std::string_view::npos)
        return Error{Fault::invalid, fmt::format("'{}' is not `name = value`", line.text.substr(0, 60))};
    const std::string name = plain_name(line.text.substr(0, equals));
    std::string value = plain_value(line.text.substr(equals + 1));
    if (auto assigned = Settings().assign(name, value); !assigned) return assigned;
    if (std::any_of(value.begin(), value.end(), [](unsigned char byte) { return byte < ' ' || byte > '~'; }))
        return Error{Fault::invalid, fmt::format("'{}' has a character that is not plain ASCII", value)};
    // Interfaces are shown as they were typed, and matched in either case.
    filed[name] = {place, line.number, name == "interfaces" ? value : lower_case(value)};
    return {};
}

void read_file(const std::string& path, SettingSources& filed, std::vector<Notice>& notices) {
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || S_ISCHR(status.st_mode)) return;
    const auto complain = [&](const std::string& text) {
        notices.push_back({NoticeId::settings_file, printable(text)});
    };
    // To open a pipe would stop every job.
    if (!S_ISREG(status.st_mode)) return complain(fmt::format("{} is not a file. It was ignored.", path));
    const auto text = read_text_file("settings file", path, largest_settings_file);
    if (!text) return complain(text.error().message + ". It was ignored.");
    const std::string plain = with_plain_spaces(*text);
    int bad_lines = 0;
    for (const TextLine& line : meaningful_lines(plain)) {
        const Result<> read = read_line(printable(path), line, filed);
        if (read || ++bad_lines > most_lines_named) continue;
        const std::string problem = read.error().message.substr(0, longest_complaint);
        complain(fmt::format("{}, line {}: {}{} The line was ignored.", path, line.number, problem,
                             problem.ends_with('?') ? "" : "."));
    }
    if (bad_lines > most_lines_named)
        complain(fmt::format("{} has {} bad lines in all. They were ignored.", path, bad_lines));
}

}  // namespace

std::vector<std::string> settings_file_paths() {
    std::vector<std::string> paths;
    if (const auto prefix = own_prefix())
        paths.push_back((*prefix == "/usr" ? "" : *prefix) + "/etc/hawser.conf");
    // The XDG specification has a relative path ignored.
    if (const char* folder = secure_getenv("XDG_CONFIG_HOME"); folder && *folder == '/')
        paths.push_back(fmt::format("{}/hawser.conf", folder));
    else if (const char* home = secure_getenv("HOME"); home && *home)
        paths.push_back(fmt::format("{}/.config/hawser.conf", home));
    return paths;
}

SettingSources read_settings_files(std::vector<Notice>& notices) {
    SettingSources filed;
    for (const std::string& path : settings_file_paths()) read_file(path, filed, notices);
    return filed;
}

// Neither places nor values have tabs. No newline is used, since scripts read `env` by lines.
std::string pack_filed_settings(const SettingSources& filed) {
    std::string packed;
    for (const auto& [name, source] : filed)
        packed += fmt::format("{}\t{}\t{}={}\t", source.place, source.line, name, source.value);
    return packed;
}

SettingSources unpack_filed_settings(std::string_view packed) {
    SettingSources filed;
    const std::vector<std::string_view> fields = split(packed, '\t');
    for (std::size_t i = 0; i + 3 <= fields.size(); i += 3) {
        const std::size_t equals = fields[i + 2].find('=');
        filed[std::string(fields[i + 2].substr(0, equals))] = {
            std::string(fields[i]), static_cast<int>(parse_integer(fields[i + 1]).value_or(0)),
            std::string(fields[i + 2].substr(equals + 1))};
    }
    return filed;
}

std::string setting_origin(std::string_view name) {
    std::vector<Notice> already_given;
    SettingSources sources;
    const auto found = trace_settings(already_given, sources) ? sources.find(name) : sources.end();
    if (found == sources.end() || found->second.line == 0) return {};
    return fmt::format(" (from {}, line {})", found->second.place, found->second.line);
}

}  // namespace hawser
