// Point-to-point traffic, checked against MPI's rules of matching.
#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "cluster.hpp"
#include "watched_buffer.hpp"

namespace hawser::simulator {

struct SendPlan {
    int from = 0;
    int to = 1;
    std::size_t bytes = 8;
    int context = 0;  // An index into the rank's teams.
    int tag = 0;
    p2p::SendMode mode = p2p::SendMode::standard;
    Shape shape{};
    Duration delay{};  // From now.
};

struct ReceivePlan {
    int from = 0;
    int to = 1;
    std::size_t room = 8;
    int context = 0;
    int tag = 0;
    Shape shape{};
    Duration delay{};
};

class Messages {
public:
    explicit Messages(Cluster& cluster) : cluster_(cluster) {}

    // Each returns where its outcome will be.
    const p2p::Outcome& send(const SendPlan& plan);
    const p2p::Outcome& receive(const ReceivePlan& plan);
    // A message with its receive, both started now.
    void exchange(int from, int to, std::size_t bytes);

    bool finished() const { return unfinished_ == 0; }
    std::string describe_unfinished() const;

    // Each message arrived once, whole and in order, and no buffer was used after its request ended.
    void verify();
    // The last of those alone, for traffic that was meant to fail.
    void verify_buffers() const;

private:
    template <typename Plan, typename Request>
    struct Operation {
        Operation(Messages& messages, int number, const Plan& planned, std::size_t bytes)
            : owner(messages), id(number), plan(planned), buffer(bytes, planned.shape) {}

        Messages& owner;
        int id;
        Plan plan;
        WatchedBuffer buffer;
        std::unique_ptr<Request> request;  // Freed once it is done, as a program's would be.
        p2p::Outcome outcome;
        Bytes data;
        Duration started_at{};
        std::optional<Duration> finished_at;
    };
    using Send = Operation<SendPlan, p2p::SendRequest>;
    using Receive = Operation<ReceivePlan, p2p::ReceiveRequest>;

    void start(Send& send);
    void start(Receive& receive);
    template <typename Kind>
    void conclude(Kind& operation, const p2p::Request& request);
    static void on_sent(Send& send, p2p::Request& request);
    static void on_received(Receive& receive, p2p::Request& request);
    static void verify(const Send& send, const Receive& receive);

    Cluster& cluster_;
    std::deque<Send> sends_;
    std::deque<Receive> receives_;
    // In the order of starting, which is what MPI's order goes by.
    std::vector<const Send*> started_sends_;
    std::vector<const Receive*> started_receives_;
    int unfinished_ = 0;
};

}  // namespace hawser::simulator
