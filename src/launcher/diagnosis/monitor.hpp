// An agent's watch on its ranks: it samples their status pages, and passes on the coordinator's questions.
#pragma once

#include <functional>
#include <map>
#include <optional>

#include "base/mapping.hpp"
#include "base/poller.hpp"
#include "job/status_page.hpp"
#include "launcher/messages.hpp"
#include "symbols/symbols.hpp"

namespace hawser::launcher {

// Ranks go by their process numbers.
class Monitor {
public:
    using Asker = std::function<void(const job::Question&)>;

    explicit Monitor(ChannelToCoordinator& coordinator) : coordinator_(coordinator) {}

    void note_start(int node, int process, pid_t pid, Asker ask);
    // `holder` is the process that called MPI_Init, which may be a child of the one that was started.
    void take_page(int process, pid_t holder, const Descriptor& memory);
    void hear(int process, job::RankStatus status);
    void note_finish(int process);
    // Sends the backtrace of a holder that has crashed, once.
    void note_disconnection(int process);
    void note_exit(int process);

    void survey(const job::Question& question);
    void watch(Poller& poller);

private:
    using Time = SteadyClock::time_point;

    struct Rank {
        const job::StatusPage& page() const { return *reinterpret_cast<job::StatusPage*>(mapping->start()); }
        bool live() const { return mapping && !finalized; }

        pid_t pid = 0;
        Asker ask;
        std::optional<Mapping> mapping;
        bool finalized = false;
        bool owes_answer = false;
        std::optional<job::RankStatus> answer;  // To the survey under way.

        std::uint64_t entered = 0;
        std::uint64_t left = 0;
        std::uint64_t entered_at_tick = 0;
        std::uint64_t calls_per_second = 0;
        Time changed_at;
        Time calling_since;
    };

    Rank* find(int process);
    void tick();
    static void sample(Rank& rank, Time now);
    static Activity activity_of(const Rank& rank, Time now);
    void ask(Rank& rank);
    void conclude_survey();
    RankView view_of(int process, Rank& rank, Time now);
    std::string backtrace_in(std::string_view backtrace);

    ChannelToCoordinator& coordinator_;
    int node_ = 0;
    std::map<int, Rank> ranks_;
    Time last_tick_ = SteadyClock::now();
    int stalled_ = 0;
    std::optional<job::Question> question_;
    Time asked_at_;
    symbols::Symbols symbols_;
};

}  // namespace hawser::launcher
