#pragma once

#include "base/result.hpp"

namespace hawser::cli::doctor {

// Examines this host for the doctor at the other end of standard input and output.
Result<> examine_this_host();

}  // namespace hawser::cli::doctor
