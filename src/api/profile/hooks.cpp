#include "api/profile/hooks.hpp"

#include <memory>

#include "api/core/lasting.hpp"
#include "api/profile/recorder.hpp"

namespace hawser::api::profile {

void start(Engine& engine) {
    const job::Placement& placement = engine.job().placement();
    if (!placement.reported && !placement.traced) return;
    auto& recorder = lasting<std::unique_ptr<Recorder>>() = std::make_unique<Recorder>(engine);
    runtime.recorder = recorder.get();
}

void stop() {
    if (!runtime.recorder) return;
    runtime.recorder->finish();
    runtime.recorder = nullptr;
    lasting<std::unique_ptr<Recorder>>().reset();
}

void salvage() noexcept {
    if (runtime.recorder) runtime.recorder->deliver();
}

void detail::posted(int source, int tag) { runtime.recorder->posted(source, tag); }

void detail::completed(const Call& call, const Comm* comm, const p2p::Outcome& outcome) {
    runtime.recorder->completed(call, comm, outcome);
}

void detail::completed_collective() { runtime.recorder->completed_collective(); }

void detail::unmet(FunctionRef<void(p2p::Awaited&)> describe) {
    if (runtime.recorder) runtime.recorder->unmet(describe);
}

void detail::accessed(PeerId target, std::size_t bytes, bool only_reads) {
    runtime.recorder->accessed(target, bytes, only_reads ? Flow::get : Flow::put);
}

}  // namespace hawser::api::profile
