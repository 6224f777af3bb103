#include "engine/transports.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "engine/engine.hpp"
#include "engine/tcp_access.hpp"
#include "transport/self/self_transport.hpp"
#include "transport/shm/shm_transport.hpp"

namespace hawser {
namespace {

constexpr std::array<std::string_view, 3> known{"self", "shm", "tcp"};

// The setting lists transports to use or, after a ^, to leave out.
Result<bool> selected(std::string_view setting, std::string_view transport) {
    const bool excluding = setting.starts_with('^');
    const std::string list = lower_case(setting.substr(excluding));
    const auto names = split(list, ',');
    for (const std::string_view name : names)
        if (std::find(known.begin(), known.end(), name) == known.end())
            return Error{Fault::invalid,
                         fmt::format("setting transports names '{}'; there are self, shm and tcp", name)};
    return names.empty() || (std::find(names.begin(), names.end(), transport) != names.end()) != excluding;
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

Result<> add_tcp(Engine& engine, bool beside_shared_memory) {
    auto access = std::make_unique<TcpAccess>(engine);
    Result<> opened = access->open(beside_shared_memory);
    engine.attach(std::move(access));
    return opened;
}

}  // namespace

Result<> add_transports(Engine& engine) {
    const auto use_shm = selected(engine.services().settings.transports, "shm");
    if (!use_shm) return use_shm.error();
    auto added = engine.router().add(
        std::make_unique<transport::SelfTransport>(engine.services(), engine.peers().self()));
    if (added && *use_shm) added = add_shared_memory(engine);
    const job::Placement& placement = engine.job().placement();
    const std::ptrdiff_t reached = *use_shm ? std::ssize(placement.host_ranks) : 1;
    if (!added || reached == placement.size || !*selected(engine.services().settings.transports, "tcp"))
        return added;
    return add_tcp(engine, reached > 1);
}

}  // namespace hawser
