#include "p2p/bulk_chooser.hpp"

#include <algorithm>
#include <bit>

namespace hawser::p2p {
namespace {

constexpr unsigned trials_each = 3;  // The first finds cold caches, and any may be disturbed.
constexpr unsigned shortest_reign = 64;
constexpr unsigned longest_reign = 512;
constexpr int smallest_class_bits = 14;

// A direct copy leaves half of the data in the sender's cache, which the receiver pays for later.
constexpr std::array<float, 3> handicap{1.0F, 1.1F, 1.2F};

}  // namespace

BulkChooser::SizeClass& BulkChooser::class_of(std::size_t bytes) {
    return classes_[std::min<std::size_t>(std::bit_width(bytes >> smallest_class_bits), classes_.size() - 1)];
}

BulkMethod BulkChooser::SizeClass::best() const {
    int best = 0;
    for (int method = 1; method < method_count; ++method)
        if (least_cost[method] > 0 &&
            least_cost[method] * handicap[method] < least_cost[best] * handicap[best])
            best = method;
    return static_cast<BulkMethod>(best);
}

BulkMethod BulkChooser::choose(std::size_t bytes) {
    constexpr unsigned trials = trials_each * method_count;
    SizeClass& state = class_of(bytes);
    if (state.turn == trials + std::max(state.reign, shortest_reign)) {
        const bool confirmed = state.best() == state.winner;
        state = {
            {}, 0, confirmed ? std::clamp(2 * state.reign, shortest_reign, longest_reign) : 0, state.best()};
    }
    const unsigned turn = state.turn++;
    return turn < trials ? static_cast<BulkMethod>(turn / trials_each) : state.best();
}

// The least is kept, since a late or descheduled sender can only add time.
void BulkChooser::record(std::size_t bytes, BulkMethod method, Duration taken) {
    float& least = class_of(bytes).least_cost[static_cast<int>(method)];
    const float cost = static_cast<float>(taken.count()) / static_cast<float>(bytes);
    if (least == 0 || cost < least) least = cost;
}

}  // namespace hawser::p2p
