// What the tool interface learns from, and tells, the rest of api/. All run under the lock.
#pragma once

#include <vector>

#include "base/counters.hpp"
#include "base/notices.hpp"
#include "base/result.hpp"
#include "base/settings.hpp"

namespace hawser::api {

// Those of the environment, and over them what tools have written.
Result<Settings> starting_settings(std::vector<Notice>& notices);

// The engine's or, while there is none, those that it would start with.
Result<Settings> current_settings();

// Queues an event for each tool that wants it. It runs no user code, so a handler may call it.
void post_event(const Notice& notice);
// Runs the callbacks of queued events, from a place where they may do anything.
void deliver_events();

// As an engine stops, so that performance variables outlast it.
void retire_counters(const Counters& counters);

}  // namespace hawser::api
