#include "transport/shm/ring_writer.hpp"

#include <algorithm>
#include <bit>

namespace hawser::transport::shm {
namespace {

constexpr std::uint32_t lines_fetched_ahead = 8;
constexpr std::size_t smallest_piece = 16 << 10;
constexpr std::size_t largest_debt = pool_bytes / 2;  // So that one slow reader cannot hold the pool.

constexpr std::uint32_t lines_for(std::size_t bytes) {
    return (sizeof(Marker) + bytes + cache_line - 1) / cache_line;
}
static_assert(lines_for(largest_header) == 1);
static_assert(lines_for(largest_header + Ring::largest_payload) <= Ring::spare + 1);
static_assert(lines_for(sizeof(ShortHeader) + indivisible_payload) <= Ring::fastbox_lines);
static_assert(Ring::largest_payload >= indivisible_payload);

// Several pieces to a message keep both cores copying, though each costs the transfer of a flag. Smaller ones
// near its end shorten the time that the reader copies alone. That gains nothing for a nonblocking send,
// whose reader usually has its own to write meanwhile.
std::size_t piece_of(std::size_t remaining, bool nonblocking) {
    const std::size_t piece = std::clamp(std::bit_floor(remaining / 2), smallest_piece, pool_block_bytes);
    return std::min(remaining, nonblocking ? pool_block_bytes : piece);
}

// The reader polls the frame's first line, and takes it away at any pause between two stores to it.
[[gnu::always_inline]] inline void write_short(std::byte* start, ShortHeader header, const std::byte* payload,
                                               std::size_t payload_bytes) {
    constexpr std::size_t in_first_line = cache_line - sizeof(Marker) - sizeof header;
    if (payload_bytes > in_first_line) {
        copy_bytes(start + sizeof header + in_first_line, payload + in_first_line,
                   payload_bytes - in_first_line);
        std::memcpy(start + sizeof header, payload, in_first_line);
    } else {
        copy_bytes(start + sizeof header, payload, payload_bytes);
    }
    std::memcpy(start, &header.first, sizeof header.first);
    std::memcpy(start + sizeof header.first, &header.second, sizeof header.second);
}

}  // namespace

RingWriter::RingWriter(const Segment& segment, Pairing& pairing, Outbound& outbound, const Waker& waker,
                       Services& services)
    : ring_(pairing.outgoing),
      pairing_(pairing),
      reader_(segment.mailbox(pairing.other)),
      waker_(waker),
      counters_(services.counters),
      progress_(services.progress),
      outbound_(outbound),
      mover_(services, reader_, reserved_) {}

Slot RingWriter::reserve(std::size_t header_bytes, std::size_t payload_bytes) {
    if (payload_bytes > Ring::largest_payload)
        return reserve_large(header_bytes, piece_of(payload_bytes, progress_.in_burst()));
    return reserve_in_ring(header_bytes, payload_bytes);
}

inline Slot RingWriter::reserve_in_ring(std::size_t header_bytes, std::size_t payload_bytes) {
    const std::uint32_t lines = lines_for(header_bytes + payload_bytes);
    if (!has_room(lines)) [[unlikely]]
        return refuse();
    clear_way_after(lines);
    reserved_ = {0,
                 0,
                 static_cast<std::uint8_t>(header_bytes),
                 static_cast<std::uint8_t>(lines),
                 static_cast<std::uint16_t>(payload_bytes),
                 Marker::in_ring};
    std::byte* header = next_header();
    return {header, header + header_bytes, payload_bytes};
}

[[gnu::noinline]] Slot RingWriter::reserve_large(std::size_t header_bytes, std::size_t payload_bytes) {
    if (!has_room(1)) return refuse();
    BounceBuffers& bounce_buffers = pairing_.bounce_buffers;
    if (bounce_buffers.wants_own() && outbound_.bounce_buffers_in_use < bounce_buffers_per_member)
        bounce_buffers.put_in(outbound_.bounce_buffers, outbound_.bounce_buffers_in_use++);
    if (const auto place = bounce_buffers.give(payload_bytes))
        return reserve_apart(header_bytes, *place, bounce_buffers.given(*place), payload_bytes);
    return reserve_in_pool(header_bytes, payload_bytes);
}

Slot RingWriter::reserve_apart(std::size_t header_bytes, std::uint16_t place, std::byte* payload,
                               std::size_t bytes) {
    std::byte* header = reserve_in_ring(header_bytes, 0).header;
    reserved_.payload_bytes = static_cast<std::uint16_t>(bytes);
    reserved_.place = place;
    return {header, payload, bytes};
}

Slot RingWriter::reserve_in_pool(std::size_t header_bytes, std::size_t bytes) {
    if (borrowed_bytes_ + bytes > largest_debt) catch_up();
    if (borrowed_bytes_ + bytes > largest_debt) return refuse();

    auto line = outbound_.pool.lend(bytes);
    if (!line) {
        for (RingWriter* borrower = outbound_.borrowers.first(); borrower;)
            std::exchange(borrower, outbound_.borrowers.after(*borrower))->catch_up();
        line = outbound_.pool.lend(bytes);
    }
    // Waiting is right only if this reader can end the wait. Other readers may never come.
    if (!line) return loans_.empty() ? reserve_in_ring(header_bytes, Ring::largest_payload) : refuse();

    if (loans_.empty()) outbound_.borrowers.push_back(*this);
    loans_.push_back({position_, *line, static_cast<std::uint16_t>(bytes)});
    borrowed_bytes_ += bytes;
    return reserve_apart(header_bytes, *line, outbound_.pool.at(*line), bytes);
}

Slot RingWriter::refuse() {
    outbound_.refused = true;
    return {};
}

// One line more than the frame's must be free, for clear_way_after().
inline bool RingWriter::has_room(std::uint32_t lines) {
    if (position_ - consumed_ + lines < Ring::capacity) [[likely]]
        return true;
    catch_up();
    return position_ - consumed_ + lines < Ring::capacity;
}

[[gnu::noinline]] void RingWriter::catch_up() {
    consumed_ = ring_.consumed.load(std::memory_order_acquire);  // Pairs with RingReader::release().
    settle_loans(consumed_);
}

void RingWriter::settle_loans(std::uint32_t consumed) {
    for (; !loans_.empty() && static_cast<std::int32_t>(consumed - loans_.front().position) > 0;
         loans_.pop_front()) {
        outbound_.pool.take_back(loans_.front().pool_line);
        borrowed_bytes_ -= loans_.front().bytes;
    }
    if (loans_.empty()) unlink();
}

// The reader will look for a marker just past this frame, where old payload must not pass for one.
inline void RingWriter::clear_way_after(std::uint32_t lines) {
    for (std::uint32_t i = 1; i < lines; ++i) holds_payload_[(position_ + i) % Ring::capacity] = true;
    const std::uint32_t next = (position_ + lines) % Ring::capacity;
    if (!holds_payload_[next]) return;
    holds_payload_[next] = false;
    ring_.lines[next].marker.store(0, std::memory_order_relaxed);
}

inline std::byte* RingWriter::next_header() const {
    return reinterpret_cast<std::byte*>(&ring_.lines[position_ % Ring::capacity]) + sizeof(Marker);
}

void RingWriter::commit(FrameType type) {
    publish(type, reserved_.header_bytes, reserved_.lines, reserved_.payload_bytes, reserved_.place);
    if (!BounceBuffers::names_unit(reserved_.place)) outbound_.pool.prepare(reserved_.payload_bytes);
}

bool RingWriter::send_short(FrameType type, ShortHeader header, const std::byte* payload,
                            std::size_t payload_bytes) {
    if (Fastboxes& fastboxes = pairing_.fastboxes; fastboxes.holds_any()) {
        const std::uint8_t stamp = Ring::fastbox_stamp(pairing_.own < pairing_.other, fastboxes.passed());
        Line& line = *fastboxes.pass();
        write_short(reinterpret_cast<std::byte*>(&line) + sizeof(Marker), header, payload, payload_bytes);
        announce(line, {stamp, type, sizeof header, static_cast<std::uint8_t>(position_),
                        static_cast<std::uint16_t>(payload_bytes), Marker::in_ring});
        return true;
    }
    const std::uint32_t lines = lines_for(sizeof header + payload_bytes);
    if (!has_room(lines)) [[unlikely]]
        return !refuse().busy();
    clear_way_after(lines);
    write_short(next_header(), header, payload, payload_bytes);
    publish(type, sizeof header, lines, payload_bytes, Marker::in_ring);
    return true;
}

[[gnu::always_inline]] inline void RingWriter::publish(FrameType type, std::size_t header_bytes,
                                                       std::uint32_t lines, std::size_t payload_bytes,
                                                       std::uint16_t place) {
    const std::uint32_t position = std::exchange(position_, position_ + lines);
    announce(
        ring_.lines[position % Ring::capacity],
        {Ring::stamp(position, pairing_.fastboxes.passed()), type, static_cast<std::uint8_t>(header_bytes),
         static_cast<std::uint8_t>(lines), static_cast<std::uint16_t>(payload_bytes), place});
    // Stores wait in order for their lines, so a burst would otherwise pay a transfer for each frame.
    if (position_ - consumed_ + lines_fetched_ahead >= Ring::capacity) return;
    for (std::uint32_t line = 0; line < std::min(lines, lines_fetched_ahead); ++line)
        prefetch_for_writing(&ring_.lines[(position_ + lines_fetched_ahead - line) % Ring::capacity]);
    // Between bursts, the reader's processor fetches the nearest ones back.
    for (const std::uint32_t line : {1, 2, 3})
        prefetch_for_writing(&ring_.lines[(position_ + line) % Ring::capacity]);
}

[[gnu::always_inline]] inline void RingWriter::announce(Line& line, Marker marker) {
    // Pairs with the acquire in RingReader::marker_of().
    line.marker.store(std::bit_cast<std::uint64_t>(marker), std::memory_order_release);
    counters_.add(Counter::bytes_sent_shm, marker.header_bytes + marker.payload_bytes);

    std::atomic_signal_fence(std::memory_order_seq_cst);  // A reader allows for a late store: see Waker.
    // Pairs with the release in RingReader::set_watched().
    if (ring_.watched.load(std::memory_order_acquire) == 0 || !Waker::may_skip(reader_)) [[unlikely]]
        summon_reader();
}

[[gnu::noinline]] void RingWriter::summon_reader() {
    std::atomic_thread_fence(std::memory_order_seq_cst);  // Pairs with the one in Waker::mark_asleep().
    if (ring_.watched.load(std::memory_order_acquire) == 0) {
        reader_.doorbell[pairing_.own / 64].fetch_or(std::uint64_t{1} << pairing_.own % 64);
        reader_.rung_words.fetch_or(std::uint64_t{1} << pairing_.own / 64);
    }
    waker_.wake_if(reader_, Mailbox::asleep);
}

}  // namespace hawser::transport::shm
