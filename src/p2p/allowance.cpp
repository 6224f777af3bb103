#include "p2p/allowance.hpp"

namespace hawser::p2p {

// Whatever the job's size, these come to at most a quarter of the budget.
Credit opening_credit(const Settings& settings, std::size_t job_size) {
    return static_cast<Credit>(std::min(most_opening_credit, settings.eager_budget / 4 / job_size));
}

Allowance::Allowance(route::Router& router, Credit opening) : router_(router), opening_(opening) {
    router.handle<wire::CreditGrant, &Allowance::on_credit>(*this);
}

Uncredited Allowance::note_uncredited(PeerId peer) {
    return std::exchange(accounts_.find(peer)->uncredited, true) ? Uncredited::still : Uncredited::newly;
}

void Allowance::forget(PeerId peer) {
    if (Account* const known = accounts_.find(peer)) *known = {opening_};
}

void Allowance::on_credit(PeerId peer, const wire::CreditGrant& grant, std::span<const std::byte>) {
    if (std::max(grant.amount, grant.recall) > wire::most_credit) return router_.reject(peer);
    Credit& credit = with(peer);
    credit += static_cast<Credit>(grant.amount);
    accounts_.find(peer)->uncredited = false;
    if (!grant.recall) return;
    const Credit spare = grant.recall == wire::CreditGrant::beyond_opening
                             ? std::max<Credit>(credit - opening_, 0)
                         : credit >= static_cast<Credit>(grant.recall) ? credit
                                                                       : 0;
    credit -= spare;
    router_.tell(router_.channel(peer), wire::CreditReturn{static_cast<std::uint64_t>(spare)});
}

}  // namespace hawser::p2p
