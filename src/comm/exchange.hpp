// The library's own exchanges among the members of a communicator, as when they make another.
#pragma once

#include <numeric>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "comm/communicator.hpp"

namespace hawser::comm {

// A length from another member that is over this is taken for a mismatch.
inline constexpr std::uint64_t longest_text = 1 << 30;

inline Error mismatch_error() {
    return {Fault::mismatch, "another member of the communicator is in a different collective call"};
}
// Why an exchange between the members ended with a fault.
Error exchange_error(const p2p::Outcome& outcome);

// Runs one exchange to its end.
Result<> run(coll::Collective exchange);

// Gives every member what the root gave, whether bytes or an error. So all can name the cause of one's
// failure.
Result<std::string> broadcast(Communicator& local, int root, const Result<std::string>& given);

template <typename Record>
struct Gathered {
    std::vector<Record> local;
    std::vector<Record> remote;  // Empty for an intracommunicator.
};

template <typename Record>
coll::Collective plan_gathering(Communicator& parent, const Record& mine, Gathered<Record>& all) {
    all.local.resize(parent.local().size());
    all.remote.resize(parent.inter() ? parent.peers().size() : 0);
    return parent.collectives().allgather_both(&mine, all.local.data(), all.remote.data(), sizeof mine);
}

template <typename Record>
Result<Gathered<Record>> gather(Communicator& parent, const Record& mine) {
    Gathered<Record> all;
    if (const Result<> ran = run(plan_gathering(parent, mine, all)); !ran) return ran.error();
    return all;
}

// Gives each member its list, and returns those that came, in the order of their senders.
template <typename Record>
Result<std::vector<Record>> deliver(Communicator& communicator,
                                    const std::vector<std::vector<Record>>& outgoing) {
    const std::size_t size = outgoing.size();
    std::vector<std::uint64_t> sent_counts(size);
    for (std::size_t rank = 0; rank < size; ++rank) sent_counts[rank] = outgoing[rank].size();
    std::vector<std::uint64_t> starts(size + 1);  // Of each rank's records among those that come.
    const Result<> counted =
        run(communicator.collectives().alltoall(sent_counts.data(), &starts[1], sizeof starts[0]));
    if (!counted) return counted.error();
    std::partial_sum(starts.begin(), starts.end(), starts.begin());

    std::vector<Record> incoming(starts.back());
    const auto sent = [&](int rank) {
        return datatype::Buffer(outgoing[rank].data(), sent_counts[rank] * sizeof(Record));
    };
    const auto received = [&](int rank) {
        return datatype::Buffer(incoming.data() + starts[rank],
                                (starts[rank + 1] - starts[rank]) * sizeof(Record));
    };
    if (const Result<> moved = run(communicator.collectives().alltoallv(sent, received)); !moved)
        return moved.error();
    return incoming;
}

}  // namespace hawser::comm
