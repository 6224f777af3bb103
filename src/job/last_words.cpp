#include "job/last_words.hpp"

#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <tuple>

namespace hawser::job {

void exit_saying(int status, std::string_view reason) {
    const auto piece = [](std::string_view text) {
        return iovec{const_cast<char*>(text.data()), text.size()};
    };
    const std::array line{piece(last_words_sign), piece(reason), piece("\n")};
    std::ignore = writev(STDERR_FILENO, line.data(), line.size());
    std::fflush(nullptr);
    _exit(status % 256 != 0 ? status : 1);
}

}  // namespace hawser::job
