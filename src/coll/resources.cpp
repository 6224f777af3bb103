#include "coll/resources.hpp"

#include "coll/schedule.hpp"

namespace hawser::coll {

Result<std::unique_ptr<Resources>> Resources::create(p2p::Messenger& messenger) {
    const Settings& settings = messenger.services().settings;
    Result<Choice> choice = Choice::parse(settings.collectives, settings.reproducible);
    if (!choice) return choice.error();
    if (settings.gpu_ipc)
        for (const auto kind : {CollectiveKind::bcast, CollectiveKind::allgather})
            choice->prefer_devices(kind);
    if (settings.gpu_kernels)
        for (const auto kind : {CollectiveKind::reduce, CollectiveKind::allreduce})
            choice->prefer_devices(kind);
    return std::make_unique<Resources>(messenger, *choice);
}

Resources::Resources(p2p::Messenger& messenger, Choice choice)
    : messenger_(messenger), choice_(choice), scratch_pool_(messenger.services().settings.huge_pages) {
    idle_.reserve(most_idle_schedules);
}

Resources::~Resources() = default;

Schedule& Resources::take() {
    if (idle_.empty()) idle_.push_back(std::make_unique<Schedule>(*this));
    Schedule& schedule = *idle_.back().release();
    idle_.pop_back();
    return schedule;
}

void Resources::give_back(Schedule& schedule) {
    std::unique_ptr<Schedule> owned(&schedule);
    schedule.clear();
    if (idle_.size() < most_idle_schedules) idle_.push_back(std::move(owned));
}

}  // namespace hawser::coll
