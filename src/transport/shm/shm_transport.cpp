#include "transport/shm/shm_transport.hpp"

#include <algorithm>
#include <bit>

namespace hawser::transport::shm {
namespace {

// How many visits to other rings come between two reviews of the watched ones.
constexpr unsigned visits_per_review = 4096;

}  // namespace

ShmTransport::ShmTransport(Services& services, const host::Host& host)
    : mailbox_(host.mailbox(host.own())),
      services_(services),
      host_(host),
      outbound_{Pool(host.segment().own_part()), host.segment().own_part() + pool_bytes, {}},
      pairings_(host.size()),
      readers_(host.size()),
      writers_(host.size()) {
    if (services.settings.cross_memory) CrossMemory::offer(mailbox_, token_);
}

ShmTransport::~ShmTransport() { services_.progress.remove(*this); }

void ShmTransport::open(const Inbox& inbox) {
    inbox_ = &inbox;
    services_.progress.add(*this);
}

Reach ShmTransport::reach(PeerId peer) {
    const auto member = host_.member_of(peer);
    if (!member) return NotByMe{"it does not share this host's memory"};
    if (*member == host_.own()) return NotByMe{"it is this process"};
    auto& writer = writers_[*member];
    if (!writer) {
        const Result<Pairing*> pairing = pairing_with(*member);
        if (!pairing) return Fatal{pairing.error()};
        writer =
            std::make_unique<RingWriter>(host_.segment(), **pairing, outbound_, host_.waker(), services_);
    }
    return Reachable{writer.get(), &writer->mover()};
}

Result<Pairing*> ShmTransport::pairing_with(int member) {
    auto& pairing = pairings_[member];
    if (!pairing) {
        Result<Segment::View> rings = host_.segment().map_pair(host_.own(), member);
        if (!rings) return rings.error();
        pairing = std::make_unique<Pairing>(std::move(*rings), host_.own(), member);
    }
    return pairing.get();
}

void ShmTransport::forget(PeerId peer) {
    const auto member = host_.member_of(peer);
    if (!member) return;
    // What it sent before it died reaches the receives that would otherwise fail.
    if (mailbox_.rung_words.load(std::memory_order_relaxed) != 0) answer_doorbell();
    if (readers_[*member]) readers_[*member]->deliver_all();
    if (writers_[*member]) writers_[*member]->abandon();
}

bool ShmTransport::poll() {
    bool happened = false;
    for (std::size_t i = 0; i < watched_count_; ++i) happened |= watched_[i]->deliver_one();
    if (mailbox_.rung_words.load(std::memory_order_relaxed) == 0) [[likely]]
        return happened;
    answer_doorbell();
    return true;
}

[[gnu::noinline]] void ShmTransport::answer_doorbell() {
    for (std::uint64_t words = mailbox_.rung_words.exchange(0); words != 0; words &= words - 1) {
        const int word = std::countr_zero(words);
        for (std::uint64_t bits = mailbox_.doorbell[word].exchange(0); bits != 0; bits &= bits - 1)
            answer(word * 64 + std::countr_zero(bits));
    }
    if (unwatched_visits_ >= visits_per_review) unwatch_idle_rings();
}

void ShmTransport::answer(int member) {
    auto& reader = readers_[member];
    if (!reader) {
        const Result<Pairing*> pairing = pairing_with(member);
        if (!pairing) return inbox_->on_fatal(pairing.error());
        reader = std::make_unique<RingReader>(host_.segment(), **pairing, host_.peer_of(member), *inbox_,
                                              host_.waker());
    }
    if (reader->watched()) return;
    const auto polled = std::span(watched_).first(watched_count_);
    if (std::ranges::find(polled, reader.get()) != polled.end()) {
        reader->set_watched(true);
    } else if (watched_count_ < most_watched) {
        reader->set_watched(true);
        watched_[watched_count_++] = reader.get();
    } else {
        ++unwatched_visits_;
    }
    reader->deliver_all();
}

// A ring that has been idle since the last review is marked as unwatched, so that its writer rings the
// doorbell. A writer may have read the old mark with its frame still on the way out of its core. So the ring
// is polled as before until the next review, thousands of frames later, and only then gives up its place.
void ShmTransport::unwatch_idle_rings() {
    unwatched_visits_ = 0;
    const auto end = watched_.begin() + watched_count_;
    const auto dropped =
        std::partition(watched_.begin(), end, [](RingReader* reader) { return reader->watched(); });
    watched_count_ = dropped - watched_.begin();
    std::for_each(dropped, end, [](RingReader* reader) { reader->deliver_all(); });
    for (RingReader* reader : std::span(watched_).first(watched_count_))
        if (!reader->was_used()) reader->set_watched(false);
}

// Parked work is tried on every poll, so one that is still refused sets the flag again.
void ShmTransport::arm() { host_.waker().mark_asleep(std::exchange(outbound_.refused, false)); }

void ShmTransport::disarm() { host_.waker().mark_awake(); }

}  // namespace hawser::transport::shm
