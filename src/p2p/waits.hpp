// The threads that have been waiting on other ranks for more than a moment.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "base/call_counter.hpp"
#include "base/progress.hpp"
#include "job/rank_status.hpp"
#include "p2p/observer.hpp"

namespace hawser::p2p {

inline constexpr std::size_t longest_stack_trace = 40;

// The program's threads that are outside MPI and may call it.
enum class OtherThreads : std::uint8_t {
    none,
    dormant,  // They wait for other threads, or have never called MPI.
    active,   // One computes, sleeps or does I/O.
};

class Waits {
public:
    using Description = FunctionRef<void(Awaited&)>;

    struct Wait : Link<> {
        Wait(FunctionRef<bool()> condition, Description description)
            : done(condition), describe(description) {}
        FunctionRef<bool()> done;
        Description describe;
        std::uint64_t serial = 0;  // What begun() was once it had begun.
        pid_t thread = 0;
        const char* procedure = "";
        std::vector<std::uintptr_t> stack_trace;
        job::Place script_place;
        bool owes_stack_trace = false;
    };

    explicit Waits(Progress& progress) : progress_(progress) {}

    // Like `done`, `describe` runs under the lock on whichever thread polls.
    [[gnu::noinline]] void wait(FunctionRef<bool()> done, Description describe);
    void observe(Observer* observer) { observer_ = observer; }

    bool empty() const { return waits_.empty(); }
    std::uint64_t begun() const { return begun_; }
    // It changes whenever a thread of the program has done anything in the engine.
    std::uint64_t moves() const { return begun_ + progress_.visits(); }
    // What the process needs before any of its threads can go on.
    Awaited describe_all() const;
    void for_each(FunctionRef<void(const Wait&, const Awaited&)> visit) const;
    // Describes the waits that had begun when begun() was `serial`.
    void describe_since(std::uint64_t serial, Awaited& awaited) const;

    // It reads /proc, so it is for a rank that has been waiting for long.
    OtherThreads other_threads() const { return find_threads_ ? find_threads_() : OtherThreads::none; }
    void find_threads_by(FunctionRef<OtherThreads()> find) { find_threads_ = find; }
    bool holds(pid_t thread) const;

    // Where to learn which call a wait is part of.
    void name_by(CallCounter& call_counter) { call_counter_ = &call_counter; }
    // Only a thread itself can take its stack trace, so each is woken to do that.
    void ask_for_stack_traces();
    bool owe_stack_traces() const;
    // With it, each asks this where its interpreter is, if it has one. That may release the lock.
    void find_script_place_by(FunctionRef<job::Place()> find) { find_script_place_ = find; }

private:
    Progress& progress_;
    Observer* observer_ = nullptr;
    CallCounter* call_counter_ = nullptr;
    FunctionRef<OtherThreads()> find_threads_;
    FunctionRef<job::Place()> find_script_place_;
    List<Wait> waits_;
    std::uint64_t begun_ = 0;
};

}  // namespace hawser::p2p
