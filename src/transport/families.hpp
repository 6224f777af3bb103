// Which families of networks there are, and which of them the settings allow.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "transport/family.hpp"

namespace hawser::transport {

// What the `transports` setting says of one.
enum class Chosen : std::uint8_t { no, by_default, by_name };
Chosen choice_of(std::string_view setting, std::string_view transport);
Result<> check_transport_names(std::string_view setting);

// What a family is told as it is opened.
struct Circumstances {
    // Whether a faster transport shares the progress loop.
    bool secondary() const { return beside_shared_memory || beside_faster_network; }

    Chosen choice = Chosen::by_default;
    bool one_host = false;
    bool beside_shared_memory = false;
    bool beside_faster_network = false;
    int job_size = 1;
    int host_size = 1;  // The job's ranks on this host,
    int host_rank = 0;  // and this one's place among them.
};

// Null is no error, and the opener then says why: the host may have no such device, or it may not start.
using OpenedFamily = Result<std::unique_ptr<Family>>;

struct FamilyRow {
    std::string_view name;
    OpenedFamily (*open)(Services&, Directory&, const Circumstances&, std::string& why_not);
    bool (*has_fast_device)();  // One that is ready for use, as far as the kernel can tell.
};
// Fastest first. A card has a part for each row, in this order.
std::span<const FamilyRow> family_table();

}  // namespace hawser::transport
