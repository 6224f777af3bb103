// The end of a process that has no launcher, or cannot tell it why.
#pragma once

#include <string_view>

namespace hawser::job {

// mpirun looks for this in its ranks' standard error, and puts the rank's name in.
inline constexpr std::string_view last_words_sign = "hawser: this process ";

// `reason` completes the line. This allocates nothing.
[[noreturn]] void exit_saying(int status, std::string_view reason);

}  // namespace hawser::job
