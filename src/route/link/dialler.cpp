#include <fmt/format.h>

#include "route/link/peer_link.hpp"

namespace hawser::route::link {
namespace {

using namespace std::chrono_literals;
using transport::Dialling;
using transport::Network;
using transport::Parting;

constexpr Duration redial_delay = 2ms;
constexpr Duration shortest_retry = 20ms;
constexpr Duration longest_retry = 500ms;
constexpr Duration search_interval = 5s;
// A rail that fails within this time of its making may be one that only half works.
constexpr Duration youth = 5s;
// A module that has never led to the peer is given up after this, if another does.
constexpr Duration longest_search = 3s;
// A last resort is dialled after this, unless a faster module has answered or a rail has just failed.
constexpr Duration head_start = 200ms;
// Neither of those two times is over before this many rounds of dialling. In a first wide exchange, both ends
// may spend all of it on making queue pairs for other peers.
constexpr int rounds_in_head_start = 8;
constexpr int rounds_in_longest_search = 18;
// A peer that has never been reached is named after this. The launcher adds a second, to merge notices.
constexpr Duration longest_quiet_wait = 2500ms;
constexpr Duration longest_quiet_wait_while_connecting = 10s;

// How long a module is left alone. One setback is chance; then the time doubles, up to about a minute.
Duration back_off(int setbacks) {
    return setbacks < 2 ? Duration{} : Duration(250ms) * (1 << std::min(setbacks - 2, 8));
}

}  // namespace

Dialler::Dialler(PeerLink& link, LinkContext& context)
    : link_(link),
      context_(context),
      histories_(context.networks.size()),
      reconnect_timer_(context.services.progress.timers(),
                       FunctionRef<void()>::to<&Dialler::reconnect>(*this)) {}

Dialler::History& Dialler::history_of(const Network& network) {
    const auto module = std::find(context_.networks.begin(), context_.networks.end(), &network);
    return histories_[module - context_.networks.begin()];
}

void Dialler::search(Duration delay) {
    if (link_.phase_ != Phase::active) return;
    search_began_ = counted_until_ = context_.services.clock.now();
    rounds_ = 0;
    reconnect_timer_.run_within(delay);
}

bool Dialler::searched_long() const {
    return context_.services.clock.now() - search_began_ >= longest_search &&
           rounds_ >= rounds_in_longest_search;
}

void Dialler::search_for_more() {
    if (link_.rails_.size() < histories_.size() &&
        context_.services.clock.now() - search_began_ >= search_interval)
        search();
}

void Dialler::hang_up() {
    for (Network* network : context_.networks) network->hang_up(link_.peer_);
    if (link_.phase_ > Phase::active) reconnect_timer_.cancel();
}

void Dialler::on_rail(Network& network) {
    network.hang_up(link_.peer_);
    history_of(network).has_worked = true;
    history_of(network).held = false;
}

// A peer that has given up on this process takes each call only to close it.
void Dialler::on_dropped() { search(std::clamp(stranded_for_ / 4, redial_delay, longest_retry)); }

void Dialler::on_failure(const RailState& state) {
    const Duration now = context_.services.clock.now();
    History& history = history_of(state.network);
    history.setbacks = now - state.made_at < youth ? history.setbacks + 1 : 0;
    history.last_setback = now;
}

bool Dialler::misses(std::size_t module) const {
    const Network& network = *context_.networks[module];
    return link_.phase_ == Phase::active && histories_[module].has_worked && !link_.uses(network) &&
           !(network.last_resort() && link_.connected());
}

void Dialler::on_module_restored(const Network& network) {
    history_of(network).setbacks = 0;
    search();
}

void Dialler::on_module_added() {
    histories_.resize(context_.networks.size());
    search();
}

// Dials wherever a rail is missing, and counts the time spent without any.
void Dialler::reconnect() {
    link_.dropped_.clear();
    if (link_.phase_ != Phase::active) return;
    if (context_.closing && !link_.connected() && link_.settled()) return link_.end(Parting::gentle);
    if (context_.lacks_card(link_.peer_)) return;

    const Duration now = context_.services.clock.now();
    const bool has_faster_rail = link_.connected() && !link_.rails_.front()->network.last_resort();
    const bool patient =
        link_.losses_.empty() && (now - search_began_ < head_start || rounds_ < rounds_in_head_start);
    ++rounds_;
    Round round;
    bool faster_may_answer = false;
    for (std::size_t module = 0; module < histories_.size() && link_.phase_ == Phase::active; ++module) {
        Network& network = *context_.networks[module];
        if (link_.uses(network)) continue;
        const History& history = histories_[module];
        const bool needless = network.last_resort() && (has_faster_rail || faster_may_answer);
        const bool hopeless = link_.connected() && !history.has_worked && !history.held &&
                              history.setbacks == 0 && searched_long();
        // With no rail at all, the other modules get only a head start over one that keeps failing.
        const Duration pause =
            std::min(back_off(history.setbacks), link_.connected() ? Duration::max() : longest_retry);
        if (needless || hopeless) {
            network.hang_up(link_.peer_);
        } else if (now - history.last_setback < pause) {
            reconnect_timer_.run_within(history.last_setback + pause - now);
        } else {
            dial(module, round);
            faster_may_answer |= patient && round.dialling && !network.last_resort();
        }
    }
    if (link_.phase_ != Phase::active) return;
    if (link_.connected())
        explain_slow_path();
    else
        count_time_without_rail(round);
    if (link_.phase_ == Phase::active && (round.dialling || !link_.connected()))
        reconnect_timer_.run_within(
            std::clamp(std::max(now - search_began_, stranded_for_) / 4, shortest_retry, longest_retry));
}

void Dialler::dial(std::size_t module, Round& round) {
    Network& network = *context_.networks[module];
    const transport::Prospect prospect = network.reach(link_.peer_);
    if (const auto* fatal = std::get_if<transport::Fatal>(&prospect)) {
        if (context_.inbox->on_fatal) context_.inbox->on_fatal(fatal->error);
        return link_.fail(fatal->error.message);
    }
    const auto* refusal = std::get_if<transport::NotByMe>(&prospect);
    const Dialling outcome =
        refusal ? Dialling{Dialling::State::unanswered, refusal->reason} : network.dial(link_.peer_);
    if (outcome.state == Dialling::State::narrow) avoid_narrow_path(module, outcome.reason);
    histories_[module].held = outcome.state == Dialling::State::held;
    if (!network.last_resort()) histories_[module].obstacle = outcome.reason;
    round.dialling |= !refusal;
    round.connecting |= outcome.state == Dialling::State::connecting;
    round.held |= histories_[module].held;
    round.refused |= outcome.state == Dialling::State::refused;
    transport::add_reason(round.reasons, network.name(), outcome.reason);
}

// The rail is done without while there is another. Where there is none, smaller packets may get through.
void Dialler::avoid_narrow_path(std::size_t module, const std::string& reason) {
    constexpr int setbacks_for_two_seconds = 5;
    Network& network = *context_.networks[module];
    History& history = histories_[module];
    if (link_.connected()) {
        network.hang_up(link_.peer_);
        history.setbacks = std::max(history.setbacks + 1, setbacks_for_two_seconds);
        history.last_setback = context_.services.clock.now();
    } else if (!network.shrink_packets(link_.peer_)) {
        return;
    }
    if (std::exchange(history.said_narrow, true)) return;
    context_.services.notify(
        {NoticeId::mtu_mismatch,
         fmt::format(
             "link {} to {} half works ({}); {}. No data was lost.", network.name(), link_.host(), reason,
             link_.connected() ? "it is avoided until that is mended" : "smaller packets are used on it")});
}

// Says once why a host with a fast device reaches a peer by a last resort. Where a fast rail has worked
// and then failed, the notice of that failure has said it.
void Dialler::explain_slow_path() {
    if (context_.said_slow || !link_.connected() || !link_.rails_.front()->network.last_resort()) return;
    if (rounds_ == 0) return;  // Its card may not have come.
    std::string reasons = context_.unused_device;
    for (std::size_t module = 0; module < histories_.size(); ++module) {
        Network& network = *context_.networks[module];
        if (network.last_resort()) continue;
        const transport::Prospect prospect = network.reach(link_.peer_);
        const auto* refusal = std::get_if<transport::NotByMe>(&prospect);
        const bool still_trying = histories_[module].held || !searched_long();
        if (histories_[module].has_worked || (!refusal && still_trying)) return;
        transport::add_reason(reasons, network.name(),
                              refusal ? refusal->reason : histories_[module].obstacle);
    }
    if (reasons.empty()) return;
    context_.said_slow = true;
    context_.services.notify({NoticeId::slow_network,
                              fmt::format("{} is reached by TCP, though this host has a faster device ({}).",
                                          link_.host(), reasons)});
}

void Dialler::count_time_without_rail(const Round& round) {
    const Duration now = context_.services.clock.now();
    if (!round.reasons.empty()) obstacles_ = round.reasons;
    // A long gap means that this process was itself stopped, and has not been trying.
    if (!round.held) stranded_for_ += std::min(now - counted_until_, 2 * longest_retry);
    counted_until_ = now;
    // The peer has finished first. Another host at a wrong address refuses too, hence the wait.
    if (context_.closing && round.refused && !round.held &&
        (link_.sequencer.bytes_received() != 0 || stranded_for_ > longest_search))
        return link_.end(Parting::abrupt);

    const std::size_t grace = context_.services.settings.grace_seconds;
    if (stranded_for_ > std::max<Duration>(std::chrono::seconds(grace), longest_retry))
        return link_.fail(
            fmt::format("nothing has reached {} for {} s ({})", link_.host(), grace, obstacles_));
    const bool never_reached =
        std::ranges::none_of(histories_, [](auto& each) { return each.has_worked || each.said_narrow; });
    const Duration quiet_wait = round.connecting ? longest_quiet_wait_while_connecting : longest_quiet_wait;
    if (stranded_for_ < quiet_wait || !never_reached || context_.closing || std::exchange(said_silent_, true))
        return;
    const std::string rank =
        index_of(link_.peer_) < context_.job_size ? fmt::format("rank {}; ", index_of(link_.peer_)) : "";
    context_.services.notify(
        {NoticeId::peer_silent,
         fmt::format("nothing has reached {} so far ({}{}). It is tried for {} s in all.", link_.host(), rank,
                     obstacles_, grace)});
}

}  // namespace hawser::route::link
