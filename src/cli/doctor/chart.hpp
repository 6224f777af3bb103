// What the doctor prints.
#pragma once

#include "cli/doctor/findings.hpp"

namespace hawser::cli::doctor {

void print_chart(const Case& given, const Findings& findings);
void print_chart_as_json(const Case& given, const Findings& findings);

}  // namespace hawser::cli::doctor
