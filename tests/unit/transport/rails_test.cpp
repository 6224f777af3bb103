// What every network must do, as transport/network.hpp has it; and how ofi meets shortages and faults.
#include <gtest/gtest.h>

#include <algorithm>
#include <deque>
#include <random>

#include "job/cores.hpp"
#include "strict_provider.hpp"
#include "wiring.hpp"

namespace hawser::transport {
namespace {

using namespace std::chrono_literals;
using testing::Wiring;
using Bytes = std::vector<std::byte>;

struct RecordedPacket {
    friend bool operator==(const RecordedPacket&, const RecordedPacket&) = default;
    Bytes head, body;
};

// One end of a rail. It places the bodies of packets whose heads are longest.
struct End final : RailListener {
    explicit End(Rail& open) : rail(&open), identity(open.identity()) {}

    std::byte* place(std::span<const std::byte> head, std::size_t body_bytes) override {
        EXPECT_TRUE(rail);
        if (head.size() != largest_packet_head) return nullptr;
        placed = Bytes(body_bytes);
        return placed.data();
    }
    void on_packet(const Packet& packet) override {
        EXPECT_TRUE(rail);
        received.push_back(
            {{packet.head.begin(), packet.head.end()}, {packet.body.begin(), packet.body.end()}});
    }
    void on_idle() override {
        EXPECT_TRUE(rail);
        told_idle = true;
    }
    void on_accessed() override {
        EXPECT_TRUE(rail);
        ++accesses_done;
    }
    void on_error(std::string_view reason) override {
        error = reason;
        close(Parting::abrupt);
    }

    // Its sender learns that it is idle again only as route/ does: by being told.
    bool may_send() const { return rail && told_idle && rail->idle(); }
    void send(RecordedPacket packet) {
        const RecordedPacket& kept = sent.emplace_back(std::move(packet));
        Bytes head = kept.head;  // It is not lent.
        const std::span<const std::byte> body = kept.body;
        rail->send({head, body, head.size() == largest_packet_head ? body : body.first(0)});
        std::fill(head.begin(), head.end(), std::byte{});
        told_idle = rail->idle();
    }
    void close(Parting parting) {
        ASSERT_TRUE(rail);
        std::exchange(rail, nullptr)->close(parting);
    }

    Rail* rail;
    RailIdentity identity;
    bool told_idle = true;
    int accesses_done = 0;
    std::deque<RecordedPacket> sent, received;
    Bytes placed;
    std::string error;
};

struct RailNode final : testing::WiredRank, NetworkListener {
    RailNode(const Wiring& wiring, int rank, std::vector<std::string>& all_cards)
        : WiredRank(wiring, rank, 2, all_cards), other(static_cast<PeerId>(1 - rank)) {
        for (Network* module : family->modules()) module->open(*this);
    }
    ~RailNode() override { close_all(); }

    Network& network() const { return *family->modules().front(); }
    void close_all() {
        for (End& end : ends)
            if (end.rail) end.close(Parting::abrupt);
    }

    RailListener* on_rail(Network&, PeerId peer, Rail& rail) override {
        EXPECT_EQ(peer, other);
        network().hang_up(peer);
        return &ends.emplace_back(rail);
    }
    void on_module_error(Network&, std::string_view reason) override {
        module_error = reason;
        close_all();
    }
    void on_module_restored(Network&) override {}
    void on_shortage() override {}

    PeerId other;
    std::deque<End> ends;
    std::string module_error;
};

class Rails : public ::testing::TestWithParam<Wiring> {
protected:
    void SetUp() override { start(); }
    void TearDown() override { testing::strict_faults() = {}; }

    void start() {
        for (int rank = 0; rank < 2; ++rank) nodes.emplace_back(GetParam(), rank, cards);
    }

    template <typename Condition>
    bool until(Condition done, Duration patience = 120s) {
        return testing::work_until(nodes, done, patience);
    }

    // As route/ does: again and again, but not in every poll.
    void keep_dialling(RailNode& node) {
        Duration& due = next_dial[index_of(node.peers.self())];
        if (node.clock.now() < due) return;
        due = node.clock.now() + 20ms;
        node.network().dial(node.other);
    }

    bool connect(Duration patience = 120s) {
        const std::size_t before = nodes[0].ends.size();
        EXPECT_TRUE(std::holds_alternative<Dialable>(nodes[0].network().reach(nodes[0].other)));
        return until(
            [&] {
                if (nodes[0].ends.size() == before) keep_dialling(nodes[0]);
                return nodes[0].ends.size() > before && nodes[1].ends.size() > before;
            },
            patience);
    }
    End& near() { return nodes[0].ends.back(); }
    End& far() { return nodes[1].ends.back(); }

    RecordedPacket packet(std::size_t head_bytes, std::size_t body_bytes) {
        RecordedPacket made{Bytes(head_bytes), Bytes(body_bytes)};
        for (Bytes* part : {&made.head, &made.body})
            for (std::size_t index = 0; index < part->size(); index += 1 + index / 64)
                (*part)[index] = static_cast<std::byte>(random());
        return made;
    }

    void exchange(int rounds) {
        constexpr std::array<std::size_t, 5> limits{1, 200, 9000, 140'000, 1 << 20};
        for (int round = 0; round < rounds; ++round)
            for (End* end : {&near(), &far()}) {
                ASSERT_TRUE(until([&] { return end->may_send() || !end->rail; }));
                ASSERT_EQ(end->error, "");
                const std::size_t limit = limits[round % 25 == 0 ? 4 : random() % 4];
                const std::size_t head = round % 2 != 0 ? largest_packet_head : 8 * (1 + random() % 6);
                end->send(packet(head, round % 50 == 0 ? limit : random() % limit));
            }
        ASSERT_TRUE(until([&] {
            return far().received.size() >= near().sent.size() && near().received.size() >= far().sent.size();
        }));
        EXPECT_TRUE(far().received == near().sent);
        EXPECT_TRUE(near().received == far().sent);
    }

    // An end learns of a failure only if it goes on sending.
    bool sending_fails(End& end) {
        Duration due{};
        return until([&] {
            if (end.may_send() && nodes[0].clock.now() >= due) {
                due = nodes[0].clock.now() + 20ms;
                end.send(packet(8, 100));
            }
            return !end.error.empty();
        });
    }

    static bool is_prefix(const std::deque<RecordedPacket>& part, const std::deque<RecordedPacket>& whole) {
        return part.size() <= whole.size() && std::equal(part.begin(), part.end(), whole.begin());
    }

    std::vector<std::string> cards;
    std::deque<RailNode> nodes;
    std::array<Duration, 2> next_dial{};
    std::mt19937 random{5};
};

TEST_P(Rails, both_ends_agree_on_who_dialled) {
    ASSERT_TRUE(connect());
    EXPECT_EQ(near().identity.id, far().identity.id);
    EXPECT_TRUE(near().identity.dialled_here && !far().identity.dialled_here);
    EXPECT_TRUE(near().identity.dialled_by_first && far().identity.dialled_by_first);
}

TEST_P(Rails, packets_of_every_size_arrive_whole_and_in_order_both_ways) {
    ASSERT_TRUE(connect());
    exchange(150);
    EXPECT_TRUE(nodes[0].keep_notice.all.empty() && nodes[1].keep_notice.all.empty());
}

TEST_P(Rails, both_sides_may_dial_at_once) {
    const auto twin_of = [&](const End& end) {
        return std::find_if(nodes[1].ends.begin(), nodes[1].ends.end(),
                            [&](const End& other) { return other.identity.id == end.identity.id; });
    };
    ASSERT_TRUE(until([&] {
        for (RailNode& node : nodes)
            if (node.ends.empty()) keep_dialling(node);
        return !nodes[0].ends.empty() && twin_of(nodes[0].ends.front()) != nodes[1].ends.end();
    }));
    End& first = nodes[0].ends.front();
    first.send(packet(8, 1000));
    ASSERT_TRUE(until([&] { return !twin_of(first)->received.empty(); }));
    EXPECT_TRUE(twin_of(first)->received == first.sent);
}

TEST_P(Rails, a_receiver_that_is_away_makes_the_rail_busy_and_nothing_fails) {
    ASSERT_TRUE(connect());
    const auto sender_alone = [&](Duration time) {
        for (const Duration end = nodes[0].clock.now() + time;
             !near().may_send() && nodes[0].clock.now() < end;)
            nodes[0].services.progress.attend();
        return near().may_send();
    };
    while (sender_alone(300ms)) {
        ASSERT_LT(near().sent.size(), 1000U) << "it is never busy";
        near().send(packet(8, 200'000));
    }
    ASSERT_EQ(near().error, "");
    ASSERT_TRUE(until([&] { return near().may_send() && far().received.size() == near().sent.size(); }));
    EXPECT_TRUE(far().received == near().sent);
}

TEST_P(Rails, what_precedes_a_gentle_close_arrives_and_then_the_close_does) {
    ASSERT_TRUE(connect());
    for (const std::size_t bytes : {300'000, 10}) {
        near().send(packet(8, bytes));
        ASSERT_TRUE(until([&] { return near().may_send(); }));
    }
    near().close(Parting::gentle);
    ASSERT_TRUE(until([&] { return far().received.size() == 2 || !far().rail; }));
    EXPECT_TRUE(far().received == near().sent);
    EXPECT_TRUE(sending_fails(far()));
}

TEST_P(Rails, an_abrupt_close_lets_go_of_memory_and_a_new_rail_works) {
    ASSERT_TRUE(connect());
    for (End* end : {&near(), &far()}) end->send(packet(largest_packet_head, largest_packet_body));
    for (RailNode& node : nodes) node.services.progress.poll();
    near().close(Parting::abrupt);
    const std::deque<RecordedPacket> sent = near().sent;
    for (Bytes* lent : {&near().sent.back().body, &near().placed})
        std::fill(lent->begin(), lent->end(), std::byte{7});
    ASSERT_TRUE(sending_fails(far()));
    EXPECT_TRUE(is_prefix(far().received, sent));
    EXPECT_TRUE(near().placed == Bytes(near().placed.size(), std::byte{7}));

    const std::uint64_t old_id = near().identity.id;
    ASSERT_TRUE(connect());
    EXPECT_NE(near().identity.id, old_id);
    exchange(10);
}

TEST_P(Rails, a_process_without_the_secret_gets_no_rail) {
    nodes[0].own_secret = {43};
    EXPECT_FALSE(connect(GetParam().needs_rdma ? 2s : 400ms));
    EXPECT_TRUE(nodes[0].ends.empty() && nodes[1].ends.empty());
    nodes[0].network().hang_up(nodes[0].other);
    nodes[0].own_secret = nodes[1].own_secret;
    EXPECT_TRUE(connect());
}

TEST_P(Rails, a_card_that_makes_no_sense_is_refused_with_a_reason) {
    cards[1] = "?";
    const Prospect prospect = nodes[0].network().reach(nodes[0].other);
    ASSERT_TRUE(std::holds_alternative<NotByMe>(prospect));
    EXPECT_NE(std::get<NotByMe>(prospect).reason, "");
}

INSTANTIATE_TEST_SUITE_P(Anywhere, Rails,
                         ::testing::Values(testing::tcp, testing::ofi_tcp, testing::ofi_strict,
                                           testing::ofi_cxi, testing::ofi_efa),
                         testing::name_of_wiring);
INSTANTIATE_TEST_SUITE_P(Rdma, Rails, ::testing::Values(testing::verbs, testing::ofi_verbs),
                         testing::name_of_wiring);

class OfiFaults : public Rails {
protected:
    void SetUp() override {}
    testing::StrictFaults& faults = testing::strict_faults();
};

TEST_P(OfiFaults, refused_registrations_only_slow_it) {
    for (int rank = 0; rank < 2; ++rank) {
        faults.registrations_left = 1;
        nodes.emplace_back(GetParam(), rank, cards);
    }
    faults.registrations_refused = 0;
    ASSERT_TRUE(connect());
    exchange(60);
    EXPECT_GT(faults.registrations_refused, 0);
}

TEST_P(OfiFaults, with_no_registration_at_all_it_does_not_open) {
    faults.registrations_left = 0;
    EXPECT_THROW(start(), std::runtime_error);
}

TEST_P(OfiFaults, a_failed_send_fails_its_rail_alone) {
    start();
    ASSERT_TRUE(connect());
    faults.sends_to_fail = 1;
    near().send(packet(8, 8));
    ASSERT_TRUE(until([&] { return !near().rail && !far().rail; }));
    EXPECT_EQ(near().error, "sending: input/output error");
    EXPECT_EQ(nodes[0].module_error, "");
    ASSERT_TRUE(connect());
    exchange(10);
}

TEST_P(OfiFaults, nothing_is_heard_past_a_silent_loss_and_the_sender_learns_of_it) {
    start();
    ASSERT_TRUE(connect());
    faults.sends_to_lose = 1;
    near().send(packet(8, 8));
    ASSERT_TRUE(until([&] { return faults.sends_to_lose == 0; }));
    ASSERT_TRUE(sending_fails(near()));
    EXPECT_EQ(far().error, "a datagram was lost");
    EXPECT_TRUE(far().received.empty());
}

TEST_P(OfiFaults, sends_that_never_complete_do_not_stall_the_peer_for_ever) {
    start();
    ASSERT_TRUE(connect());
    faults.swallows_sends = true;
    near().send(packet(8, 1 << 20));
    ASSERT_FALSE(until([&] { return near().may_send(); }, 50ms));
    faults.swallows_sends = false;
    ASSERT_TRUE(sending_fails(near()));
    ASSERT_TRUE(connect());
    exchange(10);
}

TEST_P(OfiFaults, a_lost_hello_is_repeated) {
    start();
    faults.sends_to_lose = 1;
    ASSERT_TRUE(connect());
    exchange(10);
}

TEST_P(OfiFaults, a_provider_that_is_still_connecting_is_told_apart_from_a_silent_peer) {
    start();
    const auto state = [&] { return nodes[0].network().dial(nodes[0].other).state; };
    nodes[1].own_secret = {43};  // So it never answers.
    faults.refuses_sends = true;
    EXPECT_FALSE(until([&] { return state() != Dialling::State::connecting; }, 50ms));
    faults.refuses_sends = false;
    EXPECT_TRUE(until([&] { return state() == Dialling::State::unanswered; }));
}

TEST_P(OfiFaults, a_provider_that_takes_nothing_for_ever_fails_the_rail) {
    start();
    ASSERT_TRUE(connect());
    faults.refuses_sends = true;
    ASSERT_TRUE(sending_fails(near()));
    EXPECT_EQ(near().error, "sending: connection timed out");
}

TEST_P(OfiFaults, a_broken_queue_fails_the_module) {
    start();
    ASSERT_TRUE(connect());
    faults.queues_broken = true;
    ASSERT_TRUE(until([&] { return !nodes[0].module_error.empty(); }));
    EXPECT_EQ(nodes[0].module_error, "fi_cq_read: input/output error");
    EXPECT_TRUE(std::holds_alternative<NotByMe>(nodes[0].network().reach(nodes[0].other)));
}

INSTANTIATE_TEST_SUITE_P(Anywhere, OfiFaults, ::testing::Values(testing::ofi_strict),
                         testing::name_of_wiring);

// Rank 1 has a registered window, which rank 0 reads and writes.
class Accesses : public Rails {
protected:
    void SetUp() override {
        start();
        registered = nodes[1].network().register_memory(window, Registration::Use::lasting_target);
        ASSERT_TRUE(registered && connect());
    }
    void TearDown() override {
        registered.reset();
        Rails::TearDown();
    }

    bool access(End& end, bool reads, std::size_t offset, std::size_t bytes) {
        RemoteMemory remote = registered->remote;
        remote.address += offset;
        return end.rail->access({reads, std::span(local).subspan(offset, bytes), remote});
    }
    std::uint64_t zero_copy_bytes() { return nodes[1].services.counters[Counter::ofi_zero_copy_bytes]; }

    const std::vector<int> cpus_at_start = job::allowed_cpus();
    Bytes window = packet(0, 300'000).body;
    Bytes local = Bytes(window.size());
    std::unique_ptr<Registration> registered;
    testing::StrictFaults& faults = testing::strict_faults();
};

TEST_P(Accesses, reads_and_writes_of_every_size_reach_their_bytes) {
    constexpr std::array<std::size_t, 6> cuts{0, 1, 200, 9000, 100'000, 300'000};
    for (const bool reads : {true, false}) {
        if (!reads) local = packet(0, window.size()).body;
        const int before = near().accesses_done;
        for (std::size_t index = 1; index < cuts.size(); ++index)
            ASSERT_TRUE(access(near(), reads, cuts[index - 1], cuts[index] - cuts[index - 1]));
        ASSERT_TRUE(until([&] { return near().accesses_done == before + 5; }));
        EXPECT_TRUE(local == window);
    }
}

TEST_P(Accesses, an_access_to_memory_that_is_gone_fails_the_rail) {
    RemoteMemory remote = registered->remote;
    registered->withdraw();
    registered.reset();
    ASSERT_TRUE(near().rail->access({true, local, remote}));
    ASSERT_TRUE(until([&] { return !near().rail; }));
    EXPECT_EQ(near().accesses_done, 0);
}

INSTANTIATE_TEST_SUITE_P(Anywhere, Accesses, ::testing::Values(testing::ofi_cxi, testing::ofi_efa),
                         testing::name_of_wiring);
INSTANTIATE_TEST_SUITE_P(Rdma, Accesses, ::testing::Values(testing::verbs), testing::name_of_wiring);

using OfiRma = Accesses;

TEST_P(OfiRma, a_closed_rail_gets_its_memory_back_and_another_goes_on) {
    End& doomed = near();
    ASSERT_TRUE(connect());
    faults.holds_accesses = true;
    ASSERT_TRUE(access(doomed, true, 0, 8000) && access(near(), true, 8000, 4000));
    until([] { return false; }, 10ms);
    doomed.close(Parting::abrupt);
    faults.holds_accesses = false;
    ASSERT_TRUE(until([&] { return near().accesses_done == 1; }));
    until([] { return false; }, 10ms);
    EXPECT_TRUE(std::equal(&local[8000], &local[12'000], &window[8000]));
    EXPECT_EQ(std::count(local.data(), &local[8000], std::byte{}), 8000);
}

TEST_P(OfiRma, a_large_body_is_read_in_place_and_copied_if_that_fails) {
    for (const int failures : {0, 1}) {
        faults.accesses_to_fail = failures;
        const std::uint64_t before = zero_copy_bytes();
        near().send(packet(largest_packet_head, 200'000));
        ASSERT_TRUE(until([&] { return far().received.size() == near().sent.size() && near().may_send(); }));
        EXPECT_TRUE(far().received == near().sent);
        EXPECT_EQ(zero_copy_bytes() - before, failures == 0 ? 200'000U : 0U);
    }
}

TEST_P(OfiRma, the_loss_of_a_request_to_read_is_found) {
    faults.sends_to_lose = 1;
    near().send(packet(largest_packet_head, 200'000));
    ASSERT_TRUE(until([&] { return !near().error.empty(); }));
}

TEST_P(OfiRma, the_loss_of_its_answer_is_found) {
    faults.holds_accesses = true;
    near().send(packet(largest_packet_head, 200'000));
    ASSERT_TRUE(until([&] { return !far().placed.empty(); }));
    faults.holds_accesses = false;
    faults.sends_to_lose = 1;
    ASSERT_TRUE(until([&] { return !near().error.empty(); }));
}

TEST_P(OfiRma, the_provider_does_not_change_the_ranks_cpus) { EXPECT_EQ(job::allowed_cpus(), cpus_at_start); }

TEST_P(OfiRma, a_rank_does_not_nap_though_the_provider_has_no_descriptor) {
    Services& services = nodes[0].services;
    const Duration end = services.clock.now() + 100ms;
    services.progress.wait_until([&] { return services.clock.now() >= end; });
    EXPECT_EQ(services.counters[Counter::sleeps], 0U);
}

TEST_P(OfiRma, short_packets_are_injected_and_the_loss_of_one_is_found) {
    exchange(40);
    EXPECT_GT(faults.injections, 0);
    faults.sends_to_lose = 1;
    ASSERT_TRUE(sending_fails(near()));
}

INSTANTIATE_TEST_SUITE_P(Anywhere, OfiRma, ::testing::Values(testing::ofi_cxi, testing::ofi_efa),
                         testing::name_of_wiring);

}  // namespace
}  // namespace hawser::transport
