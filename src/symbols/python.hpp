// Where a Python program is, which its C frames do not tell.
#pragma once

#include "base/lock.hpp"
#include "job/rank_status.hpp"

namespace hawser::symbols {

// The line that the calling thread is running, or an empty place if it runs no Python. The caller holds
// `lock`, which is released meanwhile: a thread that has the interpreter's lock may be waiting for it.
job::Place python_place(Lock& lock);

}  // namespace hawser::symbols
