// Where the program made its communicators, datatypes, windows and files, for those that it never frees.
#pragma once

#include <unordered_map>

#include "api/check/arguments.hpp"
#include "api/check/reporter.hpp"

namespace hawser::api::checking {

class Objects {
public:
    explicit Objects(Reporter& reporter) : reporter_(reporter) {}

    // The call has succeeded.
    void note_results(const Arguments& arguments, const Caller& caller);
    void finish();

private:
    struct Made {
        Kind kind;
        std::uint32_t handle;
        Caller caller;
    };

    template <Kind K>
    void note(const Handle<K>* result, const Caller& caller);
    static bool is_live(const Made& made);

    Reporter& reporter_;
    std::unordered_map<std::uint32_t, Made>
        made_;  // By the handle's slot, so a later object takes its place.
};

}  // namespace hawser::api::checking
