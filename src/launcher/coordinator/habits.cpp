#include "launcher/coordinator/habits.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "job/variables.hpp"
#include "transport/devices.hpp"

namespace hawser::launcher {
namespace {

constexpr std::string_view variable_prefix = "OMPI_MCA_";
constexpr std::array<std::string_view, 3> tuning_prefixes{"MV2_", "I_MPI_", "MPIR_CVAR_"};
constexpr std::int64_t last_port = 65535;

struct Parameter {
    std::string value;
    bool typed;
};

constexpr const char* fallback = "the job uses the transports that there are";

// Empty if Hawser has nothing like that btl.
std::string_view transport_for(std::string_view btl) {
    if (btl == "sm" || btl == "vader" || btl == "shm") return "shm";
    if (btl == "openib" || btl == "verbs") return "verbs";
    return btl == "self" || btl == "tcp" || btl == "ofi" ? btl : "";
}

bool settings_name_a_provider() {
    std::vector<Notice> given_elsewhere;
    const auto settings = Settings::from_environment(given_elsewhere);
    return settings && !settings->ofi_provider.empty();
}

// The value of the first of these variables that has one.
const char* first_set(std::initializer_list<const char*> names) {
    for (const char* name : names)
        if (const char* value = std::getenv(name); value && *value) return value;
    return nullptr;
}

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
        for (const char* name :
             {"mtl_ofi_provider_include", "btl_ofi_provider_include", "opal_common_ofi_provider_include"})
            if (const auto provider = take(name)) {
                set("ofi_provider", provider->value.substr(0, provider->value.find(',')), *provider);
                names_provider_ = true;
            }
        // Of two settings, the one made first prevails.
        const auto mtl = take("mtl");
        const bool excludes_mtl = mtl && mtl->value.starts_with('^');
        if (mtl && !excludes_mtl) choose_mtl(*mtl);
        if (const auto list = take("btl")) set("transports", transports_for(list->value), *list);
        if (excludes_mtl && mtl->value.find("ofi") != std::string::npos) set("transports", "^ofi", *mtl);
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
        take_launch_variables();
        take("rmaps_base_oversubscribe");  // It asks for what Hawser always allows.
        // Open MPI's mpirun sets dozens for its own ranks.
        const bool inherited = !job::variable("OMPI_COMM_WORLD_SIZE").empty();
        for (const auto& [name, parameter] : parameters_)
            if (parameter.typed || !inherited)
                line_.ignored.push_back(
                    fmt::format("{}{}", parameter.typed ? "--mca " : variable_prefix, name));
    }

private:
    // Ignoring these would put a job on other hosts or networks than the user means.
    void take_launch_variables() {
        if (const char* name = first_set({"I_MPI_HYDRA_IFACE", "HYDRA_IFACE"}))
            set("interfaces", name, {name, false});
        if (const char* agent = first_set({"I_MPI_HYDRA_BOOTSTRAP_EXEC", "HYDRA_LAUNCHER_EXEC"});
            agent && line_.reach.launch_agent.empty())
            line_.reach.launch_agent = launch_agent_from(agent);
        const auto default_file = take("orte_default_hostfile");
        // An mpirun that a rank runs stays on that rank's host.
        if (std::getenv(job::socket_variable)) return;
        const char* file = first_set({"I_MPI_HYDRA_HOST_FILE", "HYDRA_HOST_FILE"});
        if (line_.host_file.empty() && !line_.segments.empty() && line_.segments.front().hosts.empty())
            line_.host_file = default_file ? default_file->value : file ? file : "";
        if (const char* count = first_set({"I_MPI_PERHOST"}); count && line_.ranks_per_host == 0)
            line_.ranks_per_host = static_cast<int>(
                std::clamp<std::int64_t>(parse_integer(count).value_or(0), 0, job::most_ranks));
    }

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

    // A network that this host lacks gets a remark, and leaves the choice to each rank: its host may have it.
    std::string transports_for(const std::string& value) {
        const bool excluding = value.starts_with('^');
        const std::string list = lower_case(value.substr(excluding ? 1 : 0));
        std::set<std::string_view> ours;
        std::string remarks;
        for (const std::string_view name : split(list, ',')) {
            const std::string_view transport = transport_for(name);
            // Sites leave out openib and ofi so that other components drive the same devices.
            if (excluding && transport != "shm" && transport != "tcp") continue;
            if (const std::string why = obstacle(name, transport); !why.empty())
                remarks += fmt::format("btl {} {}; ", name, why);
            ours.insert(transport);
        }
        if (!remarks.empty()) {
            line_.remarks.push_back(remarks + fallback);
            return "";
        }
        std::string setting;
        for (const std::string_view name : ours)
            setting += fmt::format("{}{}", !setting.empty() ? "," : excluding ? "^" : "", name);
        return setting;
    }

    // Open MPI's other way to a fabric, which takes the place of every btl.
    void choose_mtl(const Parameter& parameter) {
        const std::string name = lower_case(parameter.value);
        const std::string_view transport = name == "ofi" || name == "psm2" ? "ofi" : "";
        if (const std::string why = obstacle(name, transport); !why.empty())
            return line_.remarks.push_back(fmt::format("mtl {} {}; {}", name, why, fallback));
        if (const auto pml = parameters_.find("pml"); pml != parameters_.end() && pml->second.value == "cm")
            parameters_.erase(pml);
        set("transports", "shm,ofi", parameter);
        if (name == "psm2" && !names_provider_) set("ofi_provider", name, parameter);
    }

    // Empty if there is none.
    std::string obstacle(std::string_view name, std::string_view transport) const {
        if (name == "gm" || name == "mx")
            return "was for Myrinet, whose successors are Omni-Path, Slingshot and EFA: transport `ofi` "
                   "drives "
                   "those, and `verbs` drives InfiniBand and RoCE";
        if (transport.empty()) return "is not a transport of this build";
        const bool lacking = transport == "verbs"
                                 ? !transport::has_rdma_device()
                                 : transport == "ofi" && !names_provider_ && !transport::has_ofi_device();
        return lacking ? fmt::format("is transport `{}`, for which this host has no device", transport) : "";
    }

    CommandLine& line_;
    std::map<std::string, Parameter> parameters_;
    bool names_provider_ = std::getenv("FI_PROVIDER") || settings_name_a_provider();
};

}  // namespace

void translate_parameters(CommandLine& line) { Translator(line).run(); }

}  // namespace hawser::launcher
