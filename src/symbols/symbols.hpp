// Turns addresses in programs into names and source lines, with libdw if it is installed.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string_view>

#include "job/rank_status.hpp"

namespace hawser::symbols {

class Libdw;

// Whether the file is Hawser's library or one of its faces.
bool is_part_of_mpi(std::string_view path);
// Whether frames from this file on say nothing of where the program is: they started its thread, or they
// interpret Python.
bool ends_programs_frames(std::string_view path);

class Symbols {
public:
    Symbols();
    ~Symbols();

    const job::Place& describe(const job::CodeAddress& address) { return look_up(address).place; }
    bool is_main(const job::CodeAddress& address) { return look_up(address).is_main; }
    // The first frame that has a source line, or else the line of a Python `script`, or else the first frame.
    job::Place place_of(std::span<const job::CodeAddress> stack_trace, const job::Place& script);

    Libdw& libdw();

private:
    struct Found {
        job::Place place;
        bool is_main = false;
    };

    const Found& look_up(const job::CodeAddress& address);

    std::unique_ptr<Libdw> libdw_;
    std::map<job::CodeAddress, Found> found_;
};

}  // namespace hawser::symbols
