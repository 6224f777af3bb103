#include "cli/bench/measurements.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "cli/own_job.hpp"

namespace hawser::cli::bench {
namespace {

// The cursor rests at the start of the bar, so whatever the job prints takes its place.
class ProgressBar {
public:
    ProgressBar() = default;
    ProgressBar(ProgressBar&&) = delete;
    ~ProgressBar() { draw(""); }

    void show(int done, int total, std::string_view label) const {
        constexpr int width = 30;
        total = std::max({total, done, 1});
        const int filled = width * done / total;
        draw(fmt::format("[{}{}] {:3}% {}", std::string(filled, '#'), std::string(width - filled, '.'),
                         100 * done / total, printable(label)));
    }

private:
    void draw(std::string line) const {
        if (!visible_) return;
        winsize size{};
        if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0)
            line.resize(std::min<std::size_t>(line.size(), size.ws_col - 1));
        std::fputs(fmt::format("\r{}\x1b[K\r", line).c_str(), stderr);
    }

    bool visible_ = isatty(STDERR_FILENO) != 0;
};

class Listener {
public:
    void hear(std::string_view line) {
        const auto words = split(line, '\t');
        const auto number = [&](std::size_t index) { return parse_integer(words[index]).value_or(0); };
        if (words.size() == 6 && words[0] == "job") {
            measurements.ranks = static_cast<int>(number(1));
            total_ = static_cast<int>(number(2));
            measurements.partner = static_cast<int>(number(3));
            measurements.hosts = {std::string(words[4]), std::string(words[5])};
        } else if (words.size() == 3 && words[0] == "start") {
            bar_.show(done_, total_, fmt::format("{}, {}", words[1], describe_size(number(2))));
        } else if (words.size() == 4 && words[0] == "point") {
            double seconds = 0;
            std::from_chars(words[3].begin(), words[3].end(), seconds);
            // A clock may be too coarse for the very shortest call.
            measurements.seconds[std::string(words[1])][number(2)] = std::max(seconds, 1e-10);
            ++done_;
        }
    }

    bool complete() const { return total_ != 0 && done_ == total_; }

    Measurements measurements;

private:
    ProgressBar bar_;
    int done_ = 0;
    int total_ = 0;
};

}  // namespace

Result<Measurements> measure(const std::vector<std::string>& options,
                             const std::vector<std::string>& arguments) {
    Listener listener;
    const auto succeeded =
        run_job({options, "hawser-measure", arguments}, [&](std::string_view line) { listener.hear(line); });
    if (!succeeded) return succeeded.error();
    if (!*succeeded || !listener.complete()) return Error{Fault::system, "the benchmark's job failed"};
    return std::move(listener.measurements);
}

std::string describe_size(std::int64_t bytes) {
    if (bytes >= 1 << 20) return fmt::format("{} MiB", bytes >> 20);
    if (bytes >= 1 << 10) return fmt::format("{} KiB", bytes >> 10);
    return fmt::format("{} B", bytes);
}

}  // namespace hawser::cli::bench
