#include "p2p/eager_staging.hpp"

#include "base/copy.hpp"

namespace hawser::p2p {
namespace {

constexpr unsigned pieces_per_sample = 17;  // Prime, so that it keeps step with no pattern of messages.
// The reader of an uncached piece must go to memory for it, which the sender's time does not show.
constexpr int uncached_weight = 2;

}  // namespace

void EagerStaging::write(const Clock& clock, std::byte* to, const std::byte* from, std::size_t bytes) {
    const auto copy = [&](bool uncached) {
        uncached ? copy_uncached(to, from, bytes) : copy_to_peer(to, from, bytes);
    };
    if (++pieces_ % pieces_per_sample != 0) return copy(uncached_);

    const bool uncached = chooser_.choose(bytes, staging_method_count) == BulkMethod::uncached;
    const Duration start = clock.now();
    copy(uncached);
    const Duration taken = clock.now() - start;
    chooser_.record(bytes, uncached ? BulkMethod::uncached : BulkMethod::cached,
                    uncached ? uncached_weight * taken : taken);
    uncached_ = chooser_.favourite(bytes) == BulkMethod::uncached;
}

}  // namespace hawser::p2p
