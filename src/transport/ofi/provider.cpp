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
constexpr std::array<std::string_view, 5> socket_providers{"tcp", "net", "sockets", "udp", "shm"};

std::size_t preference(const fi_info& description) {
    return std::ranges::find(native_providers, description.fabric_attr->prov_name) - native_providers.begin();
}

std::optional<Address> address_of(const fi_info& description) {
    const auto format = description.addr_format;
    if (format != FI_SOCKADDR && format != FI_SOCKADDR_IN && format != FI_SOCKADDR_IN6) return std::nullopt;
    return Address::of(static_cast<const sockaddr*>(description.src_addr));
}

// No order is asked for, since completions may come in any and segments are numbered for that.
Description hints_for(const Library& library, const Preferences& preferences, std::uint64_t extras) {
    const std::string& provider = preferences.provider;
    Description hints(library.copy_info(nullptr), library.free_info);
    if (!hints) throw std::bad_alloc();
    // Asked to reach this host too, EFA's provider starts a shared-memory one, and then has no descriptor.
    // Asked to reach others, the tcp provider leaves out loopback.
    const bool local = !preferences.given.beside_shared_memory;
    hints->caps = FI_MSG | extras | (local ? FI_LOCAL_COMM : 0) |
                  (local && preferences.given.one_host ? 0 : FI_REMOTE_COMM);
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    fi_domain_attr& domain = *hints->domain_attr;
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

// Of the best provider's adapters. Each rank takes just enough for the host to use them all, since an adapter
// has room for only so many endpoints.
std::vector<const fi_info*> share_of(const std::vector<const fi_info*>& ranked, const Circumstances& given) {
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
    const auto nearest = static_cast<int>(by_distance.count(by_distance.begin()->first));
    const int count = (static_cast<int>(adapters.size()) + given.host_size - 1) / given.host_size;
    std::ranges::transform(by_distance, adapters.begin(), [](const auto& each) { return each.second; });
    std::rotate(adapters.begin(), adapters.begin() + given.host_rank * count % nearest,
                adapters.begin() + nearest);
    adapters.resize(count);
    return adapters;
}

}  // namespace

bool is_native(const fi_info& description) { return preference(description) < native_providers.size(); }

bool stands_on_sockets(const fi_info& description) {
    const std::string_view layers = description.fabric_attr->prov_name;
    return std::ranges::count(socket_providers, layers.substr(0, layers.find(';'))) != 0;
}

bool has_multi_receive(const fi_info& description) {
    return (description.caps & FI_MULTI_RECV) != 0 && is_native(description);
}

Result<std::vector<Description>> choose_adapters(const Library& library, const Selection& selection,
                                                 const Preferences& preferences) {
    const std::string wanted =
        preferences.provider.empty() ? "provider" : fmt::format("provider '{}'", preferences.provider);
    Description all(nullptr, library.free_info);
    std::vector<const fi_info*> ranked;
    for (const std::uint64_t extras : {FI_RMA | FI_MULTI_RECV, FI_RMA, 0ULL}) {
        fi_info* first = nullptr;
        if (!ranked.empty() || library.get_info(api_version, nullptr, nullptr, 0,
                                                hints_for(library, preferences, extras).get(), &first) != 0)
            continue;
        all.reset(first);
        for (const fi_info* each = first; each; each = each->next)
            if (admitted(*each, selection) && (is_native(*each) || !preferences.only_native))
                ranked.push_back(each);
    }
    if (!all)
        return Error{Fault::system, fmt::format("libfabric has no {} with reliable datagrams here "
                                                "(see `fi_info -t FI_EP_RDM`)",
                                                wanted)};
    if (ranked.empty())
        return Error{Fault::system,
                     fmt::format("setting interfaces leaves libfabric's {} no device", wanted) +
                         setting_origin("interfaces")};
    // Least first. The verbs provider also lists InfiniBand addresses, which it cannot open on RoCE.
    const auto merit = [&](const fi_info* each) {
        const auto address = address_of(*each);
        return std::tuple(preference(*each), !address,
                          address && address->is_loopback() != preferences.given.one_host,
                          address && address->is_link_local(), address && !address->is_ipv4());
    };
    std::ranges::stable_sort(ranked, {}, merit);

    std::vector<Description> chosen;
    for (const fi_info* each :
         is_native(*ranked.front()) ? share_of(ranked, preferences.given) : std::vector{ranked.front()})
        if (!chosen.emplace_back(library.copy_info(each), library.free_info)) throw std::bad_alloc();
    return chosen;
}

}  // namespace hawser::transport::ofi
