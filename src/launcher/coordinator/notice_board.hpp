// Prints each notice once, after a short wait for the other ranks that have the same to say.
#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>

#include "base/notices.hpp"
#include "launcher/poller.hpp"

namespace hawser::launcher {

class NoticeBoard {
public:
    explicit NoticeBoard(std::size_t ranks) : ranks_(ranks) {}

    void post(int rank, const Notice& notice);
    // The lines that are due now. The poller wakes for the next.
    std::string take_due(Poller& poller);
    std::string take_all();

private:
    struct Pending {
        Notice notice;
        SteadyClock::time_point due;
    };

    std::string take_first();

    std::size_t ranks_;
    std::map<std::pair<NoticeId, std::string>, std::set<int>> seen_by_;
    std::deque<Pending> pending_;
};

}  // namespace hawser::launcher
