#include "transport/families.hpp"

#include <fmt/format.h>

#include "base/settings_sources.hpp"
#include "base/text.hpp"
#include "job/devices.hpp"
#include "transport/tcp/tcp.hpp"
#if HAWSER_HAS_OFI
#include "transport/ofi/ofi.hpp"
#endif
#if HAWSER_HAS_VERBS
#include "transport/verbs/verbs.hpp"
#endif

namespace hawser::transport {
namespace {

// A family keeps its row, so that builds with and without it read each other's cards.
[[maybe_unused]] OpenedFamily open_none(Services&, Directory&, const Circumstances&, std::string& why_not) {
    why_not = "this Hawser was built without it";
    return OpenedFamily(nullptr);
}

constexpr std::array families {
#if HAWSER_HAS_VERBS
    FamilyRow{"verbs", verbs::open, job::has_active_rdma_port},
#else
    FamilyRow{"verbs", open_none, job::has_active_rdma_port},
#endif
#if HAWSER_HAS_OFI
        FamilyRow{"ofi", ofi::open, [] { return job::has_ofi_device(); }},
#else
        FamilyRow{"ofi", open_none, [] { return job::has_ofi_device(); }},
#endif
        FamilyRow{"tcp", tcp::open, [] { return false; }},
};

// The setting lists transports to use or, after a ^, to leave out.
std::string names_in(std::string_view setting) {
    return lower_case(setting.substr(setting.starts_with('^')));
}

}  // namespace

std::span<const FamilyRow> family_table() { return families; }

Chosen choice_of(std::string_view setting, std::string_view transport) {
    const std::string list = names_in(setting);
    const auto names = split(list, ',');
    const bool listed = std::find(names.begin(), names.end(), transport) != names.end();
    if (names.empty() || setting.starts_with('^')) return listed ? Chosen::no : Chosen::by_default;
    return listed ? Chosen::by_name : Chosen::no;
}

Result<> check_transport_names(std::string_view setting) {
    std::string known = "self, shm";
    for (const FamilyRow& row : families) known.append(", ").append(row.name);
    const auto known_names = split(known, ',');
    const std::string list = names_in(setting);
    for (const std::string_view name : split(list, ','))
        if (std::ranges::find(known_names, name) == known_names.end())
            return Error{Fault::invalid,
                         fmt::format("setting transports names '{}'; there are {}", name, known) +
                             setting_origin("transports")};
    return {};
}

}  // namespace hawser::transport
