// A thread in one rank of each host, which does what mpirun's agent would: it hands out the shared memory,
// gathers for the host's ranks, prints their notices, and ends the job when one of them dies.
#pragma once

#include <pthread.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "job/foreign/ending.hpp"
#include "job/foreign/messages.hpp"
#include "job/local_socket.hpp"
#include "job/notice_merger.hpp"
#include "job/rank_listener.hpp"

namespace hawser::job::foreign {

class NodeLeader final : private RankListener::Owner {
public:
    struct Role {
        Token secret{};
        int rank = 0;
        // Its host size is zero at the first start of MPI. A fence then comes before the first allgather,
        // so the number of ranks admitted by that time is the size.
        Ending ending;
    };

    // The socket is listening.
    static Result<std::unique_ptr<NodeLeader>> start(Descriptor socket, const Role& role);

    NodeLeader(Descriptor socket, const Role& role);
    // Returns when every rank of the host has finished.
    void await_end() const { pthread_join(thread_, nullptr); }

private:
    using Connection = Channel<FromNodeLeader, ToNodeLeader>;

    void run();
    void turn();
    Result<> admit(const RankListener::Arrival& arrival) override;
    void fail(const Error& error) override { end_job(error.message); }
    // False once the rank has left.
    bool hear_rank(int rank, Connection& channel);
    void gather(int rank, std::string bytes);
    void tell_all(const FromNodeLeader& message);
    void sound(Alarm alarm);
    [[noreturn]] void end_job(const std::string& reason);

    std::optional<RankListener> listener_;  // Until every rank has been admitted.
    std::array<Descriptor, 2> alarm_;       // The second end goes to every rank.
    bool alarmed_ = false;
    Role role_;
    pthread_t thread_{};
    std::map<int, Connection> ranks_;
    std::size_t admitted_ = 0;
    std::map<int, std::string> parts_;
    std::map<int, std::string> cards_;
    std::vector<std::string> host_name_;
    NoticeMerger notices_;
};

}  // namespace hawser::job::foreign
