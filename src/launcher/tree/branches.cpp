#include "launcher/tree/branches.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "launcher/environment.hpp"
#include "launcher/tree/identity.hpp"

namespace hawser::launcher {
namespace {

constexpr int messages_per_turn = 16;
constexpr auto parting_time = std::chrono::milliseconds(500);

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
    hear_(Arrived{invitation_.node, host_identity()});
    const std::int64_t first = invitation_.node + 1;
    const std::int64_t below = invitation_.end - first;
    const std::int64_t count = std::min<std::int64_t>(below, invitation_.reach.fan_out);
    for (std::int64_t i = 0; i < count; ++i)
        if (const auto started = start_child(static_cast<int>(first + i * below / count),
                                             static_cast<int>(first + (i + 1) * below / count));
            !started)
            lose(children_.back(), started.error().message);
}

Result<> Branches::graft(int node) {
    const Result<> started = start_child(node, node + 1);
    if (started) return {};
    children_.pop_back();
    return Error{Fault::system,
                 fmt::format("cannot start on {}: {}", invitation_.names[node], started.error().message)};
}

Result<> Branches::start_child(int node, int end) {
    Invitation theirs = invitation_;
    theirs.node = node;
    theirs.end = end;
    theirs.parent = invitation_.node;
    theirs.parent_card = links_->card();
    const auto due = SteadyClock::now() + std::chrono::milliseconds(invitation_.reach.timeout_milliseconds);
    Child& child = children_.emplace_back(Child{node, end, nullptr, due});
    if (auto named = links_->introduce(node, {}, invitation_.names[node]); !named) return named;
    auto login = Login::start(theirs);
    if (!login) return login.error();
    child.login = std::move(*login);
    return {};
}

Branches::Child* Branches::child_at(int node) {
    const auto found =
        std::find_if(children_.begin(), children_.end(), [&](auto& child) { return child.node == node; });
    return found == children_.end() ? nullptr : &*found;
}

void Branches::send(const ToAgent& order) {
    if (const auto* launch = std::get_if<Launch>(&order)) return send_launch(*launch);
    send_to_children(order);
    if (!agent_done_ && (!std::holds_alternative<Input>(order) || input_nodes_.contains(invitation_.node)))
        agent_.send(order);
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
    const bool is_input = std::holds_alternative<Input>(order);
    for (const Child& child : children_)
        if (child.arrived && !child.done &&
            (!is_input || input_nodes_.lower_bound(child.node) != input_nodes_.lower_bound(child.end)))
            links_->send(child.node, order);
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
            const std::string words = child.login->last_words();
            lose(child, fmt::format("no answer within the --launch-timeout of {} s{}{}",
                                    static_cast<double>(invitation_.reach.timeout_milliseconds) / 1000,
                                    words.empty() ? "" : ": ", words));
        });
    }
    poller.watch(child_signals_->descriptor(), POLLIN, [this] {
        child_signals_->next();
        for (Child& child : children_) check_login(child);
    });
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
    child->done = std::holds_alternative<Done>(*news);
    if (!child->done) hear_(*news);
}

void Branches::check_login(Child& child) {
    const auto status = child.done || child.doubted ? std::nullopt : child.login->status();
    if (!status) return;
    if (child.arrived) {
        // It may only have lost its rail, or been killed here.
        child.doubted = true;
        return links_->doubt(child.node);
    }
    const std::string words = child.login->last_words();
    lose(child, words.empty() ? fmt::format("the launch agent ended with status {}", *status) : words);
}

void Branches::lose(Child& child, const std::string& reason) {
    links_->forget(child.node);
    child.login.reset();
    if (std::exchange(child.done, true)) return;
    const std::string& name = invitation_.names[child.node];
    if (child.arrived)
        return hear_(
            Failure{1, fmt::format("the agent on {} is lost, so the job was ended: {}", name, reason)});
    const std::string text = fmt::format("cannot start on {}: {}", name, reason);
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
        if (child.arrived && child.login) {
            links_->send(child.node, Shutdown{});
        } else {
            links_->forget(child.node);
            child.login.reset();
        }
    }
    if (!deadline || SteadyClock::now() < *deadline) links_->close();
    // A login whose rail is cut never ends by itself.
    const auto until =
        std::min(SteadyClock::now() + parting_time, deadline.value_or(SteadyClock::time_point::max()));
    for (Child& child : children_)
        while (child.login && !child.login->status() && SteadyClock::now() < until) {
            Poller poller;
            poller.watch(child_signals_->descriptor(), POLLIN, [this] { child_signals_->next(); });
            poller.wake_after(until - SteadyClock::now());
            poller.wait();
        }
    children_.clear();
}

}  // namespace hawser::launcher
