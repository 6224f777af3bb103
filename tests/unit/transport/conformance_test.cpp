// What every transport must do. To add one, give it a `Wiring` and put that in the lists below.
// Those named Rdma/ need devices, and are run by tests/rdma.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <random>
#include <thread>

#include "route/links.hpp"
#include "transport/self/self_transport.hpp"
#include "wiring.hpp"

namespace hawser::transport {
namespace {

using testing::Wiring;
using Bytes = std::vector<std::byte>;

struct Recorded {
    friend bool operator==(const Recorded&, const Recorded&) = default;
    PeerId peer;
    FrameType type;
    Bytes header, payload;
};

constexpr Wiring loopback{"self"};
constexpr Wiring shared_memory{"shm"};

struct Node : testing::WiredRank {
    Node(const Wiring& wiring, int rank, int size, std::vector<std::string>& all_cards,
         const Descriptor& memory)
        : WiredRank(wiring, rank, size, all_cards) {
        for (std::size_t type = 0; type < frame_type_count; ++type) {
            recorders[type] = {this, static_cast<FrameType>(type)};
            inbox.handlers[type] = recorders[type];
        }
        inbox.on_peer_error = FunctionRef<void(Transport&, PeerId, std::string_view)>::to<&Node::lose>(*this);
        if (family)
            transport =
                std::make_unique<route::Links>(services, wiring.family, family->modules(),
                                               FunctionRef<std::string(PeerId)>::to<&Node::host_of>(*this));
        else if (size == 1)
            transport = std::make_unique<SelfTransport>(services, peers.self());
        else
            transport = shm(memory);
        transport->open(inbox);
    }

    static std::string host_of(Node&, PeerId) { return "its host"; }
    static void lose(Node&, Transport&, PeerId, std::string_view reason) { ADD_FAILURE() << reason; }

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

int ranks_for(const Wiring& wiring) {
    return wiring.family ? 2 : std::string_view(wiring.name) == loopback.name ? 1 : 4;
}

// Rank 0 sends to the last.
class Conformance : public ::testing::TestWithParam<Wiring> {
protected:
    Conformance() {
        const int size = ranks_for(GetParam());
        for (int rank = 0; rank < size; ++rank) nodes.emplace_back(GetParam(), rank, size, cards, memory);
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
        const std::array ends{std::ref(sender()), std::ref(receiver())};
        EXPECT_TRUE(testing::work_until(ends, [&] { return receiver().received.size() >= sent.size(); }));
        while (receiver().services.progress.catch_up() || sender().services.progress.catch_up()) {
        }
    }

    // A network has room again only when its acknowledgement has come back.
    void send_when_possible(std::size_t bytes) {
        if (!GetParam().family) {
            EXPECT_TRUE(send(receiver(), 8, bytes));
            return;
        }
        EXPECT_TRUE(testing::work_until(nodes, [&] { return send(receiver(), 8, bytes); }));
    }

    void connect() {
        send_when_possible(0);
        settle();
    }

    Descriptor memory = testing::host_memory();
    std::vector<std::string> cards;
    std::deque<Node> nodes;
    std::vector<Recorded> sent;
    std::mt19937 random{7};
};

TEST_P(Conformance, frames_arrive_once_whole_and_in_order) {
    constexpr std::array<std::size_t, 5> limits{1, 64, indivisible_payload + 1, 1200, 200'000};
    connect();
    for (int step = 0; step < 30'000; ++step) {
        const unsigned choice = random() % 100;
        if (choice < 5 && GetParam().family)
            sender().services.progress.poll();
        else if (choice < 40)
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
        send_when_possible(bytes);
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

TEST_P(Conformance, a_put_arrives_once_by_key_or_as_frames) {
    constexpr std::size_t offset = 1000;
    connect();
    Mover& mover = *std::get<Reachable>(sender().transport->reach(receiver().peers.self())).mover;
    const Bytes original = noise(3'000'001);
    Bytes remote(offset + original.size());
    std::vector<std::uint64_t> completed;
    const auto complete = [&](PeerId, std::uint64_t id) { completed.push_back(id); };
    Move move{.buffer = datatype::Buffer(original.data(), original.size()),
              .begin = 7,
              .offset = offset,
              .key = Key::of(datatype::Buffer(remote.data(), remote.size())),
              .type = 5,
              .name = UINT64_MAX,
              .completion = {complete, 42}};
    const Moving moving = mover.put(move);
    if (moving == Moving::refused && std::string_view(GetParam().name) == shared_memory.name)
        GTEST_SKIP() << "the kernel refuses cross-memory attach here";
    ASSERT_NE(moving, Moving::refused);
    EXPECT_TRUE(completed.empty());
    if (moving == Moving::posted) {
        ASSERT_TRUE(testing::work_until(nodes, [&] { return !completed.empty(); }));
        EXPECT_EQ(completed, std::vector<std::uint64_t>{42});
        std::size_t arrived = 0;
        for (const Recorded& frame : std::span(receiver().received).subspan(sent.size())) {
            ShortHeader header{};
            std::memcpy(&header, frame.header.data(), sizeof header);
            ASSERT_TRUE(frame.type == move.type && header.first == move.name);
            std::copy(frame.payload.begin(), frame.payload.end(), &remote.at(header.second));
            arrived += frame.payload.size();
        }
        EXPECT_EQ(arrived, move.end - move.begin);
    }
    Bytes expected(offset + move.begin);
    expected.insert(expected.end(), original.begin() + 7, original.end());
    EXPECT_TRUE(remote == expected);

    if (mover.kind() != MoverKind::copying) return;
    Bytes back(original.size());
    move.buffer = datatype::Buffer(back.data(), back.size());
    EXPECT_EQ(mover.get(move), Moving::done);
    EXPECT_TRUE(std::equal(back.begin(), back.end(), expected.begin() + offset));
    move.key = {};
    EXPECT_EQ(mover.put(move), Moving::refused);
}

TEST_P(Conformance, a_sleeping_receiver_gets_its_frame) {
    Lock& lock = sender().lock;
    Node& sleeper = receiver();
    std::atomic<bool> woken = false;
    std::thread late([&] {
        std::this_thread::sleep_for(std::chrono::milliseconds(50));
        lock.lock();
        send(sleeper, 8, 8);
        sender().services.progress.nudge();
        while (GetParam().family && !woken) {  // A network has yet to dial.
            sender().services.progress.attend();
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
        lock.unlock();
    });
    {
        std::optional<Unlocked> others_turn;
        if (&sleeper != &sender()) others_turn.emplace(lock);
        sleeper.services.progress.wait_until([&] { return !sleeper.received.empty(); });
        woken = true;
    }
    late.join();
    EXPECT_TRUE(sleeper.received == sent);
}

INSTANTIATE_TEST_SUITE_P(Anywhere, Conformance,
                         ::testing::Values(loopback, shared_memory, testing::tcp, testing::ofi_tcp,
                                           testing::ofi_strict, testing::ofi_cxi, testing::ofi_efa),
                         testing::name_of_wiring);
INSTANTIATE_TEST_SUITE_P(Rdma, Conformance, ::testing::Values(testing::verbs, testing::ofi_verbs),
                         testing::name_of_wiring);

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

INSTANTIATE_TEST_SUITE_P(Anywhere, SharedMemory, ::testing::Values(shared_memory), testing::name_of_wiring);

}  // namespace
}  // namespace hawser::transport
