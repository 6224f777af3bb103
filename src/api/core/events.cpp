#include "api/core/events.hpp"

namespace hawser::api {

using observe::Observer;

void detail::posted(const Call& call, int source, int tag) {
    runtime.observers->tell_followers(&Observer::on_posted, info_of(call), source, tag);
}

void detail::completed(const Call& call, const Comm* comm, const p2p::Outcome& outcome) {
    runtime.observers->tell_followers(&Observer::on_completed, info_of(call), comm, outcome);
}

void detail::request_over(const Call& call, RequestHandle request) {
    runtime.observers->tell_followers(&Observer::on_request_over, info_of(call), request.bits);
}

void detail::collective_completed() { runtime.observers->tell_followers(&Observer::on_collective_completed); }

void detail::unmet(Observer::Description describe) {
    if (runtime.observers) runtime.observers->tell_followers(&Observer::on_unmet, describe);
}

void detail::accessed(PeerId target, std::size_t bytes, bool only_reads) {
    runtime.observers->tell_followers(&Observer::on_access, target, bytes, only_reads);
}

}  // namespace hawser::api
