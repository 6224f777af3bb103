#include "coll/medium.hpp"

#include <numeric>

#include "coll/hierarchy.hpp"
#include "coll/rdma/rdma_writes.hpp"
#include "coll/slots/shared_slots.hpp"
#include "host/host.hpp"

namespace hawser::coll {

void Medium::enqueue(Stage& stage) {
    stage.outcome = {};
    stage.state = admits(stage.number) ? Stage::State::queued : Stage::State::declined;
    if (stage.state == Stage::State::queued) queue_.push_back(stage);
}

void Medium::start(Stage& stage) {
    stage.state = Stage::State::running;
    run();
}

void Medium::withdraw(Stage& stage) {
    stage.unlink();
    wake();
}

bool Medium::run() {
    if (std::exchange(advancing_, true)) return false;  // A stage that sends may poll.
    const std::uint64_t before = position();
    bool ended = false;
    Stage* first = queue_.first();
    for (; first && first->state == Stage::State::running; first = queue_.first()) {
        advance(*first);
        if (first->state == Stage::State::running) break;
        queue_.pop_front();
        if (first->on_end) first->on_end(*first);
        ended = true;
    }
    keep_polling(first && first->state == Stage::State::running);
    advancing_ = false;
    return ended || position() != before;
}

void Medium::keep_polling(bool wanted) {
    if (std::exchange(polling_, wanted) != wanted) wanted ? progress().add(*this) : progress().remove(*this);
}

void Medium::describe(p2p::Awaited& awaited) const {
    const Stage* first = queue_.first();
    if (first && first->state == Stage::State::queued) return first->describe_schedule(awaited);
    if (!polling_) return;
    awaited.add_stage(position());
    describe_running(awaited);
}

Media::Media(Resources& resources, const Team& team, const Hierarchy* hierarchy, int tag, Media* parent) {
    const auto everyone = [&] {
        std::vector<int> ranks(team.size());
        std::iota(ranks.begin(), ranks.end(), 0);
        return Members(resources.messenger(), team, std::move(ranks));
    };
    if (hierarchy && !hierarchy->levels.empty()) {
        const Level& innermost = hierarchy->levels.front();
        const RankSeries series = innermost.series_of(innermost.domain_of(team.rank()));
        std::vector<int> near(series.size());
        for (int place = 0; place < series.size(); ++place) near[place] = series[place];
        slots = SharedSlots::create(resources, {resources.messenger(), team, std::move(near)}, tag,
                                    parent ? parent->slots.get() : nullptr);
    } else if (resources.host() && team.size() <= resources.host()->size()) {
        slots = SharedSlots::create(resources, everyone(), tag, parent ? parent->slots.get() : nullptr);
    }
    if (RdmaWrites::reaches(resources, team))
        rdma = std::make_unique<RdmaWrites>(resources, everyone(), parent != nullptr);
}

Media::~Media() = default;

}  // namespace hawser::coll
