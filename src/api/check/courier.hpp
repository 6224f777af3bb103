// Carries notes to other ranks' checkers, in frames of their own that keep their order with messages.
#pragma once

#include <unordered_map>

#include "api/check/notes.hpp"
#include "comm/communicator.hpp"
#include "engine/engine.hpp"

namespace hawser::api::checking {

class Courier {
public:
    // `on_note` runs in a handler.
    Courier(Engine& engine, FunctionRef<void(PeerId, Note&)> on_note);

    // A process of another job may have no checker, so it is sent nothing.
    bool reaches(PeerId peer) const { return index_of(peer) < engine_.peers().job_size(); }
    bool reaches_all(const comm::Communicator& comm) const;

    void send(PeerId peer, const Note& note);
    // For a note that may be lost. It is dropped if it would have to queue, since nothing else bounds how
    // many pile up before a peer that computes.
    void offer(PeerId peer, const Note& note);
    // Notes still arrive afterwards, but none is sent.
    void close() { closed_ = true; }

    route::Router& router() { return engine_.router(); }

private:
    struct Piece {
        static constexpr route::FrameType type = route::FrameType::check_note;
        std::uint64_t note_bytes;
    };
    class Parcel;

    void on_piece(PeerId peer, const Piece& piece, std::span<const std::byte> payload);

    Engine& engine_;
    FunctionRef<void(PeerId, Note&)> on_note_;
    std::unordered_map<PeerId, std::string> arriving_;
    bool closed_ = false;
};

// Ranks of this job are the first peers, in order.
inline int job_rank(PeerId peer) { return static_cast<int>(peer); }

}  // namespace hawser::api::checking
