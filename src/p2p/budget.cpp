#include "p2p/budget.hpp"

namespace hawser::p2p {
namespace {

using namespace std::chrono_literals;

// A peer that takes longer than this to use a batch has a wider window than it needs.
constexpr Duration idle_time = 100ms;
constexpr Duration time_between_recalls = 10ms;

}  // namespace

Budget::Budget(Services& services, route::Router& router, std::size_t job_size,
               FunctionRef<void(Message&)> fetch)
    : services_(services),
      router_(router),
      fetch_(fetch),
      opening_(opening_credit(services.settings, job_size)),
      free_(static_cast<Credit>(services.settings.eager_budget) - opening_ * static_cast<Credit>(job_size)) {
    router.handle<wire::CreditReturn, &Budget::on_return>(*this);
}

Budget::Account& Budget::account(PeerId peer) {
    return accounts_.try_emplace(peer, peer, opening_).first->second;
}

bool Budget::could_have_granted(PeerId peer, std::size_t payload_bytes) {
    const std::size_t usual = most_opening_credit + services_.settings.eager_budget;
    return payload_bytes <= usual || static_cast<Credit>(payload_bytes - usual) <= account(peer).overdraft;
}

// Brings `owed` up to date, and starts the next batch.
void Budget::tally(Account& account) {
    Credit& countdown = countdown_of(account.peer);
    const Credit released = account.batch - countdown;
    const Credit repaid = std::min(released, account.overdraft);
    account.overdraft -= repaid;
    account.owed += released - repaid;
    countdown = account.batch = batch_of(account.window);
}

// What the peer is owed goes first to its uncredited messages, oldest first.
void Budget::pay(Account& account) {
    tally(account);
    while (Message* message = account.uncredited.first()) {
        const Credit cost = cost_of(message->rts.bytes);
        if (cost > account.owed) return recall_crossed(account, cost);
        account.owed -= cost;
        room_found_ = true;
        fetch_(*account.uncredited.pop_front());
    }
    if (account.owed != 0) grant(account, 0);
}

void Budget::grant(Account& account, std::uint64_t recall) {
    account.granted |= account.owed != 0;
    const auto amount = static_cast<std::uint64_t>(std::exchange(account.owed, 0));
    router_.tell(router_.channel(account.peer), wire::CreditGrant{amount, recall});
}

// A grant may have crossed the message on its way. The peer then waits, with credit that only this rank can
// spend on it.
void Budget::recall_crossed(Account& account, Credit cost) {
    if (account.recall != Recall::none || !std::exchange(account.granted, false)) return;
    account.recall = Recall::crossed;
    router_.tell(router_.channel(account.peer), wire::CreditGrant{0, static_cast<std::uint64_t>(cost)});
}

void Budget::on_batch(PeerId peer) {
    Account& used = account(peer);
    used.last_used = services_.clock.now();
    pay(used);
}

// No window grows past what it leaves free, so a flood from one peer leaves room for the next.
// True if it got all that it wanted.
bool Budget::widen(Account& account, Credit wanted) {
    const Credit given = std::clamp<Credit>((free_ - account.window + opening_) / 2, 0, wanted);
    free_ -= given;
    account.window += given;
    account.owed += given;
    return given == wanted;
}

// Returns how much went back to the budget.
Credit Budget::narrow(Account& account, Credit most) {
    const Credit taken = std::min(most, account.window - opening_);
    account.window -= taken;
    free_ += taken;
    return taken;
}

// Each shortage doubles the window, and each further send that lacks credit adds room for itself.
void Budget::on_uncredited(PeerId peer, const wire::Rts& rts, Message* kept) {
    Account& sender = account(peer);
    sender.last_used = services_.clock.now();
    const bool was_exhausted = exhausted();
    if (kept) {
        sender.uncredited.push_back(*kept);
        if (!sender.linked()) needy_.push_back(sender);
    }
    const Credit doubling = rts.uncredited == Uncredited::newly ? sender.window : 0;
    if (!widen(sender, std::max(doubling, 2 * cost_of(rts.bytes)))) recall_idle(sender.last_used);
    pay(sender);
    if (was_exhausted || !exhausted()) return;
    quiet_since_ = reviewed_at_ = sender.last_used;
    on_exhausted_();
}

void Budget::recall_idle(Duration now) {
    if (now < next_recall_) return;
    next_recall_ = now + time_between_recalls;
    for (auto& [peer, idle] : accounts_) {
        if ((idle.window == opening_ && idle.overdraft == 0) || idle.recall != Recall::none ||
            !idle.uncredited.empty() || now - idle.last_used < idle_time)
            continue;
        idle.last_used = now;
        tally(idle);
        idle.owed -= narrow(idle, idle.owed);
        idle.recall = Recall::idle;
        services_.counters.add(Counter::credit_recalls);
        grant(idle, wire::CreditGrant::beyond_opening);
    }
}

void Budget::on_return(PeerId peer, const wire::CreditReturn& returned, std::span<const std::byte>) {
    if (router_.failed(peer)) return;
    Account& returning = account(peer);
    const Recall recall = std::exchange(returning.recall, Recall::none);
    if (recall == Recall::none || returned.amount > wire::most_credit) return router_.reject(peer);
    auto spare = static_cast<Credit>(returned.amount);
    if (recall == Recall::idle) {
        const Credit repaid = std::min(spare, returning.overdraft);
        returning.overdraft -= repaid;
        spare -= repaid;
        // Whatever the opening credit keeps from going back to the budget is still the peer's.
        spare -= narrow(returning, spare);
    }
    returning.owed += spare;
    pay(returning);
    share_out();
}

void Budget::share_out() {
    for (Account* needy = needy_.first(); needy; needy = needy_.after(*needy)) {
        const Message* oldest = needy->uncredited.first();
        if (!oldest) continue;
        widen(*needy, std::max(needy->window, cost_of(oldest->rts.bytes)));
        pay(*needy);
    }
}

bool Budget::exhausted() {
    while (!needy_.empty() && needy_.first()->uncredited.empty()) needy_.pop_front();
    return !needy_.empty();
}

std::vector<PeerId> Budget::uncredited_peers() const {
    std::vector<PeerId> peers;
    for (const Account* needy = needy_.first(); needy; needy = needy_.after(*needy))
        if (!needy->uncredited.empty()) peers.push_back(needy->peer);
    return peers;
}

Budget::Review Budget::review() {
    reviewed_at_ = services_.clock.now();
    recall_idle(reviewed_at_);
    share_out();
    const bool backlog_received = std::exchange(backlog_received_, false);
    if (std::exchange(room_found_, false) || backlog_received) quiet_since_ = reviewed_at_;
    return {backlog_received, reviewed_at_ - quiet_since_};
}

// Overdrafts grow geometrically, since each takes a probe, and slowly, since the last may go unused.
bool Budget::overdraw(PeerId peer, std::optional<Credit> amount) {
    Account& needy = account(peer);
    const Message* oldest = needy.uncredited.first();
    if (!oldest) return false;
    tally(needy);
    const Credit extra = amount.value_or((needy.window + needy.overdraft) / 2) + cost_of(oldest->rts.bytes);
    needy.overdraft += extra;
    needy.owed += extra;
    needy.last_used = services_.clock.now();
    services_.counters.add(Counter::budget_overdrafts);
    pay(needy);
    if (!std::exchange(overdrawn_, true))
        services_.notify({NoticeId::over_budget,
                          "ranks were waiting for each other to receive, with no room left for early "
                          "messages; those now take as much memory as they need."});
    return true;
}

void Budget::forget(PeerId peer) {
    if (const auto found = accounts_.find(peer); found != accounts_.end()) {
        narrow(found->second, found->second.window);
        accounts_.erase(found);
    }
    if (Credit* const countdown = countdowns_.find(peer)) *countdown = batch_of(opening_);
}

}  // namespace hawser::p2p
