// What every transport must do. To add one, give it a `Wiring` and put that in the list below.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>
#include <thread>

#include "rank.hpp"
#include "transport/self/self_transport.hpp"

namespace hawser::transport {
namespace {

using Bytes = std::vector<std::byte>;

struct Recorded {
    friend bool operator==(const Recorded&, const Recorded&) = default;
    PeerId peer;
    FrameType type;
    Bytes header, payload;
};

struct Node : testing::RankBase {
    Node(int rank, int size) : RankBase(rank, size) {
        for (std::size_t type = 0; type < frame_type_count; ++type) {
            recorders[type] = {this, static_cast<FrameType>(type)};
            inbox.handlers[type] = recorders[type];
        }
    }

    struct Recorder {
        void operator()(const Frame& frame) const {
            node->received.push_back({frame.peer,
                                      type,
                                      {frame.header.begin(), frame.header.end()},
                                      {frame.payload.begin(), frame.payload.end()}});
        }
        Node* node;
        FrameType type;
    };
    std::array<Recorder, frame_type_count> recorders{};
    Inbox inbox;
    std::vector<Recorded> received;
    std::unique_ptr<Transport> transport;
};

struct Wiring {
    const char* name;
    int ranks;  // Rank 0 sends to the last.
    std::unique_ptr<Transport> (*make)(Node&, const Descriptor& memory);
};

const Wiring self{"self", 1, [](Node& node, const Descriptor&) -> std::unique_ptr<Transport> {
                      return std::make_unique<SelfTransport>(node.services, node.peers.self());
                  }};
const Wiring shared_memory{"shm", 3, [](Node& node, const Descriptor& memory) { return node.shm(memory); }};

class Conformance : public ::testing::TestWithParam<Wiring> {
protected:
    Conformance() {
        for (int rank = 0; rank < GetParam().ranks; ++rank) {
            Node& node = nodes.emplace_back(rank, GetParam().ranks);
            node.transport = GetParam().make(node, memory);
            EXPECT_TRUE(node.transport->open(node.inbox));
        }
    }

    Node& sender() { return nodes.front(); }
    Node& receiver() { return nodes.back(); }
    Endpoint& way_to(Node& node) {
        return *std::get<Reachable>(sender().transport->reach(node.peers.self())).endpoint;
    }

    Bytes noise(std::size_t bytes) {
        Bytes data(bytes);
        // Small values, so that old payload often looks like a flag.
        std::generate(data.begin(), data.end(), [&] { return static_cast<std::byte>(random() % 4); });
        return data;
    }

    // False if busy.
    bool send(Node& to, std::size_t header_bytes, std::size_t wanted) {
        Endpoint& endpoint = way_to(to);
        const Slot slot = endpoint.reserve(header_bytes, wanted);
        if (slot.busy()) return false;
        EXPECT_LE(slot.payload_bytes, wanted);
        EXPECT_GE(slot.payload_bytes, wanted <= indivisible_payload ? wanted : 1);
        const Recorded& frame = sent.emplace_back(
            Recorded{sender().peers.self(), static_cast<FrameType>(random() % frame_type_count),
                     noise(header_bytes), noise(slot.payload_bytes)});
        std::copy(frame.header.begin(), frame.header.end(), slot.header);
        std::copy(frame.payload.begin(), frame.payload.end(), slot.payload);
        endpoint.commit(frame.type);
        return true;
    }

    void send_short(std::size_t bytes) {
        Recorded frame{sender().peers.self(), 3, noise(sizeof(ShortHeader)), noise(bytes)};
        ShortHeader header{};
        std::memcpy(&header, frame.header.data(), sizeof header);
        if (way_to(receiver()).send_short(frame.type, header, frame.payload.data(), bytes))
            sent.push_back(frame);
    }

    void settle() {
        while (receiver().services.progress.catch_up() || sender().services.progress.catch_up()) {
        }
    }

    Descriptor memory = testing::host_memory();
    std::deque<Node> nodes;
    std::vector<Recorded> sent;
    std::mt19937 random{7};
};

TEST_P(Conformance, frames_arrive_once_whole_and_in_order) {
    constexpr std::array<std::size_t, 5> limits{1, 64, indivisible_payload + 1, 1200, 200'000};
    for (int step = 0; step < 30'000; ++step) {
        const unsigned choice = random() % 100;
        if (choice < 40)
            receiver().services.progress.poll();
        else if (choice < 60)
            send_short(random() % (indivisible_payload + 1));
        else
            send(receiver(), random() % (largest_header / 8 + 1) * 8,
                 random() % limits[choice == 99 ? 4 : choice % 4]);
    }
    settle();
    EXPECT_GT(sent.size(), 5000U);
    EXPECT_TRUE(receiver().received == sent);
}

TEST_P(Conformance, busy_is_passing_and_loses_nothing) {
    for (const std::size_t bytes : {0, 200, 5000, 1 << 20}) {
        int frames = 0;
        while (send(receiver(), 8, bytes)) ASSERT_LT(++frames, 1'000'000) << "it is never busy";
        settle();
        EXPECT_TRUE(send(receiver(), 8, bytes));
    }
    settle();
    EXPECT_TRUE(receiver().received == sent);
    EXPECT_TRUE(sender().keep_notice.all.empty());
}

TEST_P(Conformance, an_unknown_peer_is_refused_with_a_reason) {
    const Reach reach = sender().transport->reach(sender().peers.add({2, 0}));
    ASSERT_TRUE(std::holds_alternative<NotByMe>(reach));
    EXPECT_NE(std::get<NotByMe>(reach).reason, "");
}

TEST_P(Conformance, direct_copies_go_both_ways) {
    Endpoint& endpoint = way_to(receiver());
    if (!endpoint.copies_directly()) GTEST_SKIP() << "it has none here";
    const Bytes original = noise(100'001);
    Bytes remote(original.size());
    Bytes back(original.size());
    EXPECT_TRUE(endpoint.put(reinterpret_cast<RemoteAddress>(remote.data()), original));
    EXPECT_TRUE(endpoint.get(back, reinterpret_cast<RemoteAddress>(remote.data())));
    EXPECT_TRUE(back == original);
}

TEST_P(Conformance, a_sleeping_receiver_gets_its_frame) {
    Lock& lock = sender().lock;
    Node& sleeper = receiver();
    std::thread late([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        lock.lock();
        send(sleeper, 8, 8);
        sender().services.progress.nudge();
        lock.unlock();
    });
    {
        std::optional<Unlocked> others_turn;
        if (&sleeper != &sender()) others_turn.emplace(lock);
        sleeper.services.progress.wait_until([&] { return !sleeper.received.empty(); });
    }
    late.join();
    EXPECT_TRUE(sleeper.received == sent);
}

INSTANTIATE_TEST_SUITE_P(Transports, Conformance, ::testing::Values(self, shared_memory),
                         [](const auto& each) { return each.param.name; });

class SharedMemory : public Conformance {};

TEST_P(SharedMemory, stalled_readers_that_hold_the_pool_do_not_stop_another) {
    for (const int stalled : {1, 2})
        while (send(nodes[stalled], 8, 1 << 20)) {
        }
    sent.clear();
    for (int frame = 0; frame < 100; ++frame) {
        ASSERT_TRUE(send(receiver(), 8, 1 << 20));
        settle();
    }
    EXPECT_TRUE(receiver().received == sent);
}

INSTANTIATE_TEST_SUITE_P(Transports, SharedMemory, ::testing::Values(Wiring{"shm", 4, shared_memory.make}),
                         [](const auto& each) { return each.param.name; });

}  // namespace
}  // namespace hawser::transport
