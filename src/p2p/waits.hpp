// The threads that have been waiting on other ranks for more than a moment.
#pragma once

#include <cstdint>
#include <vector>

#include "base/progress.hpp"
#include "base/pulse.hpp"
#include "p2p/awaited.hpp"
#include "p2p/observer.hpp"

namespace hawser::p2p {

class Waits {
public:
    using Description = FunctionRef<void(Awaited&)>;

    struct Wait : Link<> {
        Wait(FunctionRef<bool()> condition, Description description)
            : done(condition), describe(description) {}
        FunctionRef<bool()> done;
        Description describe;
        const char* procedure = "";
        std::vector<std::uintptr_t> trail;
        bool owes_trail = false;
    };

    explicit Waits(Progress& progress) : progress_(progress) {}

    // Like `done`, `describe` runs under the lock on whichever thread polls.
    [[gnu::noinline]] void wait(FunctionRef<bool()> done, Description describe);
    void observe(Observer* observer) { observer_ = observer; }

    bool empty() const { return waits_.empty(); }
    // It changes whenever a thread of the program has done anything in the engine.
    std::uint64_t moves() const { return begun_ + progress_.visits(); }
    // What the process needs before any of its threads can go on.
    Awaited describe_all() const;
    void for_each(FunctionRef<void(const Wait&, const Awaited&)> visit) const;

    // Where to learn which call a wait is part of.
    void name_by(Pulse& pulse) { pulse_ = &pulse; }
    // Only a thread itself can take its trail, so each is roused to do that.
    void ask_for_trails();
    bool owe_trails() const;

private:
    Progress& progress_;
    Observer* observer_ = nullptr;
    Pulse* pulse_ = nullptr;
    List<Wait> waits_;
    std::uint64_t begun_ = 0;
};

}  // namespace hawser::p2p
