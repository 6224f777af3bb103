// The data of a report, as docs/profiling.md describes it.
#pragma once

#include <string>

#include "launcher/report/records.hpp"

namespace hawser::launcher::report {

// JSON, all in ASCII.
std::string document_of(const Records& records);

}  // namespace hawser::launcher::report
