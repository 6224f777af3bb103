#include "comm/parting.hpp"

#include <algorithm>

#include "p2p/messenger.hpp"

namespace hawser::comm {

Parting::Parting(coll::Scheduler& scheduler, int job_size, int rank)
    : context_(scheduler.messenger().open_context()),
      job_(make_ref<Group>(PeerId{0}, job_size), rank, context_.id(), {context_.id()}),
      collectives_(scheduler, job_) {}

void Parting::barrier() {
    if (collectives_.scheduler().messenger().services().settings.fault_tolerance)
        ask_survivors(0);
    else
        collectives_.barrier().run();
}

bool Parting::anyone_stays(bool stays) {
    p2p::Messenger& messenger = collectives_.scheduler().messenger();
    const char vote = stays ? 1 : 0;
    std::vector<char> votes(job_.size());
    messenger.revoker().set_leaving(true);
    if (messenger.services().settings.fault_tolerance)
        votes = ask_survivors(vote);
    else
        collectives_.allgather(&vote, votes.data(), sizeof vote).run();
    const bool anyone = stays || std::count(votes.begin(), votes.end(), 1) != 0;
    messenger.revoker().set_leaving(!anyone);
    return anyone;
}

// Word that is relayed through other ranks would let some leave early when a relay has died.
std::vector<char> Parting::ask_survivors(char vote) {
    std::vector<char> votes(job_.size());
    const std::vector<datatype::Buffer> sent(votes.size(), datatype::Buffer::raw(&vote, 1));
    std::vector<datatype::Buffer> received;
    received.reserve(votes.size());
    for (char& each : votes) received.push_back(datatype::Buffer::raw(&each, 1));
    collectives_.alltoallv(sent, received).run();
    return votes;
}

}  // namespace hawser::comm
