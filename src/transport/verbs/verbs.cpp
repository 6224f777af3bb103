#include "transport/verbs/verbs.hpp"

#include "job/wire.hpp"

namespace hawser::transport::verbs {
namespace {

// With this little, libibverbs prints a warning of its own from every rank.
constexpr std::size_t useless_budget = 32 << 10;

}  // namespace

Result<std::unique_ptr<Verbs>> Verbs::create(Services& services, Directory& directory) {
    if (!host_has_active_port()) return std::unique_ptr<Verbs>();
    Budget budget = Budget::of_process(services.settings);
    if (budget.bytes <= useless_budget) {
        services.notify(budget.notice());
        return std::unique_ptr<Verbs>();
    }
    const auto functions = Functions::load();
    if (!functions) return std::unique_ptr<Verbs>();
    return create(services, directory, *functions, std::move(budget));
}

Result<std::unique_ptr<Verbs>> Verbs::create(Services& services, Directory& directory,
                                             const Functions& functions, Budget budget) {
    const auto selection = Selection::parse(services.settings.interfaces);
    if (!selection) return selection.error();
    auto verbs = std::make_unique<Verbs>(services, functions, std::move(budget));
    std::vector<Port> ports = Port::find(verbs->functions_, *selection);
    for (Port& port : ports) {
        // The other half is for the program's buffers, and for the device's own queues.
        const std::size_t share =
            std::max(verbs->registry_.budget().bytes / 2 / ports.size(), Layout::least_bytes);
        auto device = Device::open(services, verbs->functions_, verbs->registry_, std::move(port), share);
        if (!device) continue;
        auto module = std::make_unique<Module>(std::move(device), directory,
                                               static_cast<std::uint32_t>(verbs->modules_.size()));
        if (module->start()) verbs->modules_.push_back(std::move(module));
    }
    if (verbs->modules_.empty()) verbs.reset();
    return verbs;
}

std::string Verbs::card() const {
    std::vector<PortCard> ports;
    ports.reserve(modules_.size());
    for (const auto& module : modules_) ports.push_back(module->card());
    return job::encode(ports);
}

std::vector<Network*> Verbs::modules() const {
    std::vector<Network*> all;
    all.reserve(modules_.size());
    for (const auto& module : modules_) all.push_back(module.get());
    return all;
}

}  // namespace hawser::transport::verbs
