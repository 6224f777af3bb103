// mpirun's standard input, read one block ahead of the ranks that get it.
#pragma once

#include <functional>
#include <string>

#include "base/poller.hpp"

namespace hawser::launcher {

class InputReader {
public:
    // `deliver` gets each block, and an empty one at the end of the file.
    InputReader(bool terminal, std::function<void(std::string)> deliver)
        : terminal_(terminal), deliver_(std::move(deliver)) {}

    void watch(Poller& poller);
    // Nothing is read until there are hosts whose ranks want it.
    void serve(std::size_t hosts) { hosts_ = hosts; }
    void note_taken(bool wants_more);

private:
    bool in_background() const;
    void read_block();

    bool terminal_;
    std::function<void(std::string)> deliver_;
    std::size_t hosts_ = 0;
    std::size_t awaited_ = 0;  // Those that have yet to take the last block.
    bool ended_ = false;
};

}  // namespace hawser::launcher
