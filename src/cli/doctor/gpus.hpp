// A host's GPUs, as a rank that loads CUDA's driver would find them.
#pragma once

#include <json/value.h>

#include <string>
#include <vector>

namespace hawser::cli::doctor {

struct Gpus {
    std::vector<std::string> names;
    int cuda_version = 0;  // 12040 for 12.4, and 0 with no driver.
    std::string
        obstacle;  // Why a rank could not use GPUs that are there. Empty if it could, or there are none.
};

// It loads the driver, so the process must not fork afterwards.
Gpus survey_gpus();

// Rows of name, state and details.
std::vector<std::vector<std::string>> gpu_rows(const Gpus& gpus);
// The fields `gpus` and `cuda_version`.
void add_json(Json::Value& object, const Gpus& gpus);

}  // namespace hawser::cli::doctor
