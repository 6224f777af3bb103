#include "faults.hpp"

#include <array>

namespace hawser::simulator {
namespace {

enum class Mishap {
    lost_completion,
    reset,
    one_way_black_hole,
    two_way_black_hole,
    module_failure,
    all_modules_down,
    all_rails_silent,
    stop,
    shortage
};
constexpr std::array kind_names{"lost_completion",    "reset",          "one_way_black_hole",
                                "two_way_black_hole", "module_failure", "all_modules_down",
                                "all_rails_silent",   "stop",           "shortage"};

std::pair<int, int> ranks_of(const End& end) {
    return std::minmax({end.module().rank(), end.far().module().rank()});
}

}  // namespace

Faults::Faults(Cluster& cluster, Random& random, Tally& tally, Duration span)
    : cluster_(cluster),
      fabric_(cluster.fabric()),
      random_(random),
      tally_(tally),
      spared_plane_(random.below(fabric_.planes().size())),
      packet_odds_(random.spread(8, 200)),
      allowed_(random.one_in(20) ? 0 : most_strikes) {
    fabric_.on_send = FunctionRef<void(End&)>::to<&Faults::on_send>(*this);
    for (int left = random.below(4); left > 0; --left)
        fabric_.timeline().after(random.spread(1us, span), [this] { strike_any(); });
}

void Faults::on_send(End& end) {
    for (auto sequel = sequels_.begin(); sequel != sequels_.end(); ++sequel) {
        const End& struck = *sequel->struck;
        const bool takes_over =
            ranks_of(struck) == ranks_of(end) && !(struck.in_use() && struck.far().in_use());
        if (!takes_over || --sequel->packets_to_go != 0) continue;
        sequels_.erase(sequel);
        tally_["second_failure"] += strikes_ < allowed_;
        return strike(end);
    }
    if (!random_.one_in(packet_odds_)) return;
    if (random_.one_in(2)) return strike(end);
    fabric_.timeline().after(random_.spread(100ns, 4 * end.module().model().latency),
                             [this, &end] { strike(end); });
}

// It may catch a connection that is idle, or in its handshake.
void Faults::strike_any() {
    if (const std::vector<End*> ends = fabric_.living_ends(); !ends.empty())
        strike(*ends[random_.below(ends.size())]);
}

void Faults::strike(End& end) {
    if (strikes_ == allowed_) return;
    ++strikes_;
    const int kind = random_.below(kind_names.size());
    ++tally_[kind_names[kind]];
    fabric_.timeline().note_text(fmt::format("FAULT {}", kind_names[kind]));
    End& victim = random_.one_in(2) ? end : end.far();
    const int here = victim.module().rank();
    const int there = victim.far().module().rank();
    const int plane = victim.module().plane();
    const int planes = static_cast<int>(fabric_.planes().size());
    const Duration time = random_.one_in(2) ? random_.spread(1us, 1s) : random_.spread(1s, longest_outage);
    const auto lasting = plane != spared_plane_ && random_.one_in(3) ? std::nullopt : std::optional(time);
    switch (static_cast<Mishap>(kind)) {
        case Mishap::lost_completion: end.fail("the send failed"); break;
        case Mishap::reset: victim.fail("connection reset"); break;
        case Mishap::two_way_black_hole: black_hole(plane, there, here, lasting); [[fallthrough]];
        case Mishap::one_way_black_hole: black_hole(plane, here, there, lasting); break;
        case Mishap::module_failure: take_down(victim.module(), lasting); break;
        case Mishap::all_modules_down:
            for (int each = 0; each < planes; ++each) take_down(fabric_.module(here, each), time);
            break;
        case Mishap::all_rails_silent:
            for (int each = 0; each < planes; ++each) black_hole(each, here, there, time);
            break;
        case Mishap::stop: cluster_[here].stop_for(time); break;
        case Mishap::shortage: victim.module().run_short(); break;
    }
    if (random_.one_in(2)) sequels_.push_back({&end, static_cast<int>(random_.spread(1, 8))});
}

void Faults::black_hole(int plane, int from, int to, std::optional<Duration> time) {
    fabric_.cut(plane, from, to);
    if (time) fabric_.timeline().after(*time, [this, plane, from, to] { fabric_.mend(plane, from, to); });
}

void Faults::take_down(Module& module, std::optional<Duration> time) {
    module.take_down();
    if (time) fabric_.timeline().after(*time, [&module] { module.bring_up(); });
}

}  // namespace hawser::simulator
