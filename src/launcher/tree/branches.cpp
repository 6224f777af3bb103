#include "launcher/tree/branches.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "job/devices.hpp"
#include "launcher/environment.hpp"
#include "launcher/tree/identity.hpp"
#include "launcher/tree/schedulers.hpp"

namespace hawser::launcher {
namespace {

constexpr int messages_per_turn = 16;
constexpr auto parting_time = std::chrono::milliseconds(500);

std::string reason_for_end(Login& login) {
    const std::string words = login.last_words();
    return words.empty() ? fmt::format("the launch agent ended with status {}", login.status().value_or(0))
                         : words;
}

}  // namespace

Branches::Branches(ChannelToAgent& agent, const Invitation& invitation, Hearer hear)
    : agent_(agent), invitation_(invitation), hear_(std::move(hear)) {}

Result<> Branches::open_links(Links::Listener parent) {
    raise_descriptor_limit();
    auto signals = SignalQueue::open({SIGCHLD});
    if (!signals) return signals.error();
    child_signals_ = std::move(*signals);
    auto links = Links::open(invitation_);
    if (!links) return links.error();
    links_ = std::move(*links);
    parent_ = std::move(parent);
    listener_.message = [this](int node, LinkMessage message) { hear_link(node, std::move(message)); };
    listener_.notice = [this](const Notice& notice) { hear_(NodeNotice{invitation_.node, {notice}}); };
    listener_.loss = [this](int node, const std::string& reason) {
        if (node == invitation_.parent) parent_.loss(node, reason);
        if (Child* child = child_at(node)) lose(*child, reason);
    };
    return {};
}

void Branches::grow() {
    hear_(Arrived{invitation_.node, host_identity(), job::has_active_rdma_port()});
    Summons summons{invitation_.node, links_->card(), {}};
    for (const Subtree subtree :
         subtrees_below({invitation_.node, invitation_.end}, invitation_.reach.fan_out))
        if (const auto started = start_child(subtree, summons); !started)
            lose(children_.back(), started.error().message);
    if (!summons.children.empty()) pass_up(summons);
}

Result<> Branches::graft(int node) {
    Summons summons{invitation_.node, links_->card(), {}};
    Result<> started = start_child({node, node + 1}, summons);
    if (started && !summons.children.empty()) started = steps_.summon(summons);
    if (started) return {};
    children_.pop_back();
    return Error{Fault::system,
                 fmt::format("cannot start on {}: {}", invitation_.names[node], started.error().message)};
}

Result<> Branches::start_child(Subtree subtree, Summons& summons) {
    const Reach& reach = invitation_.reach;
    const auto allocated = allocated_name(reach, invitation_.names[subtree.node]);
    const Way way = reach.children_run_already            ? Way::running_already
                    : !allocated                          ? Way::login
                    : reach.scheduler == Scheduler::slurm ? Way::step
                                                          : Way::scheduler;
    Child& child = children_.emplace_back(Child{subtree, way});
    if (auto named = links_->introduce(child.node, {}, invitation_.names[child.node]); !named) return named;
    if (allocated && way == Way::step) summons.children.push_back({subtree, *allocated});
    return log_in(child);
}

Result<> Branches::log_in(Child& child) {
    child.arrival_due =
        SteadyClock::now() + std::chrono::milliseconds(invitation_.reach.timeout_milliseconds);
    if (child.way < Way::scheduler) return {};
    Invitation theirs = invitation_;
    theirs.node = child.node;
    theirs.end = child.end;
    theirs.parent = invitation_.node;
    theirs.parent_card = links_->card();
    Login::Command command{
        .arguments = {relay_option}, .input = {}, .by_scheduler = child.way == Way::scheduler};
    if (child.way == Way::login) {
        command.input = framed(theirs);
    } else {
        auto file = InvitationFile::write(theirs);
        if (!file) return file.error();
        child.invitation = std::move(*file);
        std::ranges::copy(child.invitation->arguments(), std::back_inserter(command.arguments));
    }
    auto login = Login::start(theirs, command);
    if (!login) return login.error();
    child.login = std::move(*login);
    return {};
}

void Branches::pass_up(const FromAgent& news) {
    const auto* summons = std::get_if<Summons>(&news);
    if (!summons || invitation_.node != 0) return hear_(news);
    if (const Result<> summoned = steps_.summon(*summons); !summoned)
        hear_(Failure{1, fmt::format("cannot start on {}: {}", summons->children.front().name,
                                     summoned.error().message)});
}

Branches::Child* Branches::child_at(int node) {
    const auto found =
        std::find_if(children_.begin(), children_.end(), [&](auto& child) { return child.node == node; });
    return found == children_.end() ? nullptr : &*found;
}

void Branches::send(const ToAgent& order) {
    if (const auto* launch = std::get_if<Launch>(&order)) return send_launch(*launch);
    send_to_children(order);
    if (!agent_done_ && concerns({invitation_.node, invitation_.node + 1}, order)) agent_.send(order);
}

bool Branches::concerns(Subtree nodes, const ToAgent& order) const {
    if (const auto* cards = std::get_if<CardsFound>(&order))
        return nodes.node <= cards->node && cards->node < nodes.end;
    return !std::holds_alternative<Input>(order) ||
           input_nodes_.lower_bound(nodes.node) != input_nodes_.lower_bound(nodes.end);
}

void Branches::send_launch(Launch launch) {
    if (!launch.spawned()) input_nodes_ = launch.input_nodes();
    launch.secret = {};
    if (!children_.empty()) send_to_children(launch);
    launch.secret = invitation_.secret;
    launch.node = invitation_.node;
    if (!agent_done_) agent_.send(launch);
}

void Branches::send_to_children(const ToAgent& order) {
    for (const Child& child : children_)
        if (child.arrived && !child.done && concerns(child, order)) links_->send(child.node, order);
}

void Branches::flush() {
    agent_.finish_sending();
    if (links_) links_->flush();
}

void Branches::watch(Poller& poller) {
    if (!agent_done_) poller.watch(agent_.descriptor(), agent_.events(), [this] { hear_agent(); });
    if (!links_) return;
    for (Child& child : children_) {
        if (child.login) child.login->watch(poller);
        if (child.arrived || child.done) continue;
        poller.at(child.arrival_due, [this, &child] {
            if (child.arrived || child.done) return;
            const std::string words = child.login ? child.login->last_words() : "";
            lose(child, fmt::format("no answer within the --launch-timeout of {} s{}{}",
                                    static_cast<double>(invitation_.reach.timeout_milliseconds) / 1000,
                                    words.empty() ? "" : ": ", words));
        });
    }
    poller.watch(child_signals_->descriptor(), POLLIN, [this] {
        child_signals_->next();
        for (Child& child : children_) check_login(child);
        check_steps();
    });
    steps_.watch(poller);
    links_->watch(poller, listener_);
}

void Branches::hear_agent() {
    agent_.flush();
    // Only where there are several hosts is it worth saying which.
    const bool alone = invitation_.names.size() == 1;
    const std::string name = invitation_.names[invitation_.node];
    for (int i = 0; i < messages_per_turn && !agent_done_; ++i) {
        auto message = agent_.receive();
        if (!message) break;
        if (auto* failure = std::get_if<Failure>(&*message); failure && !alone)
            failure->text = fmt::format("on {}, {}", name, failure->text);
        agent_done_ = std::holds_alternative<Done>(*message);
        if (!agent_done_) hear_(*message);
    }
    if (agent_done_ || !agent_.ended()) return;
    agent_done_ = true;
    hear_(Failure{1, fmt::format("the agent that ran the ranks{} has died, so the job was ended",
                                 alone ? "" : " on " + name)});
}

void Branches::hear_link(int node, LinkMessage message) {
    if (node == invitation_.parent) return parent_.message(node, std::move(message));
    Child* child = child_at(node);
    const auto* news = std::get_if<FromAgent>(&message);
    if (!child || !news || child->done) return;
    if (!std::exchange(child->arrived, true)) links_->send(node, Pong{});
    child->invitation.reset();
    child->done = std::holds_alternative<Done>(*news);
    if (!child->done) pass_up(*news);
}

void Branches::check_login(Child& child) {
    const auto status = child.done || child.doubted || !child.login ? std::nullopt : child.login->status();
    if (!status) return;
    if (child.arrived) {
        // It may only have lost its rail, or been killed here.
        child.doubted = true;
        return links_->doubt(child.node);
    }
    // A site may have set its scheduler up for ssh alone.
    const bool lacks_input = child.way == Way::login && *status == no_input_status;
    if (child.way != Way::scheduler && !lacks_input) return lose(child, reason_for_end(*child.login));
    if (!lacks_input)
        child.earlier_failure = fmt::format("{}: {}; then ssh: ", launcher_of(invitation_.reach.scheduler),
                                            reason_for_end(*child.login));
    child.way = lacks_input ? Way::login_without_input : Way::login;
    if (const Result<> started = log_in(child); !started) lose(child, started.error().message);
}

void Branches::check_steps() {
    while (const auto step = steps_.take_ended()) {
        const std::string reason = reason_for_end(*step->srun);
        bool has_child = false;
        for (Child& child : children_) {
            const auto node = allocated_name(invitation_.reach, invitation_.names[child.node]);
            if (!node || !step->nodes.contains(*node)) continue;
            has_child = true;
            if (!child.done) child.arrived ? links_->doubt(child.node) : lose(child, reason);
        }
        if (!has_child) hear_(Failure{1, "the job's step under Slurm has ended: " + reason});
    }
}

void Branches::lose(Child& child, const std::string& reason) {
    links_->forget(child.node);
    child.login.reset();
    child.invitation.reset();
    child.lost = true;
    if (std::exchange(child.done, true)) return;
    const std::string& name = invitation_.names[child.node];
    if (child.arrived)
        return hear_(
            Failure{1, fmt::format("the agent on {} is lost, so the job was ended: {}", name, reason)});
    const std::string text = fmt::format("cannot start on {}: {}{}", name, child.earlier_failure, reason);
    if (child.node >= invitation_.end)
        hear_(Unreached{child.node, text});
    else
        hear_(Failure{1, text});
}

bool Branches::done() const {
    return agent_done_ &&
           std::all_of(children_.begin(), children_.end(), [](auto& child) { return child.done; });
}

std::vector<std::string> Branches::unfinished_hosts() const {
    std::vector<std::string> names;
    for (const Child& child : children_)
        if (!child.done) names.push_back(invitation_.names[child.node]);
    return names;
}

void Branches::dismiss(std::optional<SteadyClock::time_point> deadline) {
    if (!links_) return;
    for (Child& child : children_) {
        if (child.arrived && !child.lost) {
            links_->send(child.node, Shutdown{});
        } else {
            links_->forget(child.node);
            child.login.reset();
        }
    }
    if (!deadline || SteadyClock::now() < *deadline) links_->close();
    steps_.end_input();
    // A login whose rail is cut never ends by itself.
    const auto until =
        std::min(SteadyClock::now() + parting_time, deadline.value_or(SteadyClock::time_point::max()));
    const auto logged_in = [](const Child& child) { return child.login && !child.login->status(); };
    while ((steps_.running() || std::ranges::any_of(children_, logged_in)) && SteadyClock::now() < until) {
        Poller poller;
        poller.watch(child_signals_->descriptor(), POLLIN, [this] { child_signals_->next(); });
        poller.wake_after(until - SteadyClock::now());
        poller.wait();
    }
    children_.clear();
}

}  // namespace hawser::launcher
