// Under another launcher, each host's first rank runs Hawser's mpirun as a watcher. The watchers form
// mpirun's usual tree, and explain deadlocks, print backtraces and write the report. The job does not depend
// on them.
//
//   first rank:  WatchOrder    watcher:  WatchOffer
//   first rank:  WatchOffers, of all hosts. Every rank then joins its watcher as it would an agent.
#pragma once

#include "job/channel.hpp"
#include "job/protocol.hpp"

namespace hawser::job::foreign {

inline constexpr const char* watcher_option = "--watch-this-host";

struct WatchOrder {
    std::uint32_t version = protocol_version;
    Token secret{};
    std::uint64_t job_id = 0;
    int host = 0;
    RankLayout layout;
    std::vector<std::string> host_names;
    std::vector<std::string> command;
};

struct WatchOffer {
    std::string socket;  // Empty if it cannot watch, and then the refusal says why.
    std::string refusal;
    std::vector<std::byte> card;
    bool reported = false;  // Only the first host's settings count for these two.
    bool traced = false;
};

struct WatchOffers {
    std::vector<WatchOffer> by_host;
};

using ToWatcher = std::variant<WatchOrder, WatchOffers>;
using FromWatcher = std::variant<WatchOffer>;

class WatcherLink {
public:
    // For a host's first rank. With no offers, its watcher is sent away.
    WatchOffer start(WatchOrder order);
    void confirm(const WatchOffers& offers);

    void join(const std::string& socket, int rank, const Token& secret);
    bool joined() const { return agent_.descriptor() >= 0 && !agent_.ended(); }
    int descriptor() const { return agent_.descriptor(); }
    void tell(const FromRank& message, int attachment);
    void collect_questions(News& news);
    // The first rank waits for the watcher's end, since its launcher would kill what it left running.
    void finish();

private:
    Channel<ToWatcher, FromWatcher> watcher_{{}, 0};
    Channel<FromRank, ToRank> agent_{{}, 0};
};

}  // namespace hawser::job::foreign
