#include "comm/communicator.hpp"

namespace hawser::comm {

Communicator::Communicator(coll::Scheduler& scheduler, Membership membership)
    : peers_(std::move(membership.remote ? *membership.remote : membership.local)),
      local_of_two_(membership.remote ? std::optional(std::move(membership.local)) : std::nullopt),
      local_(local_of_two_ ? &*local_of_two_ : &peers_),
      context_(std::move(membership.context)),
      collectives_(scheduler, *local_, inter() ? &peers_ : nullptr) {}

}  // namespace hawser::comm
