#include "transport/verbs/verbs.hpp"

#include <fmt/format.h>

#include "job/devices.hpp"
#include "job/wire.hpp"
#include "transport/verbs/module.hpp"

namespace hawser::transport::verbs {
namespace {

// With this little, libibverbs prints a warning of its own from every rank.
constexpr std::size_t useless_budget = 32 << 10;

struct Verbs final : Family {
    Verbs(Services& services, const Functions& library, Budget budget)
        : functions(library),
          registry(services, std::move(budget),
                   functions.is_fork_initialized() == IBV_FORK_UNNEEDED ? Registry::Pinning::costly
                                                                        : Registry::Pinning::unsafe) {}

    std::string card() const override {
        std::vector<PortCard> cards;
        cards.reserve(ports.size());
        for (const auto& module : ports) cards.push_back(module->card());
        return job::encode(cards);
    }
    std::vector<Network*> modules() const override { return networks_of(ports); }

    Functions functions;
    Registry registry;
    std::vector<std::unique_ptr<Module>> ports;
};

std::unique_ptr<Family> decline(std::string& why_not, std::string reason) {
    why_not = std::move(reason);
    return nullptr;
}

std::string why_no_port(const Functions& functions, const Selection& selection) {
    if (!Port::find(functions, selection, {}).empty())
        return "no RDMA port is a full member of the partition that verbs_partition names";
    if (!Port::find(functions, {}, {}).empty())
        return "the interfaces setting leaves out every active RDMA port";
    return "libibverbs can open no active InfiniBand or RoCE port: the device is of another kind, its driver "
           "is missing, or /dev/infiniband is out of reach";
}

}  // namespace

OpenedFamily open(Services& services, Directory& directory, const Circumstances& given,
                  std::string& why_not) {
    if (!job::has_rdma_device()) return decline(why_not, "this host has no InfiniBand or RoCE device");
    if (!job::has_active_rdma_port()) return decline(why_not, "no RDMA port is active");
    Budget budget = Budget::of_process(services.settings);
    if (budget.bytes <= useless_budget) {
        services.notify(budget.notice());
        return decline(why_not, budget.shortage());
    }
    const auto functions = Functions::load();
    if (!functions) return decline(why_not, functions.error().message);
    return open_over(*functions, std::move(budget), services, directory, given, why_not);
}

OpenedFamily open_over(const Functions& functions, Budget budget, Services& services, Directory& directory,
                       const Circumstances& given, std::string& why_not) {
    const auto selection = Selection::parse(services.settings.interfaces);
    if (!selection) return selection.error();
    const auto policy = PortPolicy::of(services.settings);
    if (!policy) return policy.error();
    // The driver's queues are pinned memory too, and only this call keeps them out of a forked child.
    if (functions.is_fork_initialized() == IBV_FORK_DISABLED && functions.fork_init() != 0)
        return decline(
            why_not,
            "RDMA cannot be made safe across fork(), since the kernel does not copy pinned pages and "
            "the program used libibverbs before MPI did; set RDMAV_FORK_SAFE=1");
    auto verbs = std::make_unique<Verbs>(services, functions, std::move(budget));
    std::vector<Port> ports = Port::find(verbs->functions, *selection, *policy);
    if (ports.empty()) return decline(why_not, why_no_port(functions, *selection));
    std::string refusal;
    for (Port& port : ports) {
        // The other half is for the program's buffers, and for the device's own queues.
        const std::size_t share =
            std::clamp(verbs->registry.budget().bytes / 2 / ports.size(), Layout::least_bytes,
                       std::max(Layout::usual_bytes, given.job_size * Layout::bytes_per_peer));
        auto device = Device::open(services, verbs->functions, verbs->registry, std::move(port), share);
        if (!device) {
            refusal = device.error().message;
            continue;
        }
        auto module = std::make_unique<Module>(std::move(*device), directory,
                                               static_cast<std::uint32_t>(verbs->ports.size()));
        if (module->start())
            verbs->ports.push_back(std::move(module));
        else
            refusal = fmt::format("{} refused to start a queue pair for datagrams", module->name());
    }
    if (verbs->ports.empty()) return decline(why_not, std::move(refusal));
    return OpenedFamily(std::move(verbs));
}

}  // namespace hawser::transport::verbs
