#include "launcher/coordinator/mca_parameters.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "base/text.hpp"
#include "base/text_file.hpp"
#include "job/variables.hpp"
#include "launcher/environment.hpp"

namespace hawser::launcher {
namespace {

constexpr std::array<std::string_view, 2> mca_prefixes{"OMPI_MCA_", "PRTE_MCA_"};
constexpr std::size_t largest_parameter_file = 1 << 20;

// Blanks part the words, except within quotes.
std::vector<std::string> unquoted_words(std::string_view line) {
    std::vector<std::string> words;
    char quote = 0;
    bool in_word = false;
    for (const char letter : line) {
        if (quote == 0 && (letter == ' ' || letter == '\t')) {
            in_word = false;
            continue;
        }
        if (!std::exchange(in_word, true)) words.emplace_back();
        if (quote == 0 && (letter == '"' || letter == '\''))
            quote = letter;
        else if (quote != 0 && letter == quote)
            quote = 0;
        else
            words.back() += letter;
    }
    return words;
}

}  // namespace

bool is_nested_launch() {
    return !job::variable(job::socket_variable).empty() || !job::variable("OMPI_COMM_WORLD_SIZE").empty();
}

Result<McaParameters> McaParameters::collect(const CommandLine& typed) {
    McaParameters all;
    const std::vector<std::string> environment = own_environment();
    for (const std::string_view entry : environment)
        if (const std::size_t equals = entry.find('='); equals != std::string_view::npos)
            all.add_variable(entry.substr(0, equals), entry.substr(equals + 1), false);
    for (const auto& [name, value] : typed.variables) all.add_variable(name, value, true);

    std::vector<std::string> files = typed.parameter_files;
    for (const char* name : {"mca_base_envar_file_prefix", "mca_base_param_file_prefix"})
        if (const auto list = all.take(name); list && (list->typed || !is_nested_launch()))
            files.push_back(list->value);
    // Open MPI passes over those of this list that are absent.
    if (const auto usual = all.take("mca_base_param_files"))
        for (const std::string_view path : split(usual->value, ','))
            if (access(std::string(path).c_str(), F_OK) == 0) files.emplace_back(path);
    for (const std::string& list : files)
        for (const std::string_view path : split(list, ','))
            if (const auto added = all.add_file(std::string(path)); !added) return added.error();

    const auto delimiter = all.take("mca_base_env_list_delimiter");
    if (const auto list = all.take("mca_base_env_list"))
        for (const std::string_view each :
             split(list->value, delimiter && !delimiter->value.empty() ? delimiter->value.front() : ';'))
            all.exports_.emplace_back(each);
    return all;
}

void McaParameters::add_variable(std::string_view name, std::string_view value, bool typed) {
    for (const std::string_view prefix : mca_prefixes) {
        if (!name.starts_with(prefix)) continue;
        const std::string own(name.substr(prefix.size()));
        by_name_[own] = {std::string(value), typed ? "--mca " + own : std::string(name), typed};
    }
}

Result<> McaParameters::add_file(const std::string& path) {
    // This set comes with Open MPI, so users name it without having the file.
    if (path == "ft-mpi" && access(path.c_str(), F_OK) != 0) {
        add_line("mpi_ft_enable = true", path);
        return {};
    }
    const auto text = read_text_file("parameter file", path, largest_parameter_file);
    if (!text) return text.error();
    for (const auto& [number, line] : meaningful_lines(*text))
        if (!add_line(line, path))
            return Error{Fault::invalid, fmt::format("parameter file {}, line {}: a line is NAME = VALUE, "
                                                     "or has --mca NAME VALUE and -x NAME[=VALUE]",
                                                     path, number)};
    return {};
}

bool McaParameters::add_line(std::string_view line, const std::string& path) {
    const auto add = [&](std::string_view name, const std::string& value) {
        const McaParameter parameter{value, fmt::format("{} in {}", name, path), false};
        by_name_.try_emplace(std::string(name), parameter);
    };
    if (!line.starts_with('-')) {
        const std::size_t equals = line.find('=');
        if (equals == std::string_view::npos || equals == 0) return false;
        add(trimmed(line.substr(0, equals)), joined(unquoted_words(line.substr(equals + 1)), " "));
        return true;
    }
    const std::vector<std::string> words = unquoted_words(line);
    for (std::size_t i = 0; i < words.size(); i += 2) {
        if ((words[i] == "-x" || words[i] == "--x") && i + 1 < words.size()) {
            exports_.push_back(words[i + 1]);
        } else if (words[i].starts_with('-') && words[i].ends_with("mca") && i + 2 < words.size()) {
            add(words[i + 1], words[i + 2]);
            ++i;
        } else {
            return false;
        }
    }
    return true;
}

const McaParameter* McaParameters::find(const std::string& name) const {
    const auto entry = by_name_.find(name);
    return entry == by_name_.end() ? nullptr : &entry->second;
}

std::optional<McaParameter> McaParameters::take(const std::string& name) {
    auto entry = by_name_.extract(name);
    if (!entry) return std::nullopt;
    return std::move(entry.mapped());
}

std::vector<std::string> McaParameters::left_over() const {
    std::vector<std::string> labels;
    // Open MPI's mpirun sets dozens for its own ranks.
    const bool nested = is_nested_launch();
    for (const auto& [name, parameter] : by_name_)
        if (parameter.typed || !nested) labels.push_back(parameter.label);
    return labels;
}

}  // namespace hawser::launcher
