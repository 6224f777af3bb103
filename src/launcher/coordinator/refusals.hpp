// When a library or a symbol is lacking, every rank says so. The user needs to hear it once.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace hawser::launcher {

class Refusals {
public:
    // A piece of a process's standard error, less the refusals that another process has given already.
    std::string without_repeats(int process, std::string_view output);

    // Whether a line of Hawser's has already given the reason for this exit status.
    bool explain(int status) const;

private:
    bool is_repeat(int process, std::string_view line);

    std::map<std::string, int, std::less<>> first_from_;
};

}  // namespace hawser::launcher
