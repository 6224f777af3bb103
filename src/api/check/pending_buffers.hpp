// The buffers of operations that are under way, which nothing else may write, nor read if MPI writes them.
#pragma once

#include <span>

#include "api/check/region.hpp"
#include "api/check/time_budget.hpp"

namespace hawser::api::checking {

class PendingBuffers {
    // A call that has another's very buffer for its message.
    struct Sharer {
        Caller caller;
        const char* name;
        bool written;
        std::optional<std::uint64_t> content;
    };
    struct Entry {
        Footprint footprint;
        Region region;
        Caller caller;
        std::uint64_t operation;
        std::uint64_t source;
        std::optional<std::uint64_t> digest{};
        std::optional<std::uint64_t> content{};  // Of its message.
        std::optional<Sharer> sharer{};
        bool overlaps = false;
    };
    using Position = FootprintIndex<Entry>::Position;

public:
    // One operation's buffers, which are pending while this lives.
    class Claim {
    public:
        Claim() = default;
        Claim(Claim&& other) noexcept { *this = std::move(other); }
        Claim& operator=(Claim&& other) noexcept {
            std::swap(owner_, other.owner_);
            positions_.swap(other.positions_);
            return *this;
        }
        ~Claim() {
            for (const Position position : positions_) owner_->index_.remove(position);
        }

    private:
        friend class PendingBuffers;
        PendingBuffers* owner_ = nullptr;
        std::vector<Position> positions_;
    };

    PendingBuffers(const Clock& clock, Reporter& reporter) : reporter_(reporter), budget_(clock) {}

    // As the `source` of a send or a receive. Programs give one buffer to several whose data they ignore, so
    // that is an error only if their messages differ.
    static constexpr std::uint64_t of_message = 2;

    // Reports any overlap. Operations with the same odd `source` write the same data, so they may have the
    // same buffer.
    Claim claim(const Caller& caller, std::span<const Region> regions, std::uint64_t source = 0);
    // Stands for a message's bytes, as far as its start shows them.
    static std::uint64_t content_of(const datatype::Buffer& message);
    // The operation is sending that message, or has matched it.
    void note_content(const Claim& claim, bool received, std::uint64_t content);
    // Remembers what is in the buffers that MPI only reads, or with `filled` in all of them.
    void seal(Claim& claim, bool filled = false);
    // Reports any that has changed since, and ends the claim. `procedure` is the call that completes it.
    void release(Claim& claim, const char* procedure);

private:
    void report_overlaps(Entry& entry);
    void report_pair(FindingId id, std::string what, const Sharer& one, const Entry& other);
    static bool share_buffer(const Entry& one, const Entry& other);
    static Sharer as_sharer(const Entry& entry) {
        return {entry.caller, entry.region.name, entry.region.written, entry.content};
    }

    Reporter& reporter_;
    TimeBudget budget_;
    FootprintIndex<Entry> index_;
    std::uint64_t operations_ = 0;
};

}  // namespace hawser::api::checking
