#include "memory/driver.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace hawser::memory {
namespace {

std::atomic<void (*)(const std::string&)> on_failed_copy{nullptr};

}  // namespace

void when_a_copy_fails(void (*end_job)(const std::string& reason)) { on_failed_copy = end_job; }

void fail_copy(const std::string& reason) {
    if (const auto end_job = on_failed_copy.load()) end_job(reason);
    std::fprintf(stderr, "hawser: %s\n", reason.c_str());
    std::abort();
}

}  // namespace hawser::memory
