// What the doctor prints.
#pragma once

#include <json/value.h>

#include "cli/doctor/acceptance.hpp"
#include "cli/doctor/findings.hpp"
#include "cli/doctor/program.hpp"

namespace hawser::cli::doctor {

void print_findings(const Cluster& given, const std::vector<Acceptance>& tried, const Findings& findings);
Json::Value findings_as_json(const Cluster& given, const std::vector<Acceptance>& tried,
                             const Findings& findings);
void print_program(const std::vector<MpiNeed>& needs, const Findings& findings);
void print_program_as_json(const std::vector<MpiNeed>& needs, const Findings& findings);

}  // namespace hawser::cli::doctor
