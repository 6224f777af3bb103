#include "p2p/messenger.hpp"

#include <gtest/gtest.h>

#include <deque>
#include <numeric>

#include "host/copy_chooser.hpp"
#include "rank.hpp"

namespace hawser::p2p {
namespace {

using datatype::Buffer;
using host::CopyChooser;
using host::CopyMethod;
using namespace std::chrono_literals;

struct Rank : testing::RankBase {
    Rank(int rank, int size, const Descriptor& memory)
        : RankBase(rank, size),
          router(services, on_fatal),
          messenger(services, router, peers),
          context(messenger.open_context()),
          team(make_ref<Group>(PeerId{0}, size), rank, context.id(), {context.id()}) {
        router.add(shm(memory));
    }

    struct {
        void operator()(const Error& error) const { ADD_FAILURE() << error.message; }
    } on_fatal;
    route::Router router;
    Messenger messenger;
    Context context;
    Team team;
};

class Messaging : public ::testing::Test {
protected:
    Messaging() {
        for (int rank = 0; rank < 3; ++rank) ranks.emplace_back(rank, 3, memory);
    }

    const SendRequest& send(int from, int to, int tag, const Buffer& buffer) {
        ranks[from].messenger.send(sends.emplace_back(), ranks[from].team.to(to, Lane::user, tag), buffer);
        return sends.back();
    }
    const ReceiveRequest& receive(int at, int from, int tag, const Buffer& buffer) {
        ranks[at].messenger.receive(receives.emplace_back(), ranks[at].team.from(from, Lane::user, tag),
                                    buffer);
        return receives.back();
    }
    void settle(std::initializer_list<int> living = {0, 1, 2}) {
        for (bool happened = true; std::exchange(happened, false);)
            for (const int rank : living) happened |= ranks[rank].services.progress.poll();
    }

    Descriptor memory = testing::host_memory();
    std::deque<Rank> ranks;
    std::deque<SendRequest> sends;
    std::deque<ReceiveRequest> receives;
    std::vector<char> large = std::vector<char>(4 << 20);
};

TEST_F(Messaging, busy_send_keeps_order) {
    std::vector<int> out(2000);
    std::vector<int> in(out.size());
    std::iota(out.begin(), out.end(), 0);
    for (int& value : out) send(0, 1, 0, Buffer(&value, sizeof value));
    EXPECT_FALSE(sends.back().done());
    EXPECT_FALSE(ranks[0].messenger.try_send(ranks[0].team.to(1, Lane::user, 0), {}));
    for (int& value : in) receive(1, 0, any_tag, Buffer(&value, sizeof value));
    settle();
    EXPECT_EQ(in, out);
    EXPECT_GT(ranks[0].services.counters[Counter::sends_parked], 0U);
}

TEST_F(Messaging, small_messages_pass_bulk) {
    std::vector<char> in(large.size());
    const auto& bulk = receive(1, 0, 0, Buffer(in.data(), in.size()));
    const auto& small = receive(1, 0, 1, {});
    send(0, 1, 0, Buffer(large.data(), large.size()));
    settle({1});
    settle({0});
    send(0, 1, 1, {});
    settle({1});
    EXPECT_TRUE(small.done());
    EXPECT_FALSE(bulk.done());
    settle();
    EXPECT_TRUE(bulk.done());
}

// The receiver is played by hand, and answers with a key that leads nowhere.
TEST_F(Messaging, a_failed_put_falls_back_to_frames) {
    std::iota(large.begin(), large.end(), 0);
    std::vector<char> in(large.size());
    struct Puppet {
        route::Router& router() const { return own; }
        void on_rts(PeerId peer, const wire::Rts& rts, std::span<const std::byte>) const {
            own.tell(own.channel(peer), wire::Cts{rts.send, 1, rts.bytes, {8, 0}});
        }
        void on_chunk(PeerId, const wire::Chunk& chunk, std::span<const std::byte> payload) const {
            std::memcpy(into + chunk.offset, payload.data(), payload.size());
        }
        route::Router& own;
        char* into;
    } puppet{ranks[1].router, in.data()};
    ranks[1].router.handle<wire::Rts, &Puppet::on_rts>(puppet);
    ranks[1].router.handle<wire::Chunk, &Puppet::on_chunk>(puppet);
    const SendRequest& sent = send(0, 1, 0, Buffer(large.data(), large.size()));
    settle();
    EXPECT_TRUE(sent.done() && sent.outcome.fault == Fault::none);
    EXPECT_TRUE(in == large);
}

TEST_F(Messaging, a_failed_peer_ends_its_requests_and_no_others) {
    const Buffer buffer = Buffer(large.data(), large.size());
    send(1, 0, 5, buffer);
    receive(0, 1, 5, buffer);
    receive(0, 1, 6, {});
    settle({0});
    const SendRequest& unmatched = send(0, 1, 0, buffer);
    while (send(0, 1, 0, {}).done()) {
    }
    const SendRequest& parked = sends.back();
    const auto& from_anyone = receive(0, any_source, 7, {});

    ranks[0].router.fail(PeerId{1}, "it has died");
    settle({0});
    const std::initializer_list<const Request*> ended{
        &unmatched, &parked, &receives[0], &receives[1], &send(0, 1, 0, {}), &receive(0, 1, 9, {})};
    for (const Request* request : ended) {
        EXPECT_TRUE(request->done());
        EXPECT_EQ(request->outcome.fault, Fault::peer_failed);
        EXPECT_EQ(request->outcome.failed_peer, PeerId{1});
    }
    EXPECT_TRUE(ranks[0].messenger.settled());

    send(2, 0, 7, {});
    settle({0, 2});
    EXPECT_TRUE(from_anyone.done());
    EXPECT_EQ(from_anyone.outcome.source, 2);
}

TEST_F(Messaging, a_chunk_for_no_transfer_fails_its_sender) {
    ranks[1].router.tell(ranks[1].router.channel(PeerId{0}), wire::Chunk{12345, 0});
    settle();
    EXPECT_TRUE(ranks[0].router.failed(PeerId{1}));
}

TEST_F(Messaging, an_early_message_beyond_any_credit_fails_its_sender) {
    const auto envelope = wire::Envelope::of(ranks[1].team.to(0, Lane::user, 0));
    ranks[1].router.tell(ranks[1].router.channel(PeerId{0}), wire::Eager{envelope, UINT32_MAX});
    settle();
    EXPECT_TRUE(ranks[0].router.failed(PeerId{1}));
}

TEST_F(Messaging, a_message_that_begins_inside_another_fails_its_sender_and_both_receives) {
    const std::initializer_list<const Request*> both{&receive(0, 1, 0, {}), &receive(0, 1, 0, {})};
    const auto envelope = wire::Envelope::of(ranks[1].team.to(0, Lane::user, 0));
    for (int turn = 0; turn < 2; ++turn)
        ranks[1].router.tell(ranks[1].router.channel(PeerId{0}), wire::Eager{envelope, 1000});
    settle();
    for (const Request* request : both)
        EXPECT_TRUE(request->done() && request->outcome.fault == Fault::peer_failed);
}

TEST_F(Messaging, a_forgotten_peer_leaves_no_message_request_or_credit) {
    const Buffer kibibyte = Buffer(large.data(), 1 << 10);
    // Returns how many sends ended before one found the budget used up.
    const auto flood = [&](int from) {
        for (int sent = 0;; ++sent) {
            const SendRequest& latest = send(from, 0, 0, kibibyte);
            settle();
            if (!latest.done()) return sent;
        }
    };
    const int room = flood(1);
    const std::initializer_list<const Request*> pending{&send(0, 1, 0, Buffer(large.data(), large.size())),
                                                        &receive(0, 1, 5, {})};
    settle();
    ASSERT_TRUE(ranks[0].messenger.probe(ranks[0].team.from(1, Lane::user, 0)));

    ranks[0].messenger.forget(PeerId{1});
    EXPECT_FALSE(ranks[0].messenger.probe(ranks[0].team.from(any_source, Lane::user, any_tag)));
    for (const Request* request : pending)
        EXPECT_TRUE(request->done() && request->outcome.fault == Fault::peer_failed);
    EXPECT_FALSE(ranks[0].messenger.troubled());
    EXPECT_TRUE(ranks[0].messenger.settled());
    EXPECT_GT(flood(2), room * 9 / 10);
}

TEST(Contexts, a_closed_id_is_not_mistaken_for_a_later_one) {
    Contexts contexts;
    const ContextId closed = contexts.open().id();
    for (int turn = 0; turn < 60'000; ++turn) {
        const Context later = contexts.open();
        ASSERT_EQ(contexts.find(closed, Lane::user), nullptr);
        ASSERT_NE(contexts.find(later.id(), Lane::user), nullptr);
    }
}

TEST(CopyChooser, follows_the_quickest_method_as_that_changes) {
    CopyChooser chooser;
    for (const CopyMethod quickest : {CopyMethod::uncached, CopyMethod::cached, CopyMethod::uncached}) {
        int chosen = 0;
        for (int turn = 0; turn < 1000; ++turn) {
            const CopyMethod method = chooser.choose(1 << 20);
            chooser.record(1 << 20, method == quickest ? 40us : 120us);
            chosen += method == quickest;
        }
        EXPECT_GT(chosen, 900);
    }
}

}  // namespace
}  // namespace hawser::p2p
