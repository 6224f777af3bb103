#include "transport/verbs/port.hpp"

#include <endian.h>
#include <fmt/format.h>
#include <net/if.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "base/settings_sources.hpp"
#include "job/locality.hpp"

namespace hawser::transport::verbs {
namespace {

constexpr std::size_t subnet_prefix_bytes = 8;
constexpr std::uint8_t hop_limit = 64;
constexpr int most_reads = 16;
constexpr std::uint16_t full_member = 0x8000;  // Alone, this bit is no key.
// DSCP 26 with ECN, which is what switches and adapters keep lossless unless a site chooses otherwise.
constexpr std::uint8_t usual_roce_class = 106;

Address address_of(const ibv_gid& gid) { return std::bit_cast<Address>(gid.raw); }

// Version 2 of RoCE crosses routers, and sites configure its IPv4 addresses before any other.
int merit(const ibv_gid_entry& entry) {
    const Address address = address_of(entry.gid);
    if (entry.gid_type == IBV_GID_TYPE_IB) return 1;
    const int reach = address.is_ipv4() ? 3 : address.is_link_local() ? 1 : 2;
    return 2 * reach + (entry.gid_type == IBV_GID_TYPE_ROCE_V2);
}

int lanes(std::uint8_t width_code) {
    constexpr std::array by_bit{1, 4, 8, 12, 2};
    const auto bit = static_cast<std::size_t>(std::countr_zero(width_code));
    return bit < by_bit.size() ? by_bit[bit] : 1;
}

}  // namespace

Result<PortPolicy> PortPolicy::of(const Settings& settings) {
    Result<> checked;
    const auto number = [&](const char* name, const std::string& text, long most) -> std::optional<long> {
        if (text.empty()) return std::nullopt;
        char* end = nullptr;
        const long value = std::strtol(text.c_str(), &end, text.starts_with("0x") ? 16 : 10);
        if (*end != 0 || value < 0 || value > most)
            checked =
                Error{Fault::invalid,
                      fmt::format("setting {} is '{}'; it must be a number from 0 to {}", name, text, most) +
                          setting_origin(name)};
        return value;
    };
    PortPolicy policy;
    if (const auto key = number("verbs_partition", settings.verbs_partition, UINT16_MAX))
        policy.partition = *key & ~full_member;
    policy.service_level = number("verbs_service_level", settings.verbs_service_level, 15).value_or(0);
    policy.traffic_class = number("verbs_traffic_class", settings.verbs_traffic_class, UINT8_MAX);
    if (!checked) return checked.error();
    return policy;
}

bool PortCard::resembles(const PortCard& other) const {
    if (gid_type != other.gid_type) return false;
    if (gid_type == IBV_GID_TYPE_IB)
        return std::memcmp(gid.bytes.data(), other.gid.bytes.data(), subnet_prefix_bytes) == 0;
    return gid.same_kind(other.gid);
}

std::string PortCard::text() const {
    return gid_type == IBV_GID_TYPE_IB ? fmt::format("LID {}", lid) : gid.text();
}

Port::Port(const Functions& functions, ibv_device* device, std::uint8_t number, const PortPolicy& policy)
    : functions_(&functions),
      context_(functions.open_device(device), functions.close_device),
      name_(device->name),
      policy_(policy),
      distance_(job::distance_to_device(fmt::format("class/infiniband/{}/device", name_))),
      number_(number) {}

std::vector<Port> Port::find(const Functions& functions, const Selection& selection,
                             const PortPolicy& policy) {
    int count = 0;
    const std::unique_ptr<ibv_device*, void (*)(ibv_device**)> devices(functions.get_device_list(&count),
                                                                       functions.free_device_list);
    std::vector<Port> found;
    for (int index = 0; devices && index < count; ++index) {
        ibv_device* device = devices.get()[index];
        if (device->transport_type != IBV_TRANSPORT_IB) continue;  // Which RoCE is too, and iWARP not.
        ibv_device_attr attributes{};
        for (std::uint8_t number = 1; number == 1 || number <= attributes.phys_port_cnt; ++number) {
            Port port(functions, device, number, policy);
            if (!port.context() || functions.query_device(port.context(), &attributes) != 0) break;
            if (!port.survey(selection, attributes.phys_port_cnt == 1)) continue;
            port.card_.reads = std::clamp(std::min(attributes.max_qp_rd_atom, attributes.max_qp_init_rd_atom),
                                          1, most_reads);
            found.push_back(std::move(port));
        }
    }
    std::sort(found.begin(), found.end(), [](const Port& left, const Port& right) {
        return std::tie(right.speed_, left.distance_, left.name_) <
               std::tie(left.speed_, right.distance_, right.name_);
    });
    return found;
}

bool Port::is_active(ibv_port_attr& attributes) const {
    return functions_->query_port(context(), number_,
                                  reinterpret_cast<_compat_ibv_port_attr*>(&attributes)) == 0 &&
           attributes.state == IBV_PORT_ACTIVE;
}

bool Port::survey(const Selection& selection, bool only_port) {
    ibv_port_attr attributes{};
    if (!is_active(attributes)) return false;
    const std::string full_name = fmt::format("{}:{}", name_, number_);
    int best = 0;
    for (int index = 0; index < attributes.gid_tbl_len; ++index) {
        const auto entry = gid_at(index);
        if (!entry || merit(*entry) <= best) continue;
        std::array<char, IF_NAMESIZE> interface {};
        if (entry->ndev_ifindex != 0) if_indextoname(entry->ndev_ifindex, interface.data());
        const Address address = address_of(entry->gid);
        if (!selection.admits({name_, full_name, interface.data()}, address)) {
            // A subnet that is left out takes the port's link-local address with it.
            if (address.is_ipv4() && card_.gid.is_link_local()) best = 0;
            continue;
        }
        best = merit(*entry);
        gid_index_ = index;
        card_ = {.gid = address,
                 .lid = attributes.lid,
                 .mtu = static_cast<std::uint8_t>(attributes.active_mtu),
                 .gid_type = static_cast<std::uint8_t>(entry->gid_type),
                 .needs_global_route = (attributes.flags & IBV_QPF_GRH_REQUIRED) != 0};
    }
    const auto partition = find_partition(attributes.pkey_tbl_len);
    if (!partition && policy_.partition) return false;
    partition_index_ = partition.value_or(0);
    speed_ = attributes.active_speed * lanes(attributes.active_width);
    if (!only_port) name_ = full_name;
    return best != 0;
}

// Two limited members of a partition cannot talk, and sites often make every host one of the default
// partition.
std::optional<std::uint16_t> Port::find_partition(std::uint16_t keys) const {
    for (std::uint16_t index = 0; index < keys; ++index) {
        __be16 key = 0;
        if (functions_->query_pkey(context(), number_, index, &key) != 0) continue;
        if (policy_.partition ? be16toh(key) == (*policy_.partition | full_member)
                              : be16toh(key) > full_member)
            return index;
    }
    return std::nullopt;
}

std::optional<ibv_gid_entry> Port::gid_at(int index) const {
    ibv_gid_entry entry{};
    if (functions_->query_gid(context(), number_, index, &entry, 0, sizeof entry) != 0) return std::nullopt;
    return entry;
}

bool Port::works() {
    ibv_port_attr attributes{};
    if (!is_active(attributes)) return false;
    if (std::exchange(card_.lid, attributes.lid) != attributes.lid) return false;
    // An interface that has been down may get its addresses back in other places of the table.
    for (int step = 0; step < attributes.gid_tbl_len; ++step) {
        const int index = (gid_index_ + step) % attributes.gid_tbl_len;
        const auto entry = gid_at(index);
        if (!entry || entry->gid_type != card_.gid_type || address_of(entry->gid) != card_.gid) continue;
        gid_index_ = index;
        return true;
    }
    return false;
}

ibv_ah_attr Port::path_to(const PortCard& far) const {
    ibv_ah_attr path{};
    path.port_num = number_;
    path.dlid = far.lid;
    path.sl = policy_.service_level;
    if (card_.gid_type == IBV_GID_TYPE_IB && far.lid != 0 && !card_.needs_global_route &&
        !far.needs_global_route)
        return path;
    path.is_global = 1;
    std::memcpy(path.grh.dgid.raw, far.gid.bytes.data(), far.gid.bytes.size());
    path.grh.sgid_index = static_cast<std::uint8_t>(gid_index_);
    path.grh.hop_limit = hop_limit;
    path.grh.traffic_class =
        policy_.traffic_class.value_or(card_.gid_type == IBV_GID_TYPE_ROCE_V2 ? usual_roce_class : 0);
    return path;
}

}  // namespace hawser::transport::verbs
