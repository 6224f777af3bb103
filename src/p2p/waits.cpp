#include "p2p/waits.hpp"

#include <sys/syscall.h>

#include "base/stack_trace.hpp"

namespace hawser::p2p {

void Waits::wait(FunctionRef<bool()> done, Description describe) {
    Wait wait(done, describe);
    if (call_counter_) wait.procedure = call_counter_->procedure.load(std::memory_order_relaxed);
    waits_.push_back(wait);
    wait.serial = ++begun_;
    static thread_local const auto thread = static_cast<pid_t>(syscall(SYS_gettid));
    wait.thread = thread;
    const auto woken = [&] { return done() || wait.owes_stack_trace; };
    const auto wait_until = [&](FunctionRef<bool()> condition) { progress_.wait_patiently(condition); };
    whole_or_fatal([&] {
        while (true) {
            observer_ ? observer_->on_wait(woken, describe, wait_until) : wait_until(woken);
            if (!wait.owes_stack_trace) break;
            wait.stack_trace.resize(longest_stack_trace);
            wait.stack_trace.resize(take_stack_trace(wait.stack_trace).size());
            if (find_script_place_) wait.script_place = find_script_place_();
            wait.owes_stack_trace = false;
        }
    });
    // Other threads may have made calls meanwhile, and this one may wait again.
    if (call_counter_) call_counter_->procedure.store(wait.procedure, std::memory_order_relaxed);
}

// Any thread that wakes may do what the others wait for.
Awaited Waits::describe_all() const {
    std::vector<const Wait*> waits;
    for (const Wait* wait = waits_.first(); wait; wait = waits_.after(*wait)) waits.push_back(wait);
    Awaited awaited;
    awaited.add_first_of(waits.size(), [&](std::size_t index, Awaited& one) {
        if (!waits[index]->done()) waits[index]->describe(one);
        return true;
    });
    awaited.tidy();
    return awaited;
}

void Waits::for_each(FunctionRef<void(const Wait&, const Awaited&)> visit) const {
    for (const Wait* wait = waits_.first(); wait; wait = waits_.after(*wait)) {
        Awaited awaited = Awaited::in_detail();
        if (!wait->done()) wait->describe(awaited);
        visit(*wait, awaited);
    }
}

void Waits::describe_since(std::uint64_t serial, Awaited& awaited) const {
    for (const Wait* wait = waits_.first(); wait; wait = waits_.after(*wait))
        if (wait->serial <= serial && !wait->done()) wait->describe(awaited);
}

bool Waits::holds(pid_t thread) const {
    for (const Wait* wait = waits_.first(); wait; wait = waits_.after(*wait))
        if (wait->thread == thread) return true;
    return false;
}

void Waits::ask_for_stack_traces() {
    for (Wait* wait = waits_.first(); wait; wait = waits_.after(*wait))
        wait->owes_stack_trace = wait->stack_trace.empty();
}

bool Waits::owe_stack_traces() const {
    for (const Wait* wait = waits_.first(); wait; wait = waits_.after(*wait))
        if (wait->owes_stack_trace) return true;
    return false;
}

}  // namespace hawser::p2p
