// Which families of networks there are, and which of them the settings allow.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "base/result.hpp"
#include "base/services.hpp"
#include "transport/family.hpp"

namespace hawser::transport {

// What the `transports` setting says of one.
enum class Chosen : std::uint8_t { no, by_default, by_name };
Chosen choice_of(std::string_view setting, std::string_view transport);
Result<> check_transport_names(std::string_view setting);

struct Circumstances {
    Chosen choice = Chosen::by_default;
    bool one_host = false;
    bool beside_shared_memory = false;
    bool beside_faster_network = false;
};

struct FamilyRow {
    std::string_view name;
    // Null is no error: the host has no such device, or the job no use for it.
    Result<std::unique_ptr<Family>> (*open)(Services&, Directory&, const Circumstances&);
    bool registers_memory;  // The program's own, with a device.
};
// Fastest first. A card has a part for each row, in this order.
std::span<const FamilyRow> family_table();

}  // namespace hawser::transport
