// Directed tests of the verbs transport and of RDMA collectives.
#pragma once

#include "../timeline.hpp"

namespace hawser::simulator::rdma {

void alltoall_of_64_ranks_outlasts_refused_registrations(Timeline& timeline);
void shallow_send_queues_only_slow_traffic(Timeline& timeline);
void receiver_that_is_not_ready_is_waited_for(Timeline& timeline);
void peers_take_turns_with_too_few_queue_pairs(Timeline& timeline);
void tight_budget_gives_smaller_pieces_then_copies(Timeline& timeline);
void rdma_loses_nothing_through_random_faults(Timeline& timeline);

}  // namespace hawser::simulator::rdma
