// A pair's two batons: room for one short frame each, which belongs to whoever read it last.
//
// A line of a ring crosses between two cores twice for each frame, since the writer must first take it
// back from the reader. A line that has just been read is already there, so an answer in it crosses once.
#pragma once

#include <array>

#include "transport/shm/layout.hpp"

namespace hawser::transport::shm {

// One member's view.
class Batons {
public:
    static constexpr unsigned count = 2;

    // Each starts with the writer of its ring.
    Batons(Ring& outgoing, Ring& incoming) : lines_{outgoing.baton.data(), incoming.baton.data()} {}

    Line* at(unsigned baton) const { return lines_[baton]; }
    bool holds(unsigned baton) const { return held_[baton]; }
    bool holds_any() const { return held_[0] || held_[1]; }

    // The one that came last, if it is still here: the other has been polled since.
    Line* pass() {
        const unsigned baton = held_[latest_] ? latest_ : 1 - latest_;
        held_[baton] = false;
        ++passed_;
        return lines_[baton];
    }
    void take(unsigned baton) {
        held_[baton] = true;
        latest_ = baton;
        ++taken_;
    }

    // Stamps carry these, which puts batons and the ring's frames in one order.
    std::uint8_t passed() const { return passed_; }
    std::uint8_t taken() const { return taken_; }

private:
    std::array<Line*, count> lines_;
    std::array<bool, count> held_{true, false};
    std::uint8_t latest_ = 0;
    std::uint8_t passed_ = 0;
    std::uint8_t taken_ = 0;
};

}  // namespace hawser::transport::shm
