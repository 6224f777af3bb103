#include "api/core/background.hpp"

#include "api/core/call.hpp"
#include "engine/engine.hpp"

namespace hawser::api {

// Without the thread the operation still advances in the program's next call.
void detail::start_helper_if_possible() { static_cast<void>(Call::engine().start_helper()); }

}  // namespace hawser::api
