// The `interfaces` setting: which interfaces, devices and subnets may be used.
#pragma once

#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "transport/address.hpp"

namespace hawser::transport {

class Selection {
public:
    // It refers to the text.
    static Result<Selection> parse(std::string_view setting);

    // One thing may go by several names: a device, its port, and the interface that it sits on.
    bool admits(std::initializer_list<std::string_view> names, const std::optional<Address>& address) const;

private:
    bool excluding_ = false;
    std::vector<std::string_view> names_;
    std::vector<Subnet> subnets_;
};

}  // namespace hawser::transport
