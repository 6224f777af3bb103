// Writes straight into peers' registered memory, each of which lands exactly once. One that no rail
// can carry, or whose rail fails, goes as frames instead.
#pragma once

#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "group/group.hpp"
#include "route/router.hpp"
#include "transport/direct_writer.hpp"

namespace hawser::route {

class Landing;

// A landing has memory of its own, and may be lent some of the program's.
enum class Area : std::uint16_t { board, loan };

// A part of a write that travels as frames.
struct Delivery {
    static constexpr FrameType type = FrameType::delivery;

    std::uint64_t landing;
    std::uint64_t round;
    std::uint64_t offset;
    std::uint32_t member;
    Area area;
    std::uint16_t last;
};

// All of one process's.
class Landings {
public:
    Landings(Router& router, transport::DirectWriter& writer);

    Router& router() { return router_; }
    transport::DirectWriter& writer() { return writer_; }
    bool writing() const;

private:
    friend class Landing;

    // Nothing, if there are too many.
    std::optional<std::uint64_t> enrol(Landing& landing);
    void hear_stamp(PeerId peer, std::uint32_t stamp);
    void hear_delivery(PeerId peer, const Delivery& delivery, std::span<const std::byte> payload);

    Router& router_;
    transport::DirectWriter& writer_;
    std::vector<Landing*> by_index_;
    std::uint64_t next_id_ = 0;
};

// Where the members of one group write to this process. They go in numbered rounds, in each of which a
// member writes here once at most. None may be more than one round ahead of this process.
class Landing {
public:
    static constexpr int most_members = 256;

    // Another member's landing, and one of its areas.
    struct Destination {
        int member;
        std::uint64_t landing;
        Area area;
        transport::RemoteMemory memory;
        std::size_t offset;
    };

    // `on_change` is called from handlers, when something has landed or a write has ended.
    Landing(Landings& landings, const Group& members, int rank, std::span<std::byte> board,
            FunctionRef<void()> on_change);
    Landing(const Landing&) = delete;
    Landing& operator=(const Landing&) = delete;
    ~Landing();

    // Nothing, if it cannot be used.
    std::optional<std::uint64_t> id() const { return id_; }

    std::uint64_t round() const { return round_; }
    void begin_round() { ++round_; }
    void lend(std::span<std::byte> memory) { loan_ = memory; }
    bool has_landed(int member) const { return landed_[member][round_ % 2] == round_; }
    // Whether anything has come as frames since this was last asked. Its first try may still be under way.
    bool take_detoured() { return std::exchange(detoured_, false); }

    // `from` is lent until no write is left.
    void write(const Destination& to, std::span<const std::byte> from, std::uint32_t local_key);
    bool writing() const { return idle_.size() != writes_.size(); }

private:
    friend class Landings;

    struct Write final : transport::DirectWrite, Outgoing {
        explicit Write(Landing& owner) : landing(owner) {}

        void on_written(bool surely_landed) override;
        Posting issue(Channel& channel) override;
        void issued() override;
        void abandon() override { issued(); }

        Landing& landing;
        PeerId peer{};
        Delivery delivery{};
    };

    bool expects(PeerId peer, std::uint32_t member, std::uint64_t round) const;
    void note_landed(std::uint32_t member, std::uint64_t round);

    Landings& landings_;
    const Group& members_;
    int rank_;
    std::span<std::byte> board_;
    std::span<std::byte> loan_;
    FunctionRef<void()> on_change_;
    std::optional<std::uint64_t> id_;
    std::uint64_t round_ = 0;
    std::vector<std::array<std::uint64_t, 2>> landed_;  // By member: its latest even and odd rounds.
    bool detoured_ = false;
    std::deque<Write> writes_;
    std::vector<Write*> idle_;
};

}  // namespace hawser::route
