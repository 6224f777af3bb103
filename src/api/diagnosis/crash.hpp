#pragma once

#include "job/status_page.hpp"

namespace hawser::api {

// A crash leaves its backtrace on the page, which must stay until another takes its place. Signals that
// the program handles or ignores are left alone, and the process dies as it would have.
void record_crashes_on(job::StatusPage& page);

}  // namespace hawser::api
