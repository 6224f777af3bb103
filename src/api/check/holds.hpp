// Finds deadlocks that buffering hides, by letting them happen.
//
// MPI lets a standard send wait for its receive, and a collective call for all of its members. The checker
// does the operation as usual, and then holds the call until that has come about. If mpirun proves a
// deadlock, it releases the holds, and the job goes on as it would have. If all that was held is matched
// after all, the deadlock was one that only buffering hides, and mpirun reports it. Otherwise another finding
// has the cause.
#pragma once

#include <map>
#include <set>
#include <unordered_set>

#include "api/check/notes.hpp"
#include "api/check/reporter.hpp"

namespace hawser::api::checking {

class Holds {
public:
    explicit Holds(Engine& engine) : engine_(engine) {}

    // Whether a call from there would be held at all. Only an agent can release one.
    bool applies_to(const Site& site) const { return !site.relaxed && engine_.job().has_agent(); }

    Ticket expect_answer();
    void on_answer(Ticket ticket);
    bool answered(Ticket ticket) const { return !unanswered_.contains(ticket); }

    // Waits for the answer. If it gives up, the site is relaxed, so that it costs that time only once.
    void hold(Ticket ticket, Site& site, p2p::Observer::Description describe);

    // The launcher is asking what the rank waits for. It will hear when all that is held now has been
    // matched. Returns whether anything is held.
    bool watch(std::uint64_t question);
    // Ends the holds that are being watched.
    void release();

private:
    struct Held : Link<> {
        Ticket ticket = 0;
        bool released = false;
    };

    Engine& engine_;
    Ticket last_ticket_ = 0;
    std::unordered_set<Ticket> unanswered_;
    std::map<std::uint64_t, std::set<Ticket>> watched_;  // Those yet to be answered, by question.
    List<Held> held_;
};

}  // namespace hawser::api::checking
