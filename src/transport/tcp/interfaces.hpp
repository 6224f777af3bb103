// This host's network interfaces, and news of their going down and coming back.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "transport/address.hpp"

namespace hawser::transport::tcp {

struct Interface {
    bool has(const Address& address) const;
    bool neighbours(const Address& address) const;  // Link-local addresses are nobody's neighbours.
    // Replaces the addresses of each kind (IPv4, IPv6, link-local) of which `fresh` has any, and keeps the
    // others, since an address that has gone usually comes back. True if that changed anything.
    bool take_addresses(const std::vector<Subnet>& fresh);

    std::string name;
    unsigned index = 0;
    bool loopback = false;
    bool up = false;
    int megabits = 0;  // What the driver claims, if anything.
    int distance = 0;  // From this process's cores.
    std::vector<Subnet> addresses;
};

// Those with an address that the `interfaces` setting lets through, fastest and then nearest first.
Result<std::vector<Interface>> find_interfaces(std::string_view setting);

// For messages.
std::string mtu_of(const Interface& interface);

struct InterfaceChange {
    unsigned index;
    bool up;
};

// A netlink socket that is readable when interfaces or their addresses change. Where that is refused, a dead
// interface is found as a black hole would be.
Descriptor watch_interfaces();
// The news of links going down or up, and none of addresses. The kernel may have had to drop some.
std::vector<InterfaceChange> read_changes(int watch);

}  // namespace hawser::transport::tcp
