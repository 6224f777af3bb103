// All that hangs from one node of the tree: its own host's agent, and the relays that it starts.
// Orders go to them all, and what they say comes out as if from one agent.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "launcher/signals.hpp"
#include "launcher/tree/invitation_file.hpp"
#include "launcher/tree/links.hpp"
#include "launcher/tree/slurm_steps.hpp"

namespace hawser::launcher {

class Branches {
public:
    using Hearer = std::function<void(const FromAgent&)>;

    // `hear` gets no Done: ask `done`. At the root it gets no Summons either.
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
    // How a child is started. If one of the last three fails, the next may be tried.
    enum class Way : std::uint8_t { running_already, step, scheduler, login, login_without_input };

    struct Child : Subtree {
        Way way;
        std::unique_ptr<Login> login{};
        std::unique_ptr<InvitationFile> invitation{};
        std::string earlier_failure{};
        SteadyClock::time_point arrival_due{};
        bool arrived = false;
        bool doubted = false;
        bool lost = false;
        bool done = false;
    };

    Result<> start_child(Subtree subtree, Summons& summons);
    Result<> log_in(Child& child);
    void pass_up(const FromAgent& news);
    void check_steps();
    bool concerns(Subtree nodes, const ToAgent& order) const;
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
    SlurmSteps steps_{invitation_};
    std::set<int> input_nodes_;
    bool agent_done_ = false;
};

}  // namespace hawser::launcher
