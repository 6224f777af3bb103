#include "api/check/courier.hpp"

#include <cstring>

#include "job/wire.hpp"

namespace hawser::api::checking {

class Courier::Parcel final : public route::Outgoing {
public:
    explicit Parcel(std::string bytes) : bytes_(std::move(bytes)) {}

private:
    route::Posting issue(route::Channel& channel) override {
        const std::size_t before = sent_;
        const auto fill = [&](std::byte* to, std::size_t bytes) { std::memcpy(to, &bytes_[sent_], bytes); };
        while (sent_ < bytes_.size()) {
            const auto taken = channel.send(Piece{bytes_.size()}, bytes_.size() - sent_, fill);
            if (!taken) return sent_ == before ? route::Posting::busy : route::Posting::partly;
            sent_ += *taken;
        }
        return route::Posting::done;
    }
    void issued() override { delete this; }
    void abandon() override { delete this; }

    std::string bytes_;
    std::size_t sent_ = 0;
};

Courier::Courier(Engine& engine, FunctionRef<void(PeerId, Note&)> on_note)
    : engine_(engine), on_note_(on_note) {
    engine.router().handle<Piece, &Courier::on_piece>(*this);
}

bool Courier::reaches_all(const comm::Communicator& comm) const {
    if (engine_.peers().size() == engine_.peers().job_size()) return true;
    for (const Team* team : {&comm.local(), &comm.peers()})
        for (int rank = 0; rank < team->size(); ++rank)
            if (!reaches(team->group()[rank])) return false;
    return true;
}

void Courier::send(PeerId peer, const Note& note) {
    if (closed_) return;
    whole_or_fatal([&] {
        router().post(router().channel(peer), *std::make_unique<Parcel>(job::encode(note)).release());
    });
}

void Courier::offer(PeerId peer, const Note& note) {
    if (router().channel(peer).clear()) send(peer, note);
}

void Courier::on_piece(PeerId peer, const Piece& piece, std::span<const std::byte> payload) {
    std::string& bytes = arriving_[peer];
    bytes.append(reinterpret_cast<const char*>(payload.data()), payload.size());
    if (bytes.size() < piece.note_bytes) return;
    std::optional<Note> note = job::decode<Note>(bytes);
    bytes.clear();
    if (!note || !reaches(peer)) return router().reject(peer);
    on_note_(peer, *note);
}

}  // namespace hawser::api::checking
