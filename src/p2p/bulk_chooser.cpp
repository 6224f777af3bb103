#include "p2p/bulk_chooser.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace hawser::p2p {
namespace {

constexpr unsigned trials_each = 3;  // The first finds cold caches, and any may be disturbed.
constexpr unsigned trial_turns = trials_each * bulk_method_count;
constexpr unsigned transfers_per_check = 12;
constexpr float notable_change = 1.6F;
constexpr unsigned shortest_reign = 64;
constexpr unsigned longest_reign = 512;
constexpr int smallest_class_bits = 14;

// A direct copy leaves half of the data in the sender's cache, which the receiver pays for later.
constexpr std::array<float, bulk_method_count> handicap{1.0F, 1.1F, 1.2F};

}  // namespace

BulkChooser::SizeClass& BulkChooser::class_of(std::size_t bytes) {
    return classes_[std::min<std::size_t>(std::bit_width(bytes >> smallest_class_bits), classes_.size() - 1)];
}

BulkMethod BulkChooser::SizeClass::best() const {
    int best = 0;
    for (int method = 1; method < bulk_method_count; ++method)
        if (least_cost[method] > 0 &&
            least_cost[method] * handicap[method] < least_cost[best] * handicap[best])
            best = method;
    return static_cast<BulkMethod>(best);
}

void BulkChooser::SizeClass::start_trial(bool routine) {
    const bool confirmed = routine && best() == winner;
    *this = {.reign = confirmed ? std::clamp(2 * reign, shortest_reign, longest_reign) : 0, .winner = best()};
}

BulkMethod BulkChooser::choose(std::size_t bytes) {
    SizeClass& state = class_of(bytes);
    if (state.turn == trial_turns + std::max(state.reign, shortest_reign)) state.start_trial(true);
    const unsigned turn = state.turn++;
    return turn < trial_turns ? static_cast<BulkMethod>(turn / trials_each) : state.best();
}

BulkMethod BulkChooser::favourite(std::size_t bytes) {
    const SizeClass& state = class_of(bytes);
    return state.turn < trial_turns ? state.winner : state.best();
}

// The least is kept, since a late or descheduled sender can only add time.
void BulkChooser::record(std::size_t bytes, BulkMethod method, Duration taken) {
    const auto lower = [](float& least, float cost) { least = least == 0 ? cost : std::min(least, cost); };
    SizeClass& state = class_of(bytes);
    float& least = state.least_cost[static_cast<int>(method)];
    const float cost = static_cast<float>(taken.count()) / static_cast<float>(bytes);
    if (state.turn <= trial_turns || least == 0 || method != state.best()) return lower(least, cost);

    lower(state.least_recent, cost);
    if (++state.recent % transfers_per_check != 0) return;
    // A large change means that the ranks have moved, or that the program has changed its ways.
    const float change = std::exchange(state.least_recent, 0.0F) / least;
    if (change > notable_change || change * notable_change < 1) state.start_trial(false);
}

}  // namespace hawser::p2p
