#include "engine/tcp_access.hpp"

namespace hawser {

Result<> TcpAccess::open(bool beside_shared_memory) {
    job::Job& job = engine_.job();
    auto tcp = transport::tcp::Tcp::create(
        engine_.services(), *this,
        {.credentials = {job.secret(), name(engine_.peers().self())},
         .one_host = std::ssize(job.placement().host_ranks) == job.placement().size,
         .secondary = beside_shared_memory});
    if (!tcp) return tcp.error();
    tcp_ = std::move(*tcp);
    auto cards = job.exchange_cards(tcp_->card());
    if (!cards) return cards.error();
    cards_ = std::move(*cards);
    if (auto added = engine_.add_networks("tcp", tcp_->modules()); !added) return added;

    auto helper =
        Helper::start(engine_.services(), FunctionRef<void(const Error&)>::to<&Engine::give_up>(engine_));
    if (!helper) return helper.error();
    helper_ = std::move(*helper);
    return {};
}

std::string_view TcpAccess::card(PeerId peer) const {
    const bool known = index_of(peer) < cards_.size() && peer != engine_.peers().self();
    return known ? cards_[index_of(peer)] : std::string_view();
}

}  // namespace hawser
