// Collectives in two levels: within each island, and among one leader from each. So data crosses to
// or from a host once, however many ranks are there. Each level runs the algorithm chosen for it.
#pragma once

#include "coll/algorithms/algorithms.hpp"
#include "coll/hosts.hpp"

namespace hawser::coll {

// `steps` are those of the whole team.
void barrier_hosts_first(const Steps& steps, const Islands& islands);
void bcast_hosts_first(const Steps& steps, const Islands& islands, const datatype::Buffer& data, int root);
void allgather_hosts_first(const Steps& steps, const Islands& islands, const datatype::Buffer& mine,
                           Blocks all);
// Both follow the ReductionTree within each island, and then that of the islands.
void reduce_hosts_first(const Steps& steps, const Islands& islands, const Operands& operands, int root);
void allreduce_hosts_first(const Steps& steps, const Islands& islands, const Operands& operands);

}  // namespace hawser::coll
