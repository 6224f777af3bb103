#include "engine/transports.hpp"

#include <algorithm>

#include "engine/engine.hpp"
#include "engine/network_access.hpp"
#include "transport/families.hpp"
#include "transport/self/self_transport.hpp"
#include "transport/shm/shm_transport.hpp"

namespace hawser {
namespace {

using transport::choice_of;
using transport::Chosen;

Result<> add_shared_memory(Engine& engine) {
    const std::vector<int>& ranks = engine.job().placement().host_ranks;
    if (ranks.size() < 2 || engine.job().shared_memory() < 0) return {};
    std::vector<PeerId> members(ranks.size());
    std::transform(ranks.begin(), ranks.end(), members.begin(),
                   [](int rank) { return static_cast<PeerId>(rank); });
    auto shm = transport::shm::ShmTransport::create(engine.services(), engine.job().shared_memory(),
                                                    std::move(members), engine.peers().self());
    if (!shm) return shm.error();
    engine.scheduler().set_shared_memory(**shm);
    return engine.router().add(std::move(*shm));
}

}  // namespace

Result<> add_transports(Engine& engine) {
    const std::string& setting = engine.services().settings.transports;
    if (auto checked = transport::check_transport_names(setting); !checked) return checked;
    const bool use_shm = choice_of(setting, "shm") != Chosen::no;
    auto added = engine.router().add(
        std::make_unique<transport::SelfTransport>(engine.services(), engine.peers().self()));
    if (added && use_shm) added = add_shared_memory(engine);
    const job::Placement& placement = engine.job().placement();
    const std::ptrdiff_t reached = use_shm ? std::ssize(placement.host_ranks) : 1;
    const auto families = transport::family_table();
    const auto chosen = [&](const transport::FamilyRow& row) {
        return choice_of(setting, row.name) != Chosen::no;
    };
    if (!added || reached == placement.size || std::none_of(families.begin(), families.end(), chosen))
        return added;
    return engine.networks().open(reached > 1);
}

}  // namespace hawser
