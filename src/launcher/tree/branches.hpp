// All that hangs from one node of the tree: its own host's agent, and the relays that it starts.
// Orders go to them all, and what they say comes out as if from one agent.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "launcher/signals.hpp"
#include "launcher/tree/links.hpp"
#include "launcher/tree/login.hpp"

namespace hawser::launcher {

class Branches {
public:
    using Hearer = std::function<void(const FromAgent&)>;

    // `hear` gets no Done: ask `done`.
    Branches(ChannelToAgent& agent, const Invitation& invitation, Hearer hear);
    Branches(Branches&&) = delete;

    // Only a job with other hosts opens links. `parent` hears what concerns no child.
    Result<> open_links(Links::Listener parent = {});
    const Reach& reach() const { return invitation_.reach; }
    Links& links() { return *links_; }
    // Logs in to the children. Each of the subtree's nodes, this one too, will say Arrived.
    void grow();
    // Logs in to one more, whose name the invitation has gained. It will be Arrived, or Unreached.
    Result<> graft(int node);

    void send(const ToAgent& order);
    // Blocks until the orders have left, before this process stops.
    void flush();
    void watch(Poller& poller);

    // Nothing of the job is left in the subtree.
    bool done() const;
    bool agent_is_done() const { return agent_done_; }
    // The children that have yet to say that their subtrees are done.
    std::vector<std::string> unfinished_hosts() const;
    // It waits briefly for the children to leave, but not past the deadline.
    void dismiss(std::optional<SteadyClock::time_point> deadline = std::nullopt);

private:
    struct Child {
        int node;
        int end;
        std::unique_ptr<Login> login;
        SteadyClock::time_point arrival_due;
        bool arrived = false;
        bool doubted = false;
        bool done = false;
    };

    Result<> start_child(int node, int end);
    void send_launch(Launch launch);
    void send_to_children(const ToAgent& order);
    Child* child_at(int node);
    void hear_agent();
    void hear_link(int node, LinkMessage message);
    void check_login(Child& child);
    void lose(Child& child, const std::string& reason);

    ChannelToAgent& agent_;
    const Invitation& invitation_;
    Hearer hear_;
    std::optional<Links> links_;
    Links::Listener parent_;
    Links::Listener listener_;
    std::optional<SignalQueue> child_signals_;
    std::deque<Child> children_;
    std::set<int> input_nodes_;
    bool agent_done_ = false;
};

}  // namespace hawser::launcher
