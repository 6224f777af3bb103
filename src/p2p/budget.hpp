// The receiver's side of credits: shares out the memory that messages may take before their receives.
//
// A peer's window is the sum of its unspent credit, its messages that are on their way or kept here,
// and what it is owed for those that have been received.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "p2p/allowance.hpp"
#include "p2p/message.hpp"

namespace hawser::p2p {

class Budget {
public:
    // `fetch` brings the payload of an uncredited message, for which room has been found.
    Budget(Services& services, route::Router& router, std::size_t job_size,
           FunctionRef<void(Message&)> fetch);

    // A message that was paid for needs no more memory here.
    void release(PeerId peer, std::size_t payload_bytes) {
        if ((countdown_of(peer) -= cost_of(payload_bytes)) < 0) [[unlikely]]
            on_batch(peer);
    }

    // False if no honest peer could have had the credit for a message of this size.
    bool could_have_granted(PeerId peer, std::size_t payload_bytes);

    // The peer lacked credit for this RTS. `kept` is its record, unless a receive was waiting.
    void on_uncredited(PeerId peer, const wire::Rts& rts, Message* kept);
    // Whether any uncredited message waits for room.
    bool exhausted();
    // `listener` runs, in a handler, whenever that begins to hold.
    void on_exhausted(FunctionRef<void()> listener) { on_exhausted_ = listener; }
    std::vector<PeerId> uncredited_peers() const;

    // The time of the latest review, by which kept messages are dated without reading the clock.
    Duration coarse_time() const { return reviewed_at_; }
    // A message that only passes through says nothing of whether the backlog is being received.
    void on_received(const Message& kept) {
        backlog_received_ |= reviewed_at_ - kept.kept_since >= backlog_age;
    }

    struct Review {
        bool backlog_received;  // Some of it, since the last review.
        Duration quiet;         // Since that, or since an uncredited message last found room.
    };
    // To be called now and then while it is exhausted. It takes back idle credit, and shares that out.
    Review review();

    // Grants the peer more than the budget has: `amount`, or else half as much again as the peer has.
    // False if none of its messages waits for room.
    bool overdraw(PeerId peer, std::optional<Credit> amount = std::nullopt);
    // Takes back the peer's window.
    void forget(PeerId peer);

    route::Router& router() { return router_; }

private:
    // Why a peer has been asked for credit, if it has yet to answer.
    enum class Recall : std::uint8_t { none, idle, crossed };

    struct Account : Link<> {
        Account(PeerId of, Credit opening) : peer(of), window(opening), batch(batch_of(opening)) {}

        PeerId peer;
        Credit window;
        Credit batch;  // Where its countdown started.
        Credit owed = 0;
        Credit overdraft = 0;  // Granted on top of the window, and repaid before anything else.
        Duration last_used{};
        Recall recall = Recall::none;
        bool granted = false;  // Anything, since crossed credit was last recalled.
        List<Message, ByWantOfCredit> uncredited;
    };

    static constexpr Duration backlog_age = std::chrono::seconds(1);

    static Credit batch_of(Credit window) { return window / 4; }

    Credit& countdown_of(PeerId peer) {
        Credit* const known = countdowns_.find(peer);
        return known ? *known : countdowns_.add(peer, batch_of(opening_));
    }
    [[gnu::noinline]] void on_batch(PeerId peer);
    Account& account(PeerId peer);
    void tally(Account& account);
    void pay(Account& account);
    bool widen(Account& account, Credit wanted);
    Credit narrow(Account& account, Credit most);
    void grant(Account& account, std::uint64_t recall);
    void recall_crossed(Account& account, Credit cost);
    void recall_idle(Duration now);
    void share_out();
    void on_return(PeerId peer, const wire::CreditReturn& returned, std::span<const std::byte>);

    PeerMap<Credit> countdowns_;  // How much more is released before the peer is paid.
    std::unordered_map<PeerId, Account> accounts_;
    List<Account> needy_;  // Has every account with uncredited messages.
    Services& services_;
    route::Router& router_;
    FunctionRef<void(Message&)> fetch_;
    FunctionRef<void()> on_exhausted_;
    Credit opening_;
    Credit free_;
    Duration next_recall_{};
    Duration reviewed_at_{};
    Duration quiet_since_{};
    bool backlog_received_ = false;
    bool room_found_ = false;  // For an uncredited message, since the last review.
    bool overdrawn_ = false;   // Ever.
};

}  // namespace hawser::p2p
