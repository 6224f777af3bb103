#include "transport/tcp/interfaces.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
// After <net/if.h>, whose names the kernel's headers then leave alone.
#include <linux/if.h>
#include <linux/rtnetlink.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/kernel_files.hpp"
#include "base/settings_sources.hpp"
#include "base/text.hpp"
#include "job/locality.hpp"
#include "transport/selection.hpp"

namespace hawser::transport::tcp {
namespace {

bool is_up(unsigned flags) { return (flags & IFF_UP) != 0 && (flags & IFF_LOWER_UP) != 0; }

int prefix_bits(const sockaddr* netmask) {
    const auto mask = Address::of(netmask);
    if (!mask) return 128;
    int bits = netmask->sa_family == AF_INET ? 80 : 0;  // Mapping has set the next 16.
    for (const std::uint8_t byte : mask->bytes) bits += std::popcount(byte);
    return bits;
}

int claimed_megabits(const std::string& name) {
    const std::string text = read_kernel_file(fmt::format("/sys/class/net/{}/speed", name));
    return static_cast<int>(std::clamp<std::int64_t>(parse_integer(trimmed(text)).value_or(0), 0, 1 << 30));
}

}  // namespace

bool Interface::has(const Address& address) const {
    return std::ranges::any_of(addresses, [&](auto& own) { return own.address == address; });
}

bool Interface::neighbours(const Address& address) const {
    return !address.is_link_local() &&
           std::ranges::any_of(addresses, [&](auto& own) { return own.contains(address); });
}

bool Interface::take_addresses(const std::vector<Subnet>& fresh) {
    std::vector<Subnet> merged = fresh;
    std::copy_if(addresses.begin(), addresses.end(), std::back_inserter(merged), [&](const Subnet& old) {
        return std::ranges::none_of(fresh,
                                    [&](const Subnet& each) { return each.address.same_kind(old.address); });
    });
    const bool same = std::is_permutation(merged.begin(), merged.end(), addresses.begin(), addresses.end());
    if (!same) addresses = std::move(merged);
    return !same;
}

std::string mtu_of(const Interface& interface) {
    const std::string text = read_kernel_file(fmt::format("/sys/class/net/{}/mtu", interface.name));
    return text.empty() ? "unknown" : std::string(trimmed(text));
}

Result<std::vector<Interface>> find_interfaces(std::string_view setting) {
    const auto selection = Selection::parse(setting);
    if (!selection) return selection.error();
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) return system_error("cannot list the network interfaces");
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);

    std::vector<Interface> found;
    std::string passed_over;
    for (const ifaddrs* entry = first; entry; entry = entry->ifa_next) {
        const auto address = Address::of(entry->ifa_addr);
        if (!address) continue;
        const std::string name(entry->ifa_name, std::strcspn(entry->ifa_name, ":"));  // eth0:1 is eth0.
        if (!selection->admits({name}, address)) {
            passed_over += fmt::format("{}{} {}", passed_over.empty() ? "" : ", ", name, address->text());
            continue;
        }
        auto known = std::ranges::find_if(found, [&](auto& each) { return each.name == name; });
        if (known == found.end())
            known = found.insert(known, {name,
                                         if_nametoindex(name.c_str()),
                                         (entry->ifa_flags & IFF_LOOPBACK) != 0,
                                         is_up(entry->ifa_flags),
                                         claimed_megabits(name),
                                         job::distance_to_device(fmt::format("class/net/{}/device", name)),
                                         {}});
        known->addresses.push_back({*address, prefix_bits(entry->ifa_netmask)});
    }
    if (found.empty() && passed_over.empty())
        return Error{Fault::system, "this host has no network interface with an address"};
    if (found.empty())
        return Error{Fault::invalid, fmt::format("setting interfaces is '{}', which leaves none of this "
                                                 "host's ({})",
                                                 setting, passed_over) +
                                         setting_origin("interfaces")};
    std::sort(found.begin(), found.end(), [](const Interface& left, const Interface& right) {
        return std::tie(right.loopback, right.megabits, left.distance, left.name) <
               std::tie(left.loopback, left.megabits, right.distance, right.name);
    });
    return found;
}

Descriptor watch_interfaces() {
    Descriptor watch(socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE));
    const sockaddr_nl groups{.nl_family = AF_NETLINK,
                             .nl_pad = 0,
                             .nl_pid = 0,
                             .nl_groups = RTMGRP_LINK | RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
    if (bind(watch.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) != 0) return {};
    return watch;
}

std::vector<InterfaceChange> read_changes(int watch) {
    std::vector<InterfaceChange> changes;
    // Each notification is a datagram of its own, and what follows these two parts is dropped.
    struct {
        nlmsghdr header;
        ifinfomsg link;
    } news{};
    for (;;) {
        const ssize_t bytes = recv(watch, &news, sizeof news, 0);
        if (bytes < 0 && errno == ENOBUFS) continue;
        if (bytes < 0) return changes;
        const auto type = news.header.nlmsg_type;
        // A bridge reports on its ports under a family of its own.
        if (bytes == sizeof news && news.link.ifi_family == AF_UNSPEC &&
            (type == RTM_NEWLINK || type == RTM_DELLINK))
            changes.push_back({static_cast<unsigned>(news.link.ifi_index),
                               type == RTM_NEWLINK && is_up(news.link.ifi_flags)});
    }
}

}  // namespace hawser::transport::tcp
