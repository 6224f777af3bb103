// A rank's connection to the other ranks of its host. Ranks share a host if they reach one abstract Unix
// socket, whose name only the job can work out. Host names and the launcher's idea of a node play no part.
#pragma once

#include <memory>
#include <string>

#include "job/channel.hpp"
#include "job/foreign/node_leader.hpp"

namespace hawser::job::foreign {

// It must not be destroyed between `meet` and `finish`, since its threads are then running.
class NodeGroup {
public:
    // The first to come becomes the node leader. Each start of MPI, or round, has a socket of its own.
    Result<> meet(const NodeLeader::Role& role, int round);
    // From then on this process ends when the node leader says so, or dies.
    Result<> keep_watch(const Ending& ending, const std::vector<int>& host_ranks);

    int shared_memory() const { return memory_.get(); }

    // An allgather among the host's ranks, which all call it.
    Result<Parts> gather(std::string bytes);
    // An allgather among hosts. Every rank calls it with its host's parts, and each host's first rank alone
    // uses the launcher's store.
    Result<AllParts> gather_hosts(const Parts& own, PmiClient& pmi_client, const std::string& key);
    // The first half of that: only a host's first rank gets the result.
    Result<AllParts> gather_at_first(const Parts& own, PmiClient& pmi_client, const std::string& key) const;

    // Every rank calls this, and the host's first gives the cards.
    Result<> store_cards(std::optional<AllCards> cards);
    // Empty if the node leader has died.
    std::string card_of(int rank);

    void notify(const Notice& notice) { channel_.send_now(Notify{notice}); }
    // Has the host's ranks exit with this status, after a moment for the node leader to print what it holds.
    void abort(int status);
    // Returns when all of them have finished.
    void finish();

private:
    using Connection = Channel<ToNodeLeader, FromNodeLeader>;

    template <typename Message>
    Result<Message> expect();

    Connection channel_{{}, 0};
    int rank_ = 0;
    int node_leader_rank_ = 0;
    Descriptor alarm_;
    std::unique_ptr<AlarmThread> alarm_thread_;
    Descriptor memory_;
    std::unique_ptr<NodeLeader> node_leader_;
};

}  // namespace hawser::job::foreign
