// mpirun's options, its own and other MPIs', and what each does to a CommandLine.
#pragma once

#include <fmt/format.h>

#include <span>

#include "launcher/coordinator/command_line.hpp"

namespace hawser::launcher {

inline Error bad(std::string message) { return {Fault::invalid, std::move(message)}; }

// An option being read: the words after it, and where what it says goes.
struct Parser {
    Parser() { line.segments.emplace_back(); }

    Segment& segment() { return line.segments.back(); }

    Error expected(std::string_view what) const {
        return bad(fmt::format("{} needs {}, not '{}'", option, what, value));
    }

    bool next_value() {
        if (rest.empty()) return false;
        value = rest.front();
        rest = rest.subspan(1);
        return true;
    }

    std::span<const std::string_view> rest;
    CommandLine line;
    std::string_view option;  // As typed.
    std::string_view value;
    bool file_is_due = false;             // --app has been read, but not yet its file's words.
    std::vector<std::string> file_words;  // Those of --app, and the views of them that `rest` has.
    std::vector<std::string_view> file_views;
};

// `word` starts with a dash. Its value, if it takes one, is taken from `parser.rest`.
Result<> read_option(Parser& parser, std::string_view word);

// Does what that option does with that value. Errors name `parser.option`, for which it stands.
Result<> read_as(Parser& parser, std::string_view option, std::string_view value);

// As other launchers read a switch: true, yes, on, enable or a number but zero.
bool means_yes(std::string_view value);
// Open MPI lets a word be cut short.
inline bool abbreviates(std::string_view word, std::string_view full) {
    return word.size() >= 2 && full.starts_with(word);
}

Result<> read_count(Parser& parser, std::string_view text, int& field);

// Each reads `parser.value`.
Result<> read_hosts(Parser& parser);
Result<> read_seconds(Parser& parser, Duration& duration);

}  // namespace hawser::launcher
