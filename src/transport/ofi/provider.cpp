#include "transport/ofi/provider.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <new>
#include <tuple>

#include "base/settings_sources.hpp"
#include "job/locality.hpp"

namespace hawser::transport::ofi {
namespace {

constexpr std::uint32_t api_version = FI_VERSION(1, 9);
constexpr std::array<std::string_view, 4> native_providers{"cxi", "efa", "opx", "psm2"};

std::size_t preference(const fi_info& description) {
    return std::ranges::find(native_providers, description.fabric_attr->prov_name) - native_providers.begin();
}

std::optional<Address> address_of(const fi_info& description) {
    const auto format = description.addr_format;
    if (format != FI_SOCKADDR && format != FI_SOCKADDR_IN && format != FI_SOCKADDR_IN6) return std::nullopt;
    return Address::of(static_cast<const sockaddr*>(description.src_addr));
}

// No order is asked for, since completions may come in any and segments are numbered for that.
Description hints_for(const Library& library, const std::string& provider) {
    Description hints(library.copy_info(nullptr), library.free_info);
    if (!hints) throw std::bad_alloc();
    hints->caps = FI_MSG | FI_LOCAL_COMM | FI_REMOTE_COMM;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    fi_domain_attr& domain = *hints->domain_attr;
    // The second to fourth restrict only remote access and unallocated memory, and we use neither.
    domain.mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    domain.threading = FI_THREAD_DOMAIN;
    domain.data_progress = FI_PROGRESS_MANUAL;
    domain.resource_mgmt = FI_RM_ENABLED;
    if (!provider.empty()) hints->fabric_attr->prov_name = strdup(provider.c_str());  // Freed with them.
    return hints;
}

bool admitted(const fi_info& description, const Selection& selection) {
    const std::string_view domain = description.domain_attr->name;
    // EFA's second fabric leaves it to its user to wait for receivers that are not ready.
    return std::string_view(description.fabric_attr->name) != "efa-direct" &&
           selection.admits({domain, domain.substr(0, domain.rfind("-rdm"))}, address_of(description));
}

int distance_to(const fi_info& description) {
    const fi_bus_attr* bus = description.nic ? description.nic->bus_attr : nullptr;
    if (!bus || bus->bus_type != FI_BUS_PCI) return 0;
    const fi_pci_attr& pci = bus->attr.pci;
    return job::distance_to_device(fmt::format("bus/pci/devices/{:04x}:{:02x}:{:02x}.{:x}", pci.domain_id,
                                               pci.bus_id, pci.device_id, pci.function_id));
}

// Among the nearest of the best provider's adapters.
const fi_info* take_turn(const std::vector<const fi_info*>& ranked, std::uint64_t turn) {
    std::vector<const fi_info*> adapters;
    for (const fi_info* each : ranked) {
        const auto same = [&](const fi_info* other) {
            return std::strcmp(other->domain_attr->name, each->domain_attr->name) == 0;
        };
        if (preference(*each) == preference(*ranked.front()) && std::ranges::none_of(adapters, same))
            adapters.push_back(each);
    }
    std::multimap<int, const fi_info*> by_distance;
    for (const fi_info* each : adapters) by_distance.emplace(distance_to(*each), each);
    const std::size_t nearest = by_distance.count(by_distance.begin()->first);
    return std::next(by_distance.begin(), static_cast<std::ptrdiff_t>(turn % nearest))->second;
}

}  // namespace

bool is_native(const fi_info& description) { return preference(description) < native_providers.size(); }

Result<Description> choose_provider(const Library& library, const Selection& selection,
                                    const Preferences& preferences) {
    const std::string wanted =
        preferences.provider.empty() ? "provider" : fmt::format("provider '{}'", preferences.provider);
    fi_info* first = nullptr;
    if (library.get_info(api_version, nullptr, nullptr, 0, hints_for(library, preferences.provider).get(),
                         &first) != 0)
        return Error{Fault::system, fmt::format("libfabric has no {} with reliable datagrams here "
                                                "(see `fi_info -t FI_EP_RDM`)",
                                                wanted)};
    const Description all(first, library.free_info);

    std::vector<const fi_info*> ranked;
    for (const fi_info* each = first; each; each = each->next)
        if (admitted(*each, selection) && (is_native(*each) || !preferences.only_native))
            ranked.push_back(each);
    if (ranked.empty())
        return Error{Fault::system,
                     fmt::format("setting interfaces leaves libfabric's {} no device", wanted) +
                         setting_origin("interfaces")};
    // Least first. The verbs provider also lists InfiniBand addresses, which it cannot open on RoCE.
    const auto merit = [&](const fi_info* each) {
        const auto address = address_of(*each);
        return std::tuple(preference(*each), !address,
                          address && address->is_loopback() != preferences.one_host,
                          address && address->is_link_local(), address && !address->is_ipv4());
    };
    std::ranges::stable_sort(ranked, {}, merit);

    const fi_info* best = is_native(*ranked.front()) ? take_turn(ranked, preferences.turn) : ranked.front();
    Description chosen(library.copy_info(best), library.free_info);
    if (!chosen) throw std::bad_alloc();
    return chosen;
}

}  // namespace hawser::transport::ofi
