// The checker's findings in SARIF 2.1.0, which editors and code-review sites read.
#pragma once

#include "launcher/diagnosis/findings.hpp"

namespace hawser::launcher::report {

// Files beneath the working directory are named relative to it.
std::string sarif_of(const std::vector<Findings::Entry>& findings);

}  // namespace hawser::launcher::report
