// Merges the ranks' output into one stream in which no line holds the words of two ranks.
//
// An unfinished line is held back briefly, then shown, since it may be a prompt. The others then
// wait a while for its end; if that does not come, the line is broken.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/poller.hpp"

namespace hawser::launcher {

class LineMerger {
public:
    // The source of mpirun's own lines, which get no prefix and come after the ranks'.
    static constexpr int launcher = 1 << 30;

    // Gives what stands before a source's next line. It is null where nothing does.
    using Prefixer = std::function<std::string(int source)>;

    explicit LineMerger(Prefixer prefixer) : prefixer_(std::move(prefixer)) {}

    void add(int source, std::string_view bytes);
    // The source's unfinished line will get no more.
    void close(int source);
    void close_all();
    // The terminal has echoed the user's Enter.
    void note_new_line();

    // The merger's clock counts only time in which the ranks could have been heard.
    void pass(Duration time) { now_ += time; }
    // Appends what is due, and returns how soon to call again if nothing else happens.
    std::optional<Duration> release(std::string& output);

private:
    struct Waiting {
        std::string bytes;
        std::size_t complete = 0;  // How many of them need wait for no line's end.
        Duration show_at{};        // When the rest is shown anyway.
    };

    void emit(int source, Waiting& waiting, std::size_t count, std::string& output);
    bool others_must_wait() const;

    Prefixer prefixer_;
    Duration now_{};
    std::map<int, Waiting> waiting_;
    std::size_t waiting_bytes_ = 0;
    std::optional<int> open_line_;  // Whose line the output ends in the middle of.
    Duration reserved_until_{};     // Until when only that source may write; zero if it has closed.
};

}  // namespace hawser::launcher
