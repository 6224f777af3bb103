// mpirun's standard output or error, or a file of the ranks' output. A slow reader never keeps mpirun from
// signals or failures.
#pragma once

#include <optional>
#include <string>

#include "base/poller.hpp"
#include "launcher/coordinator/line_merger.hpp"

namespace hawser::launcher {

class OutputWriter {
public:
    OutputWriter(int descriptor, LineMerger::Prefixer prefixer);

    LineMerger& lines() { return lines_; }
    // Writes what is due, and waits to write the rest.
    void watch(Poller& poller);

    std::size_t backlog() const { return unwritten_.size(); }
    // The errno of a write that failed, after which all output is dropped.
    int error() const { return error_; }

private:
    void write_some();

    int descriptor_;
    bool can_block_;
    LineMerger lines_;
    std::string unwritten_;
    int error_ = 0;
};

}  // namespace hawser::launcher
