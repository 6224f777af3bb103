// Slurm's lists of nodes and counts. Short ones may be a million names long, so this runs slowly.
#include "fuzzing.hpp"
#include "job/protocol.hpp"
#include "launcher/coordinator/slurm_lists.hpp"

namespace hawser::fuzzing {

void fuzz(Input& input) {
    const std::string text = input.ConsumeRemainingBytesAsString();
    if (const auto nodes = launcher::expand_node_list(text))
        require(!nodes->empty() && std::ssize(*nodes) <= job::most_ranks, "the nodes are within the limit");
    if (const auto counts = launcher::expand_counts(text))
        require(std::ssize(*counts) <= job::most_ranks, "the counts are within the limit");
}

}  // namespace hawser::fuzzing
