#pragma once

#include "api/check/reporter.hpp"
#include "base/clock.hpp"

namespace hawser::api::checking {

// Keeps a costly kind of check to a twentieth of a long run's time. The first calls from each site are always
// checked.
class TimeBudget {
public:
    explicit TimeBudget(const Clock& clock) : clock_(clock) {}

    bool allows(const Site& site) const {
        return site.calls <= always_checked || spent_ < opening + (clock_.now() - start_) / share;
    }
    template <typename Work>
    void spend(Work&& work) {
        const Duration before = clock_.now();
        work();
        spent_ += clock_.now() - before;
    }

private:
    static constexpr std::uint64_t always_checked = 4;
    static constexpr Duration opening = std::chrono::milliseconds(100);
    static constexpr int share = 20;

    const Clock& clock_;
    Duration start_ = clock_.now();
    Duration spent_{};
};

}  // namespace hawser::api::checking
