// The time that a rank has spent in MPI, by the places in its program that made the calls.
#pragma once

#include <map>

#include "job/profile.hpp"
#include "profile/ticks.hpp"
#include "symbols/call_sites.hpp"

namespace hawser::profile {

class SiteTimes {
public:
    // For the call that this thread is in.
    void add_here(const char* procedure, Ticks ticks) {
        ticks_[{procedure, &call_sites_.here(nullptr)}] += ticks;
    }

    void summarise(const TickClock& clock, job::profile::Procedure& procedure) const {
        for (const auto& [site, ticks] : ticks_)
            if (site.first == procedure.name && !site.second->text.empty())
                procedure.sites.push_back({site.second->text, clock.nanoseconds(ticks)});
    }

private:
    symbols::CallSites call_sites_;
    std::map<std::pair<const char*, const job::Place*>, Ticks> ticks_;
};

}  // namespace hawser::profile
