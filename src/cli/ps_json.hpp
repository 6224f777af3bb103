#pragma once

#include <json/value.h>

#include "launcher/diagnosis/status_socket.hpp"

namespace hawser::cli {

// docs/diagnosis.md lists the fields. Rates are since `earlier`, if there is one.
Json::Value job_as_json(const launcher::RunningJob& job, const launcher::JobView* earlier);

}  // namespace hawser::cli
