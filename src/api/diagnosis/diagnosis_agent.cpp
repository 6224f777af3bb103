// Shares this rank's status page with the launcher, and answers its questions.
#include <fcntl.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <memory>
#include <optional>

#include "api/check/holds.hpp"
#include "api/core/runtime.hpp"
#include "api/diagnosis/crash.hpp"
#include "api/diagnosis/diagnosis.hpp"
#include "api/diagnosis/snapshot.hpp"
#include "api/diagnosis/threads.hpp"
#include "base/mapping.hpp"
#include "base/resource_limits.hpp"
#include "base/stack_trace.hpp"
#include "base/thread.hpp"
#include "engine/engine.hpp"
#include "route/links.hpp"
#include "symbols/python.hpp"
#include "symbols/symbols.hpp"

namespace hawser::api {
namespace {

// The frames from the first that is outside Hawser and its faces.
std::vector<job::CodeAddress> programs_part_of(const std::vector<std::uintptr_t>& stack_trace) {
    std::vector<job::CodeAddress> frames;
    for (const std::uintptr_t address : stack_trace) {
        const LoadedAddress loaded(address);
        if (!frames.empty() || !symbols::is_part_of_mpi(loaded.file()))
            frames.push_back({loaded.file(), loaded.offset()});
    }
    return frames;
}

bool only_tests(std::string_view procedure) {
    return std::ranges::any_of(std::array{"MPI_Test", "MPI_Iprobe", "MPI_Improbe", "MPI_Request_get_status",
                                          "MPI_Win_test", "MPI_Parrived"},
                               [&](const char* prefix) { return procedure.starts_with(prefix); });
}

std::int64_t cpu_nanoseconds() {
    timespec time{};
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return (std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec)).count();
}

class DiagnosisAgent final : public observe::Observer, public Engine::Attachment, private Task {
public:
    DiagnosisAgent(Engine& engine, job::StatusPage& page) : engine_(engine), page_(page) {
        engine.on_question(FunctionRef<void(const job::Question&)>::to<&DiagnosisAgent::hear>(*this));
    }

private:
    // The launcher compares the ranks' collective calls. After an error they may differ for good reason.
    void on_stopping() override {
        if (runtime.had_error || engine_.messenger().troubled() || runtime.holds) return;
        engine_.job().tell_agent(
            job::CollectiveLogs{engine_.job().placement().job_id, Snapshot(engine_).communicators()});
    }

    void hear(const job::Question& question) {
        question_ = question;
        if (question.releases && runtime.holds) runtime.holds->release();
        if (question.in_detail) waits().ask_for_stack_traces();
        engine_.progress().defer(*this);
    }

    p2p::Waits& waits() { return engine_.messenger().waits(); }

    // It returns false, so that answering does not count as progress and hide a deadlock.
    bool run() override {
        if (waits().owe_stack_traces()) {
            engine_.progress().defer(*this);
            return false;
        }
        job::Wait poll = current_poll();
        engine_.progress().catch_up();  // Whatever was sent here before the question now shows.
        job::RankStatus state = rank_state();
        state.poll = std::move(poll);
        engine_.job().tell_agent(state);
        return question_.releases;  // Then a wait may be over.
    }

    // The helper thread knows only which call was the latest.
    job::Wait current_poll() {
        job::Wait poll;
        const char* procedure = page_.call_counter.procedure;
        if (!procedure || !only_tests(procedure) || !waits().empty()) return poll;
        poll.procedure = procedure;
        if (!question_.in_detail || on_own_thread()) return poll;
        std::vector<std::uintptr_t> addresses(p2p::longest_stack_trace);
        addresses.resize(take_stack_trace(addresses).size());
        poll.stack_trace = programs_part_of(addresses);
        poll.place = symbols::python_place(runtime.lock);
        return poll;
    }

    job::RankStatus rank_state() {
        job::RankStatus state;
        state.serial = question_.serial;
        state.job = engine_.job().placement().job_id;
        state.ends_on_deadlock = engine_.services().settings.end_on_deadlock;
        state.checked = runtime.holds != nullptr;
        state.held = runtime.holds && question_.in_detail && runtime.holds->watch(question_.serial);
        state.effort = {
            engine_.progress().events() + engine_.services().counters[Counter::window_accesses_direct],
            cpu_nanoseconds()};
        state.moves = engine_.moves() + page_.call_counter.entered + page_.call_counter.left;
        for (std::size_t peer = engine_.peers().job_size(); peer < engine_.peers().size(); ++peer)
            if (const std::uint64_t job = engine_.peers().name(static_cast<PeerId>(peer)).job;
                std::ranges::count(state.other_jobs, job) == 0)
                state.other_jobs.push_back(job);
        if (engine_.links()) state.rails = engine_.links()->rails();

        std::optional<Snapshot> snapshot;
        if (question_.in_detail) snapshot.emplace(engine_);
        std::size_t blocked_on_peers = 0;
        waits().for_each([&](const p2p::Waits::Wait& wait, const p2p::Awaited& awaited) {
            blocked_on_peers += awaited.needs_a_program();
            job::Wait& each = state.waits.emplace_back();
            each.procedure = wait.procedure;
            each.need_count = awaited.detail_count();
            if (!snapshot) return;
            each.stack_trace = programs_part_of(wait.stack_trace);
            each.place = wait.script_place;
            for (const p2p::Awaited::Detail& need : awaited.details()) {
                each.needs.push_back(snapshot->describe(need));
                snapshot->add_near_misses(need, state.near_misses);
            }
        });
        if (snapshot) state.communicators = snapshot->communicators();
        state.stuck = blocked_on_peers != 0 && blocked_on_peers == state.waits.size() && engine_.at_rest() &&
                      (!runtime.concurrent || program_threads().size() == blocked_on_peers);
        return state;
    }

    Engine& engine_;
    job::StatusPage& page_;
    job::Question question_;
};

// Null if there is no memory for one: the rank then goes unwatched.
job::StatusPage* make_page(job::Job& job) {
    // Calls go on after the engine has stopped, and from exit handlers.
    static auto& mappings = *std::make_unique<std::vector<Mapping>>().release();
    if (file_size_limit() < sizeof(job::StatusPage)) return nullptr;
    const Descriptor memory(memfd_create("hawser-status", MFD_CLOEXEC | MFD_ALLOW_SEALING));
    if (!memory || posix_fallocate(memory.get(), 0, sizeof(job::StatusPage)) != 0 ||
        fcntl(memory.get(), F_ADD_SEALS, F_SEAL_SHRINK) != 0)
        return nullptr;
    Result<Mapping> mapping = Mapping::of(memory.get(), 0, sizeof(job::StatusPage));
    if (!mapping) return nullptr;
    auto* page = reinterpret_cast<job::StatusPage*>(mappings.emplace_back(std::move(*mapping)).start());
    page->call_counter.procedure = runtime.call_counter->procedure.load();
    page->call_counter.entered = runtime.call_counter->entered.load();
    page->call_counter.left = runtime.call_counter->left.load();
    job.tell_agent(job::PageOffer{}, memory.get());
    return page;
}

}  // namespace

void start_diagnosis(Engine& engine, observe::Observers& observers) {
    p2p::Waits& waits = engine.messenger().waits();
    waits.find_threads_by(FunctionRef<p2p::OtherThreads()>::to<find_other_threads>(waits));
    job::StatusPage* page = engine.job().has_agent() ? make_page(engine.job()) : nullptr;
    if (!page) return;
    runtime.call_counter = &page->call_counter;
    waits.name_by(page->call_counter);
    waits.find_script_place_by(FunctionRef<job::Place()>::to<symbols::python_place>(runtime.lock));
    auto agent = std::make_unique<DiagnosisAgent>(engine, *page);
    DiagnosisAgent& observer = *agent;
    engine.attach(std::move(agent));  // First, since it destroys the agent if it runs out of memory.
    observers.add(observer, observe::Follows::rare_events);
    record_crashes_on(*page);
}

}  // namespace hawser::api
