// One job's business cards. A node gets those that it asks for, as soon as they are there.
#pragma once

#include <map>

#include "launcher/messages.hpp"

namespace hawser::launcher {

class CardDirectory {
public:
    void publish(const CardOf& card) {
        cards_[{card.round, card.rank}] = card.bytes;
        // No rank is still that far behind, since each start of MPI ends with a barrier.
        cards_.erase({card.round - 2, card.rank});
        if (const auto askers = askers_.extract({card.round, card.rank}))
            for (const int node : askers.mapped()) answers_[node].push_back(card);
    }

    void ask(const CardsWanted& wanted) {
        for (const CardOf& each : wanted.cards)
            if (const auto known = cards_.find({each.round, each.rank}); known != cards_.end())
                answers_[wanted.node].push_back({each.round, each.rank, known->second});
            else
                askers_[{each.round, each.rank}].push_back(wanted.node);
    }

    // By node.
    std::map<int, std::vector<CardOf>> take_answers() { return std::exchange(answers_, {}); }

private:
    using Name = std::pair<int, int>;  // A round and a rank.

    std::map<Name, std::string> cards_;
    std::map<Name, std::vector<int>> askers_;
    std::map<int, std::vector<CardOf>> answers_;
};

}  // namespace hawser::launcher
