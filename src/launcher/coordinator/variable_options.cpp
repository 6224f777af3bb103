#include "launcher/coordinator/variable_options.hpp"

#include <cstdlib>

namespace hawser::launcher {
namespace {

Result<> read_extension(Parser& parser, bool in_front) {
    const std::string_view typed = parser.value;
    const std::size_t bracket = typed.find('[');
    if (bracket == 0 || bracket == std::string_view::npos || !typed.ends_with(']') || !parser.next_value())
        return parser.expected("a name, a separator and a value, as in 'PATH[:]' /opt/bin");
    const std::string name(typed.substr(0, bracket));
    const std::string separator(typed.substr(bracket + 1, typed.size() - bracket - 2));
    const char* inherited = std::getenv(name.c_str());
    std::string before = inherited ? inherited : "";
    for (const Variables* variables : {&parser.line.variables, &parser.segment().variables})
        for (const auto& [each, value] : *variables)
            if (each == name) before = value;
    const std::string added(parser.value);
    const std::string after = before.empty() ? added
                              : in_front     ? added + separator + before
                                             : before + separator + added;
    return read_as(parser, "-x", name + "=" + after);
}

}  // namespace

Result<> read_variable(Parser& parser, Variables& variables) {
    const std::string_view first = parser.value;
    const std::size_t equals = first.find('=');
    if (first.empty() || equals == 0 || (equals == std::string_view::npos && !parser.next_value()))
        return parser.expected("a variable's name and its value");
    variables.emplace_back(first.substr(0, equals),
                           equals == std::string_view::npos ? parser.value : first.substr(equals + 1));
    return {};
}

// The first program's holds for them all, and a later program's for itself.
Result<> read_export(Parser& parser) {
    const bool for_job = parser.line.segments.size() == 1;
    if (parser.value.empty() || parser.value.find('=') != std::string_view::npos)
        return read_variable(parser, for_job ? parser.line.variables : parser.segment().variables);
    const std::string name(parser.value);
    if (const char* value = std::getenv(name.c_str()); value && !for_job)
        parser.segment().variables.emplace_back(name, value);
    else
        parser.line.exported.push_back(name);
    return {};
}

Result<> read_unset(Parser& parser) {
    if (parser.value.empty()) return parser.expected("a variable's name");
    (parser.line.segments.size() == 1 ? parser.line.unset : parser.segment().unset)
        .emplace_back(parser.value);
    return {};
}

Result<> read_prepended(Parser& parser) { return read_extension(parser, true); }
Result<> read_appended(Parser& parser) { return read_extension(parser, false); }

}  // namespace hawser::launcher
