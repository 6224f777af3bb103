#include "launcher/coordinator/mca_transports.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "job/devices.hpp"

namespace hawser::launcher {
namespace {

constexpr std::int64_t last_port = 65535;

constexpr const char* fallback = "the job uses the transports that there are";

// Empty if Hawser has nothing like that btl.
std::string_view transport_for(std::string_view btl) {
    if (btl == "sm" || btl == "vader" || btl == "shm" || btl == "smcuda") return "shm";
    if (btl == "openib" || btl == "verbs") return "verbs";
    return btl == "self" || btl == "tcp" || btl == "ofi" ? btl : "";
}

bool settings_name_a_provider() {
    std::vector<Notice> given_elsewhere;
    const auto settings = Settings::from_environment(given_elsewhere);
    return settings && !settings->ofi_provider.empty();
}

class TransportTranslator {
public:
    TransportTranslator(McaParameters& parameters, CommandLine& line)
        : parameters_(parameters), line_(line) {}

    // Open MPI's pml decides which of the other parameters count: ob1 uses the btls, cm an mtl, and ucx
    // neither. Lines for UCX turn the btls off, and must not turn off Hawser's transports with them.
    void run() {
        const McaParameter* pml = parameters_.find("pml");
        const std::string layers = pml ? lower_case(pml->value) : "";
        const auto allows = [&](std::string_view layer) {
            return layers.empty() || layers.starts_with('^') != (layers.find(layer) != std::string::npos);
        };
        if (!allows("ob1") && !allows("cm")) return;
        take_provider();
        // Of two settings, the one made first prevails.
        const auto mtl = allows("cm") ? parameters_.take("mtl") : std::nullopt;
        const bool excludes_mtl = mtl && mtl->value.starts_with('^');
        const bool has_mtl = mtl && !excludes_mtl && choose_mtl(*mtl);
        const auto btls = parameters_.take("btl");
        const bool uses_btls = allows("ob1") && !has_mtl;
        const std::string transports = btls && uses_btls ? transports_for(btls->value) : "";
        if (btls && uses_btls) choose_btls(transports, *btls, allows("ucx"));
        if (excludes_mtl && mtl->value.find("ofi") != std::string::npos) set("transports", "^ofi", *mtl);
        if (uses_btls && admits(transports, "tcp")) take_tcp_parameters();
    }

private:
    static bool admits(std::string_view setting, std::string_view transport) {
        return setting.empty() || setting.starts_with('^') != (setting.find(transport) != std::string::npos);
    }

    void take_provider() {
        for (const char* name :
             {"mtl_ofi_provider_include", "btl_ofi_provider_include", "opal_common_ofi_provider_include"})
            if (const auto provider = parameters_.take(name)) {
                set("ofi_provider", provider->value.substr(0, provider->value.find(',')), *provider);
                names_provider_ = true;
            }
    }

    void take_tcp_parameters() {
        if (const auto list = parameters_.take("btl_tcp_if_include"))
            set("interfaces", list->value, *list);
        else if (const auto left_out = parameters_.take("btl_tcp_if_exclude"))
            set("interfaces", "^" + left_out->value, *left_out);
        if (const auto first = parameters_.take("btl_tcp_port_min_v4")) {
            const auto count = parameters_.take("btl_tcp_port_range_v4");
            const auto start =
                std::clamp<std::int64_t>(parse_integer(first->value).value_or(0), 0, last_port);
            const auto length = std::clamp<std::int64_t>(
                parse_integer(count ? count->value : "").value_or(last_port), 0, last_port);
            line_.ports_for_ranks = static_cast<int>(length);
            set("ports", fmt::format("{}-{}", first->value, std::min(last_port, start + length - 1)), *first);
        }
    }

    // Where the btls reach no peer, Open MPI picks UCX by itself, unless the pml forbids that.
    void choose_btls(const std::string& transports, const McaParameter& source, bool has_other_pml) {
        const bool has_network = admits(transports, "tcp") ||
                                 (admits(transports, "verbs") && obstacle("", "verbs").empty()) ||
                                 (admits(transports, "ofi") && obstacle("", "ofi").empty());
        if (has_network || !has_other_pml)
            set("transports", transports, source);
        else if (admits(transports, "shm"))
            set("transports", transports, source, line_.variables_on_one_host);
        else
            line_.ignored.push_back(source.label);
    }

    void set(std::string_view setting, const std::string& value, const McaParameter& source) {
        set(setting, value, source, line_.variables);
    }

    static void set(std::string_view setting, const std::string& value, const McaParameter& source,
                    Variables& variables) {
        const std::string variable = setting_variable(setting);
        if (source.typed || !std::getenv(variable.c_str()))
            variables.emplace(variables.begin(), variable, value);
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

    // Open MPI's other way to a fabric, which takes the place of every btl. False if there is no such fabric.
    bool choose_mtl(const McaParameter& parameter) {
        const std::string name = lower_case(parameter.value);
        const std::string_view transport = name == "ofi" || name == "psm2" ? "ofi" : "";
        if (const std::string why = obstacle(name, transport); !why.empty()) {
            line_.remarks.push_back(fmt::format("mtl {} {}; {}", name, why, fallback));
            return false;
        }
        parameters_.take("pml");
        set("transports", "shm,ofi", parameter);
        if (name == "psm2" && !names_provider_) set("ofi_provider", name, parameter);
        return true;
    }

    // Empty if there is none.
    std::string obstacle(std::string_view name, std::string_view transport) const {
        if (name == "gm" || name == "mx")
            return "was for Myrinet, whose successors are Omni-Path, Slingshot and EFA: transport `ofi` "
                   "drives "
                   "those, and `verbs` drives InfiniBand and RoCE";
        if (transport.empty()) return "is not a transport of this build";
        const bool lacking = transport == "verbs"
                                 ? !job::has_rdma_device()
                                 : transport == "ofi" && !names_provider_ && !job::has_ofi_device();
        return lacking ? fmt::format("is transport `{}`, for which this host has no device", transport) : "";
    }

    McaParameters& parameters_;
    CommandLine& line_;
    bool names_provider_ = std::getenv("FI_PROVIDER") || settings_name_a_provider();
};

}  // namespace

void translate_transports(McaParameters& parameters, CommandLine& line) {
    TransportTranslator(parameters, line).run();
}

}  // namespace hawser::launcher
