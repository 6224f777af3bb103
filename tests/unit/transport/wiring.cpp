#include "wiring.hpp"

#include <stdexcept>

#include "strict_provider.hpp"
#include "transport/families.hpp"
#include "transport/ofi/ofi.hpp"

namespace hawser::testing {
namespace {

Settings settings_for(const Wiring& wiring, int rank) {
    Settings settings;
    if (!wiring.family) return settings;
    settings.transports = wiring.family;
    settings.ofi_provider = wiring.provider;
    if (!wiring.is_model) settings.interfaces = wiring.needs_rdma ? "rxe" + std::to_string(rank) : "lo";
    // Both ends are in this process, where a mapping can have only one watcher.
    if (wiring.is_model && *wiring.provider) settings.registration_cache = false;
    return settings;
}

Result<std::unique_ptr<transport::Family>> open_family(const Wiring& wiring, WiredRank& rank) {
    if (wiring.is_model) return transport::ofi::open_over(strict_library(), rank.services, rank, {});
    std::string why_not;
    for (const transport::FamilyRow& row : transport::family_table())
        if (row.name == wiring.family)
            return row.open(rank.services, rank,
                            {.choice = transport::Chosen::by_name, .one_host = !wiring.needs_rdma}, why_not);
    return Error{Fault::invalid, "there is no such family"};
}

}  // namespace

WiredRank::WiredRank(const Wiring& wiring, int rank, int size, std::vector<std::string>& all_cards)
    : RankBase(rank, size, settings_for(wiring, rank)), cards(all_cards) {
    if (!wiring.family) return;
    auto opened = open_family(wiring, *this);
    if (!opened || !*opened) throw std::runtime_error(opened ? "it has no device" : opened.error().message);
    family = std::move(*opened);
    all_cards.push_back(family->card());
}

}  // namespace hawser::testing
