#include "transport/shm/shm_mover.hpp"

#include "transport/shm/bounce_buffers.hpp"

namespace hawser::transport::shm {

using host::CopyMethod;

Moving ShmMover::copy(CrossMemory::Call call, const Move& move) {
    const std::size_t bytes = move.end - move.begin;
    const Duration start = services_.clock.now();
    if (!move.key || !move.buffer.plain() ||
        !cross_memory_.copy(call, host_address(move.buffer) + move.begin,
                            move.key.address + move.offset + move.begin, bytes))
        return Moving::refused;
    services_.progress.add_copying_time(services_.clock.now() - start);
    services_.counters.add(Counter::bytes_sent_shm, bytes);
    return Moving::done;
}

// The key's detail says whether the sender's program is computing.
Key ShmMover::offer(const datatype::Buffer& source) {
    return {Key::of(source).address, services_.progress.unattended()};
}

// One call copies the whole message, which other threads in the engine would have to wait for.
Plan ShmMover::plan(const datatype::Buffer& target, const Key& offered, bool exchange) {
    static const std::size_t single_copy = single_copy_bytes();
    const Progress& progress = services_.progress;
    const bool sender_away = offered.detail != 0;
    if (progress.visits() != 0) return {};
    if (progress.unattended()) return {.key = sender_away ? Key{} : Key::of(target)};
    return {.gets = sender_away || progress.crowded() || (exchange && target.bytes >= single_copy)};
}

// Between distant cores, taking lines back from the reader's cache costs several times what writing past
// the caches does, so the writer samples both ways. A bounce buffer was last read here, and is cheap to
// write.
void ShmMover::stage(std::byte* to, const datatype::Buffer& from, std::size_t offset, std::size_t bytes) {
    constexpr std::size_t smallest_sampled = 4 << 10;  // Below this, going through memory never pays.
    constexpr unsigned pieces_per_sample = 17;  // Prime, so that it keeps step with no pattern of messages.
    constexpr int uncached_weight = 2;  // The reader must go to memory too, which this time does not show.
    if (bytes < smallest_sampled || !from.plain() || BounceBuffers::names_unit(reserved_.place))
        return from.give(offset, to, bytes);
    const bool sampled = ++pieces_ % pieces_per_sample == 0;
    const bool uncached =
        (sampled ? chooser_.choose(bytes) : chooser_.favourite(bytes)) == CopyMethod::uncached;
    const Duration start = sampled ? services_.clock.now() : Duration{};
    (uncached ? copy_uncached : copy_between_cores)(to, host_address(from) + offset, bytes);
    if (sampled) chooser_.record(bytes, (services_.clock.now() - start) * (uncached ? uncached_weight : 1));
}

}  // namespace hawser::transport::shm
