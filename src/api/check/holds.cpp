#include "api/check/holds.hpp"

namespace hawser::api::checking {
namespace {

using namespace std::chrono_literals;

// No deadlock can be proved while a rank polls or has other threads, so a hold does not wait for ever.
constexpr Duration patience_with_threads = 50ms;
constexpr Duration patience = 5s;

}  // namespace

Ticket Holds::expect_answer() {
    unanswered_.insert(++last_ticket_);
    return last_ticket_;
}

void Holds::on_answer(Ticket ticket) {
    unanswered_.erase(ticket);
    for (auto next = watched_.begin(); next != watched_.end();) {
        const auto entry = next++;
        if (entry->second.erase(ticket) == 0 || !entry->second.empty()) continue;
        engine_.job().tell_agent(job::HoldsMet{entry->first});
        watched_.erase(entry);
    }
}

void Holds::hold(Ticket ticket, Site& site, p2p::Observer::Description describe) {
    if (answered(ticket) || !applies_to(site)) return;
    p2p::Messenger& messenger = engine_.messenger();
    Held held;
    held.ticket = ticket;
    held_.push_back(held);
    const auto over = [&] { return answered(ticket) || held.released || messenger.troubled(); };
    const auto wait_for = [&](Duration time) {
        bool due = false;
        const auto ring = [&] { due = true; };
        Timer timer(engine_.progress().timers(), ring);
        timer.run_within(time);
        messenger.wait_until([&] { return due || over(); }, describe);
    };
    whole_or_fatal([&] {
        wait_for(patience_with_threads);
        if (!over() && messenger.waits().other_threads() == p2p::OtherThreads::none) wait_for(patience);
    });
    site.relaxed |= held.released || !answered(ticket);
}

bool Holds::watch(std::uint64_t question) {
    for (const Held* held = held_.first(); held; held = held_.after(*held))
        if (!answered(held->ticket)) watched_[question].insert(held->ticket);
    return watched_.contains(question);
}

void Holds::release() {
    for (Held* held = held_.first(); held; held = held_.after(*held))
        for (const auto& [question, tickets] : watched_) held->released |= tickets.contains(held->ticket);
}

}  // namespace hawser::api::checking
