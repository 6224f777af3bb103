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

    std::string name;
    unsigned index = 0;
    bool loopback = false;
    bool up = false;
    int megabits = 0;  // What the driver claims, if anything.
    std::vector<Subnet> addresses;
};

// Those with an address that the `interfaces` setting lets through, fastest first.
Result<std::vector<Interface>> find_interfaces(std::string_view setting);

struct InterfaceChange {
    unsigned index;
    bool up;
};

// A netlink socket. Where that is refused, a dead interface is found as a black hole would be.
Descriptor watch_interfaces();
// Nothing, if the kernel had to drop some of the news.
std::optional<std::vector<InterfaceChange>> read_changes(int watch);

}  // namespace hawser::transport::tcp
