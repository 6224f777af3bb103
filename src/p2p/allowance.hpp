// The sender's side of credits: what this rank may still send to each peer without asking.
#pragma once

#include <cstdint>

#include "group/peer_map.hpp"
#include "p2p/wire.hpp"
#include "route/router.hpp"

namespace hawser::p2p {

using Credit = std::int64_t;  // Bytes of a receiver's memory.

// A kept message takes its payload, its record, and its places in the matcher's tables.
constexpr Credit cost_of(std::size_t payload_bytes) { return static_cast<Credit>(payload_bytes) + 384; }

// What every rank has with every other before they have exchanged a word.
inline constexpr std::size_t most_opening_credit = 512 << 10;
Credit opening_credit(const Settings& settings, std::size_t job_size);

class Allowance {
public:
    Allowance(route::Router& router, Credit opening);

    Credit& with(PeerId peer) {
        Account* const known = accounts_.find(peer);
        return (known ? *known : accounts_.add(peer, {opening_})).credit;
    }
    // Records that a send found too little, and says how its RTS is to report that.
    Uncredited note_uncredited(PeerId peer);
    void forget(PeerId peer);

    route::Router& router() { return router_; }

private:
    struct Account {
        Credit credit;
        bool uncredited = false;  // Since credit last came.
    };

    void on_credit(PeerId peer, const wire::CreditGrant& grant, std::span<const std::byte>);

    PeerMap<Account> accounts_;
    route::Router& router_;
    Credit opening_;
};

}  // namespace hawser::p2p
