#include "base/shortage.hpp"

#include <cxxabi.h>

#include <typeinfo>
#include <utility>

namespace hawser {
namespace {

void (*end_for_memory)() = nullptr;
std::terminate_handler usual_termination = nullptr;

bool terminating_for_memory() {
    // At a noexcept function, GCC may terminate with the exception still uncaught, and so of unknown type.
    if (std::uncaught_exceptions() > 0 && errno == ENOMEM) return true;
    const std::type_info* type = abi::__cxa_current_exception_type();
    return type && *type == typeid(std::bad_alloc);
}

[[noreturn]] void on_termination() {
    if (terminating_for_memory()) end_for_memory();
    usual_termination();
    __builtin_unreachable();
}

}  // namespace

void when_memory_runs_out(void (*end)()) {
    if (!std::exchange(end_for_memory, end)) usual_termination = std::set_terminate(on_termination);
}

}  // namespace hawser
