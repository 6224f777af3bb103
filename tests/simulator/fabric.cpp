#include "fabric.hpp"

#include "module.hpp"

namespace hawser::simulator {

End& Fabric::connect(Module& from, int to) {
    // An id says nothing of a rail's age, as with one that its dialler draws at random.
    const std::uint64_t id = scrambled(ends_.size() + 1);
    const int number = connections_made();
    const auto plane = static_cast<std::uint32_t>(from.plane());
    const bool by_first = from.rank() < to;
    End& dialler = ends_.emplace_back(from, number, transport::RailIdentity{id, plane, true, by_first});
    dialler.call(ends_.emplace_back(module(to, from.plane()), number,
                                    transport::RailIdentity{id, plane, false, by_first}));
    return dialler;
}

std::vector<End*> Fabric::living_ends() {
    std::vector<End*> found;
    for (End& end : ends_)
        if (end.in_use() || end.calling()) found.push_back(&end);
    return found;
}

void Fabric::cut(int plane, int from, int to) {
    timeline_.note("rail{} swallows what rank {} sends to {}", plane, from, to);
    ++cuts_[{plane, from, to}];
    review();
}

void Fabric::mend(int plane, int from, int to) {
    timeline_.note("rail{} has one black hole fewer from rank {} to {}", plane, from, to);
    if (--cuts_.at({plane, from, to}) == 0) cuts_.erase({plane, from, to});
    review();
}

bool Fabric::passes(const Module& from, const Module& to) const {
    return from.up() && to.up() && !cuts_.contains({from.plane(), from.rank(), to.rank()});
}

void Fabric::review() {
    for (End& end : ends_) end.review();
}

}  // namespace hawser::simulator
