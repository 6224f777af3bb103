// The receiver's side of credits: shares out the memory that messages may take before their receives.
//
// A peer's window is the sum of its unspent credit, its messages that are on their way or kept here,
// and what it is owed for those that have been received.
#pragma once

#include <unordered_map>
#include <vector>

#include "p2p/allowance.hpp"
#include "p2p/message.hpp"

namespace hawser::p2p {

class Budget {
public:
    // `fetch` brings the payload of a starved message, for which room has been found.
    Budget(Services& services, route::Router& router, std::size_t job_size,
           FunctionRef<void(Message&)> fetch);

    // A message that was paid for needs no more memory here.
    void release(PeerId peer, std::size_t payload_bytes) {
        if (index_of(peer) >= countdowns_.size()) [[unlikely]]
            open_countdowns(peer);
        if ((countdowns_[index_of(peer)] -= cost_of(payload_bytes)) < 0) [[unlikely]]
            on_batch(peer);
    }

    // False if no honest peer could have had the credit for a message of this size.
    bool could_have_lent(PeerId peer, std::size_t payload_bytes);

    // The peer lacked credit for this offer. `kept` is its record, unless a receive was waiting.
    void on_starved(PeerId peer, const wire::Offer& offer, Message* kept);
    // Whether any starved message waits for room.
    bool exhausted();
    // Lends the peer more than the budget has. False if none of its messages waits for room.
    bool overdraw(PeerId peer);
    void on_peer_failed(PeerId peer);

    route::Router& router() { return router_; }

private:
    struct Account : Link<> {
        Account(PeerId of, Credit opening) : peer(of), window(opening), batch(batch_of(opening)) {}

        PeerId peer;
        Credit window;
        Credit batch;  // Where its countdown started.
        Credit owed = 0;
        Credit overdraft = 0;  // Lent on top of the window, and repaid before anything else.
        Duration last_used{};
        bool recalled = false;
        List<Message, ByStarvation> starved;
    };

    static Credit batch_of(Credit window) { return window / 4; }

    [[gnu::noinline]] void open_countdowns(PeerId last);
    [[gnu::noinline]] void on_batch(PeerId peer);
    Account& account(PeerId peer);
    void tally(Account& account);
    void pay(Account& account);
    bool widen(Account& account, Credit wanted);
    Credit narrow(Account& account, Credit most);
    void recall_idle(Duration now);
    void on_refund(PeerId peer, const wire::Refund& refund, std::span<const std::byte>);

    std::vector<Credit> countdowns_;  // By peer: how much more is released before it is paid.
    std::unordered_map<PeerId, Account> accounts_;
    List<Account> needy_;  // Has every account with starved messages.
    Services& services_;
    route::Router& router_;
    FunctionRef<void(Message&)> fetch_;
    Credit opening_;
    Credit free_;
    Duration next_recall_{};
};

}  // namespace hawser::p2p
