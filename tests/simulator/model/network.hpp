// Times the schedules of all ranks on a network that has only a latency and a bandwidth.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "coll/schedule.hpp"

namespace hawser::simulator {

inline constexpr int latency_microseconds = 2;
inline constexpr int bytes_per_microsecond = 12'500;

// Each rank has one port, which sends one message and receives one at a time. A message starts once
// both ends have posted it. It takes each of the two ports for a latency and its bytes, queues at the
// second if that is busy, and is over for both ends when it has arrived. Nothing else takes time.
class ModelledNetwork {
public:
    // In the order of ranks, which must be those of its peers.
    void add_rank(const coll::Schedule& schedule);
    // When the last rank is done, in microseconds. It is a Violation if one never is.
    double run();

private:
    // Small, since there are tens of millions at 4,096 ranks.
    struct Message {
        std::uint32_t bytes;
        std::uint16_t peer;
        bool outgoing;
        bool ends_round;
    };
    struct Process {
        std::vector<Message> messages;
        std::size_t next = 0;
        std::vector<std::size_t> unmatched;  // Places in `messages`, in the order of posting.
        std::vector<std::size_t> ready;      // A heap of those of its matched sends.
        int unfinished = 0;
        double round_ends = 0;
        bool sending = false;
        double out_free = 0;
        double in_free = 0;
    };
    struct Event {
        // At any one time, all that is posted then is known before a port picks its next message.
        enum class Kind { post, transmit };
        bool operator>(const Event& other) const {
            return std::tie(time, kind, rank) > std::tie(other.time, other.kind, other.rank);
        }
        double time;
        Kind kind;
        int rank;
    };

    void at(double time, Event::Kind kind, int rank);
    void post_round(int rank, double now);
    void post(int rank, std::size_t place, double now);
    void transmit(int rank, double now);
    void finish_one(int rank, double time);

    std::vector<Process> processes_;
    std::vector<Event> due_;
};

}  // namespace hawser::simulator
