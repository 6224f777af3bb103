#include "launcher/tree/slurm_steps.hpp"

#include "launcher/tree/schedulers.hpp"

namespace hawser::launcher {

bool SlurmSteps::covers(const std::string& node) const {
    return std::ranges::any_of(steps_, [&](const Step& step) { return step.nodes.contains(node); });
}

Result<> SlurmSteps::start_step() {
    const Reach& reach = invitation_.reach;
    std::set<std::string> nodes;
    if (step_needs_all_nodes()) nodes.insert(reach.allocated_nodes.begin(), reach.allocated_nodes.end());
    for (const std::string& host : std::span(invitation_.names).subspan(1))
        if (const auto node = allocated_name(reach, host); node && !covers(*node)) nodes.insert(*node);
    auto srun = Login::run(step_over({nodes.begin(), nodes.end()}, invitation_), framed(invitation_));
    if (!srun) return srun.error();
    steps_.push_back({std::move(nodes), std::move(*srun)});
    return {};
}

Result<> SlurmSteps::summon(const Summons& summons) {
    if (!std::ranges::all_of(summons.children,
                             [&](const Summons::Child& child) { return covers(child.name); }))
        if (auto started = start_step(); !started) return started;
    for (Step& step : steps_) step.srun->say(framed(summons));
    return {};
}

void SlurmSteps::watch(Poller& poller) {
    for (Step& step : steps_) step.srun->watch(poller);
}

std::optional<SlurmSteps::Step> SlurmSteps::take_ended() {
    const auto ended =
        std::ranges::find_if(steps_, [](const Step& step) { return step.srun->status().has_value(); });
    if (ended == steps_.end()) return std::nullopt;
    Step step = std::move(*ended);
    steps_.erase(ended);
    return step;
}

void SlurmSteps::end_input() {
    for (Step& step : steps_) step.srun->end_input();
}

bool SlurmSteps::running() const {
    return std::ranges::any_of(steps_, [](const Step& step) { return !step.srun->status(); });
}

}  // namespace hawser::launcher
