// Directed tests of the verbs transport and of RDMA collectives.
#pragma once

#include "../timeline.hpp"

namespace hawser::simulator::rdma {

void alltoall_of_64_ranks_outlasts_refused_registrations(Timeline& timeline);
void shallow_send_queues_only_slow_traffic(Timeline& timeline);
void receiver_that_is_not_ready_is_waited_for(Timeline& timeline);
void peers_take_turns_with_too_few_queue_pairs(Timeline& timeline);
void connections_stay_within_their_limit(Timeline& timeline);
void wide_exchange_loses_no_call_and_finds_buffers(Timeline& timeline);
void port_with_a_new_lid_is_used_again(Timeline& timeline);
void window_accesses_end_once_or_are_handed_back(Timeline& timeline);
void tight_budget_gives_smaller_pieces_then_copies(Timeline& timeline);
void closed_connections_lose_no_receive_buffers(Timeline& timeline);
void old_kernel_pins_nothing_that_fork_would_break(Timeline& timeline);
void unusual_ports_carry_the_traffic(Timeline& timeline);
void port_that_cannot_be_used_gives_its_reason(Timeline& timeline);
void failed_write_is_repeated_over_another_network(Timeline& timeline);
void peers_failure_ends_a_call_whose_write_is_in_flight(Timeline& timeline);
void rdma_loses_nothing_through_random_faults(Timeline& timeline);

}  // namespace hawser::simulator::rdma
