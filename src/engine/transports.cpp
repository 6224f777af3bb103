#include "engine/transports.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "engine/engine.hpp"
#include "engine/network_access.hpp"
#include "transport/ofi/ofi.hpp"
#include "transport/self/self_transport.hpp"
#include "transport/shm/shm_transport.hpp"
#include "transport/tcp/tcp.hpp"
#include "transport/verbs/verbs.hpp"

namespace hawser {
namespace {

using Opened = Result<std::unique_ptr<transport::Family>>;

Opened open_verbs(Services& services, transport::Directory& directory, const Circumstances& /*given*/) {
    auto verbs = transport::verbs::Verbs::create(services, directory);
    if (!verbs) return verbs.error();
    return Opened(std::move(*verbs));
}

Opened open_tcp(Services& services, transport::Directory& directory, const Circumstances& given) {
    auto tcp =
        transport::tcp::Tcp::create(services, directory,
                                    {.one_host = given.one_host,
                                     .secondary = given.beside_shared_memory || given.beside_faster_network,
                                     .optional = given.beside_faster_network});
    if (!tcp) return tcp.error();
    return Opened(std::move(*tcp));
}

Opened open_ofi(Services& services, transport::Directory& directory, const Circumstances& given) {
    const bool named = given.choice == Chosen::by_name;
    const bool has_tcp = choice_of(services.settings.transports, "tcp") != Chosen::no;
    return transport::ofi::open(services, directory,
                                {.named = named,
                                 .required = named && !has_tcp && !given.beside_faster_network,
                                 .one_host = given.one_host,
                                 .secondary = given.beside_shared_memory || given.beside_faster_network});
}

constexpr std::array families{
    FamilyRow{"verbs", open_verbs},
    FamilyRow{"ofi", open_ofi},
    FamilyRow{"tcp", open_tcp},
};

// The setting lists transports to use or, after a ^, to leave out.
std::string names_in(std::string_view setting) {
    return lower_case(setting.substr(setting.starts_with('^')));
}

Result<> check_names(std::string_view setting) {
    std::string known = "self, shm";
    for (const FamilyRow& row : families) known.append(", ").append(row.name);
    const auto known_names = split(known, ',');
    const std::string list = names_in(setting);
    for (const std::string_view name : split(list, ','))
        if (std::find(known_names.begin(), known_names.end(), name) == known_names.end())
            return Error{Fault::invalid,
                         fmt::format("setting transports names '{}'; there are {}", name, known)};
    return {};
}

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

std::span<const FamilyRow> family_table() { return families; }

Chosen choice_of(std::string_view setting, std::string_view transport) {
    const std::string list = names_in(setting);
    const auto names = split(list, ',');
    const bool listed = std::find(names.begin(), names.end(), transport) != names.end();
    if (names.empty() || setting.starts_with('^')) return listed ? Chosen::no : Chosen::by_default;
    return listed ? Chosen::by_name : Chosen::no;
}

Result<> add_transports(Engine& engine) {
    const std::string& setting = engine.services().settings.transports;
    if (auto checked = check_names(setting); !checked) return checked;
    const bool use_shm = choice_of(setting, "shm") != Chosen::no;
    auto added = engine.router().add(
        std::make_unique<transport::SelfTransport>(engine.services(), engine.peers().self()));
    if (added && use_shm) added = add_shared_memory(engine);
    const job::Placement& placement = engine.job().placement();
    const std::ptrdiff_t reached = use_shm ? std::ssize(placement.host_ranks) : 1;
    const auto chosen = [&](const FamilyRow& row) { return choice_of(setting, row.name) != Chosen::no; };
    if (!added || reached == placement.size || std::none_of(families.begin(), families.end(), chosen))
        return added;
    return engine.networks().open(reached > 1);
}

}  // namespace hawser
