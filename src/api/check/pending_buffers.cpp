#include "api/check/pending_buffers.hpp"

#include <array>
#include <string_view>

#include "base/memory_checkers.hpp"

namespace hawser::api::checking {
namespace {

constexpr std::size_t digest_piece = 4096;
constexpr std::size_t most_digested = 64 << 20;  // Of a larger buffer, pieces are taken at even steps.

std::uint64_t digest_of(const datatype::Buffer& buffer) {
    std::array<std::byte, digest_piece> piece;
    std::uint64_t digest = 0;
    const std::size_t step = piece.size() * (buffer.bytes / most_digested + 1);
    for (std::size_t offset = 0; offset < buffer.bytes; offset += step) {
        const std::size_t bytes = std::min(piece.size(), buffer.bytes - offset);
        buffer.read(offset, piece.data(), bytes);
        note_written_by_peer(piece.data(), bytes);  // A correct program may send undefined bytes.
        digest =
            digest * 31 + std::hash<std::string_view>()({reinterpret_cast<const char*>(piece.data()), bytes});
    }
    return digest;
}

std::string use_of(const char* name, bool written) {
    return fmt::format("{} {}", written ? "writes" : "reads", name);
}
std::string use_of(const Region& region) { return use_of(region.name, region.written); }

}  // namespace

PendingBuffers::Claim PendingBuffers::claim(const Caller& caller, std::span<const Region> regions,
                                            std::uint64_t source) {
    Claim claim;
    claim.owner_ = this;
    claim.positions_.reserve(regions.size());
    ++operations_;
    for (const Region& region : regions) {
        Entry entry{Footprint::of(region.type->type(), region.origin(), region.count), region, caller,
                    operations_, source};
        report_overlaps(entry);
        claim.positions_.push_back(index_.add(std::move(entry)));
    }
    return claim;
}

void PendingBuffers::report_overlaps(Entry& entry) {
    if (entry.region.written && entry.footprint.overlaps_itself())
        reporter_.report(
            FindingId::buffer_overlap,
            fmt::format("the elements of {} overlap each other, and MPI writes them", entry.region.name),
            {reporter_.party(entry.caller, use_of(entry.region))});
    index_.near(entry.footprint.span, [&](Entry& other) {
        if (!entry.region.written && !other.region.written) return;
        const auto overlap = entry.footprint.overlap(other.footprint);
        if (!overlap) return;
        other.digest.reset();  // If it changes now, that is the same mistake.
        entry.overlaps = true;
        if (share_buffer(entry, other)) {
            if (!entry.sharer || !entry.sharer->content) entry.sharer = as_sharer(other);
        } else if (entry.source % 2 == 0 || entry.source != other.source ||
                   entry.footprint != other.footprint) {
            report_pair(FindingId::buffer_overlap,
                        entry.operation == other.operation
                            ? "two buffers of one call overlap, and MPI writes one of them"
                            : "a buffer overlaps that of an operation which is still pending, and MPI writes "
                              "one of them",
                        as_sharer(other), entry);
        }
    });
}

void PendingBuffers::report_pair(FindingId id, std::string what, const Sharer& one, const Entry& other) {
    reporter_.report(id, std::move(what),
                     {reporter_.party(one.caller, use_of(one.name, one.written)),
                      reporter_.party(other.caller, use_of(other.region))});
}

bool PendingBuffers::share_buffer(const Entry& one, const Entry& other) {
    return one.source == of_message && other.source == of_message && one.operation != other.operation &&
           (one.region.written || other.region.written) && one.footprint == other.footprint;
}

std::uint64_t PendingBuffers::content_of(const datatype::Buffer& message) {
    return message.bytes + digest_of(message.first(std::min(message.bytes, digest_piece)));
}

// The later of two operations that share a buffer keeps what is known of the earlier.
void PendingBuffers::note_content(const Claim& claim, bool received, std::uint64_t content) {
    for (const Position position : claim.positions_) {
        Entry& entry = position->second;
        if (entry.region.written != received) continue;
        entry.content = content;
        index_.near(entry.footprint.span, [&](Entry& other) {
            if (other.sharer && !other.sharer->content && share_buffer(entry, other))
                other.sharer = as_sharer(entry);
        });
    }
}

void PendingBuffers::seal(Claim& claim, bool filled) {
    for (const Position position : claim.positions_) {
        Entry& entry = position->second;
        const datatype::Buffer& buffer = entry.region.buffer;
        if (entry.overlaps || (entry.region.written && !filled)) continue;
        if (buffer.bytes <= digest_piece && buffer.memory() == datatype::MemoryKind::host)
            entry.digest = digest_of(buffer);
        else if (budget_.allows(*entry.caller.site))
            budget_.spend([&] { entry.digest = digest_of(buffer); });
    }
}

void PendingBuffers::release(Claim& claim, const char* procedure) {
    std::optional<job::Party> owner;
    for (const Position position : claim.positions_) {
        const Entry& entry = position->second;
        if (entry.sharer && entry.sharer->content && entry.content && entry.sharer->content != entry.content)
            report_pair(FindingId::buffer_overlap, "two messages that differ are pending in one buffer",
                        *entry.sharer, entry);
        else if (entry.sharer)
            report_pair(FindingId::shared_buffer,
                        "two messages are pending in one buffer, though no difference was seen between them",
                        *entry.sharer, entry);
        if (entry.digest && digest_of(entry.region.buffer) != *entry.digest)
            owner = reporter_.party(entry.caller, use_of(entry.region));
    }
    claim = {};
    if (owner)
        reporter_.report(FindingId::buffer_changed,
                         "the program changed a buffer while its operation was pending",
                         {*owner, reporter_.party(reporter_.here(procedure), "completes it")});
}

}  // namespace hawser::api::checking
