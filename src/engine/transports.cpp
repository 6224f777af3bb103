#include "engine/transports.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>

#include "base/settings_sources.hpp"
#include "engine/network_access.hpp"
#include "host/host_choices.hpp"
#include "transport/self/self_transport.hpp"
#include "transport/shm/shm_transport.hpp"

namespace hawser {
namespace {

using transport::choice_of;
using transport::Chosen;

// A set of transports has a bit for each. Every rank has `self`, so no rank's set is empty.
constexpr unsigned self_bit = 1;
constexpr unsigned shm_bit = 2;
constexpr unsigned first_network_bit = 4;
constexpr unsigned network_bits = ~(self_bit | shm_bit);

unsigned chosen_transports(std::string_view setting) {
    unsigned chosen = self_bit | (choice_of(setting, "shm") != Chosen::no ? shm_bit : 0);
    unsigned bit = first_network_bit;
    for (const transport::FamilyRow& row : transport::family_table()) {
        if (choice_of(setting, row.name) != Chosen::no) chosen |= bit;
        bit *= 2;
    }
    return chosen;
}

// A rank writes to a neighbour's ring without waiting for it to start, and so cannot ask whether it will
// ever read there. Each rank of a host therefore compares its transports with those of the first to start.
Result<> compare_with_host(int descriptor, unsigned own) {
    const host::LockedFile file(descriptor);
    auto choices = host::HostChoices::read(file);
    if (!choices) return choices.error();
    if (choices->transports == 0) {
        choices->transports = static_cast<std::uint8_t>(own);
        return choices->write(file);
    }
    const unsigned first = choices->transports;
    const bool agree_on_shm = (first & shm_bit) == (own & shm_bit);
    if (first == own || (agree_on_shm && (first & own) != self_bit)) return {};
    return Error{Fault::invalid,
                 fmt::format("setting transports differs for another rank of this host, and no transport "
                             "reaches it: {}",
                             agree_on_shm ? "the two have no network in common"
                                          : "either all ranks of a host use shm, or none does") +
                     setting_origin("transports")};
}

// Adds nothing where the host's ranks can have no shared memory. A network then takes its place.
Result<> add_shared_memory(Engine& engine, bool has_network) {
    const std::vector<int>& ranks = engine.job().placement().host_ranks;
    std::vector<PeerId> members(ranks.size());
    std::ranges::transform(ranks, members.begin(), [](int rank) { return static_cast<PeerId>(rank); });
    auto host = host::Host::attach(engine.services(), engine.job().shared_memory(), std::move(members),
                                   engine.peers().self(), transport::shm::segment_shape);
    if (!host) return host.error();
    if (!*host) {
        const std::string cause =
            "shared memory fits neither in a file, under `ulimit -f`, nor in a System V segment" +
            address_space_hint();
        if (!has_network)
            return Error{Fault::no_memory,
                         "setting transports leaves only shm, but " + cause + setting_origin("transports")};
        engine.services().notify(
            {NoticeId::slow_network, cause + ", so the ranks of a host talk over a network."});
        return {};
    }
    // Yama, which Ubuntu turns on, allows cross-memory attach only from ancestors and from the descendants of
    // one process that is named. The call fails harmlessly where there is no Yama.
    if (const int ancestor = engine.job().placement().common_ancestor;
        ancestor > 1 && engine.services().settings.cross_memory)
        prctl(PR_SET_PTRACER, ancestor);
    engine.set_host(std::move(*host));
    engine.router().add(std::make_unique<transport::shm::ShmTransport>(engine.services(), *engine.host()));
    return {};
}

}  // namespace

Result<> add_transports(Engine& engine) {
    const std::string& setting = engine.services().settings.transports;
    if (auto checked = transport::check_transport_names(setting); !checked) return checked;
    const job::Placement& placement = engine.job().placement();
    const unsigned chosen = chosen_transports(setting);
    const bool has_network = (chosen & network_bits) != 0;
    const bool has_neighbours = placement.host_ranks.size() > 1 && engine.job().shared_memory() >= 0;

    engine.router().add(std::make_unique<transport::SelfTransport>(engine.services(), engine.peers().self()));
    Result<> added = has_neighbours ? compare_with_host(engine.job().shared_memory(), chosen) : Result<>();
    if (added && has_neighbours && (chosen & shm_bit) != 0) added = add_shared_memory(engine, has_network);
    const std::ptrdiff_t reached = engine.host() ? std::ssize(placement.host_ranks) : 1;
    if (!added || reached == placement.size || !has_network) return added;
    return engine.networks().open(reached > 1);
}

}  // namespace hawser
