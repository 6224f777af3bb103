#include "launcher/coordinator/habits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "base/settings.hpp"
#include "base/text.hpp"

namespace hawser::launcher {
namespace {

constexpr std::string_view variable_prefix = "OMPI_MCA_";
constexpr std::array<std::string_view, 3> tuning_prefixes{"MV2_", "I_MPI_", "MPIR_CVAR_"};
constexpr std::int64_t last_port = 65535;

struct Parameter {
    std::string value;
    bool typed;
};

class Translator {
public:
    explicit Translator(CommandLine& line) : line_(line) {
        for (char** entry = environ; *entry; ++entry) {
            const std::string_view text = *entry;
            const std::size_t equals = text.find('=');
            if (equals != std::string_view::npos)
                add_variable(text.substr(0, equals), text.substr(equals + 1), false);
        }
        for (const auto& [name, value] : line.variables) {
            add_variable(name, value, true);
            for (const std::string_view prefix : tuning_prefixes)
                if (name.starts_with(prefix)) line.ignored.push_back(name);
        }
        for (const auto& [name, value] : line.parameters) parameters_[name] = {value, true};
    }

    void run() {
        if (const auto list = take("btl")) set("transports", transports_for(list->value), *list);
        if (const auto list = take("btl_tcp_if_include"))
            set("interfaces", list->value, *list);
        else if (const auto left_out = take("btl_tcp_if_exclude"))
            set("interfaces", "^" + left_out->value, *left_out);
        if (const auto first = take("btl_tcp_port_min_v4")) {
            const auto count = take("btl_tcp_port_range_v4");
            const auto start =
                std::clamp<std::int64_t>(parse_integer(first->value).value_or(0), 0, last_port);
            const auto length = std::clamp<std::int64_t>(
                parse_integer(count ? count->value : "").value_or(last_port), 0, last_port);
            set("ports", fmt::format("{}-{}", first->value, std::min(last_port, start + length - 1)), *first);
        }
        for (const char* name : {"plm_rsh_agent", "plm_ssh_agent", "orte_rsh_agent"})
            if (const auto agent = take(name); agent && line_.reach.launch_agent.empty())
                line_.reach.launch_agent = launch_agent_from(agent->value.substr(0, agent->value.find(" :")));
        take("rmaps_base_oversubscribe");  // It asks for what Hawser always allows.
        for (const auto& [name, parameter] : parameters_)
            line_.ignored.push_back(fmt::format("{}{}", parameter.typed ? "--mca " : variable_prefix, name));
    }

private:
    void add_variable(std::string_view name, std::string_view value, bool typed) {
        if (name.starts_with(variable_prefix))
            parameters_[std::string(name.substr(variable_prefix.size()))] = {std::string(value), typed};
    }

    std::optional<Parameter> take(const std::string& name) {
        auto entry = parameters_.extract(name);
        if (!entry) return std::nullopt;
        return std::move(entry.mapped());
    }

    void set(std::string_view setting, const std::string& value, const Parameter& source) {
        const std::string variable = setting_variable(setting);
        if (source.typed || !std::getenv(variable.c_str()))
            line_.variables.emplace(line_.variables.begin(), variable, value);
    }

    std::string transports_for(const std::string& value) {
        const bool excluding = value.starts_with('^');
        const std::string list = lower_case(value.substr(excluding ? 1 : 0));
        std::set<std::string_view> ours;
        std::string absent;
        for (const std::string_view name : split(list, ',')) {
            if (name == "sm" || name == "vader" || name == "shm")
                ours.insert("shm");
            else if (name == "tcp" || (name == "self" && !excluding))
                ours.insert(name);
            else if (!excluding)
                absent += fmt::format("{}{}", absent.empty() ? "" : ",", name);
        }
        if (!absent.empty()) {
            line_.remarks.push_back(fmt::format(
                "btl {} is not a transport of this build; the job uses shared memory and TCP", absent));
            return "";
        }
        std::string setting;
        for (const std::string_view name : ours)
            setting += fmt::format("{}{}", !setting.empty() ? "," : excluding ? "^" : "", name);
        return setting;
    }

    CommandLine& line_;
    std::map<std::string, Parameter> parameters_;
};

}  // namespace

void translate_parameters(CommandLine& line) { Translator(line).run(); }

}  // namespace hawser::launcher
