#include "cli/bench/measurements.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdio>
#include <string_view>
#include <utility>

#include "base/prefix.hpp"
#include "base/text.hpp"
#include "launcher/agent/spawn.hpp"
#include "launcher/environment.hpp"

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
    const auto prefix = own_prefix();
    if (!prefix) return prefix.error();
    launcher::Program mpirun{*prefix + "/bin/mpirun", {"mpirun"}, launcher::own_environment(), {}};
    if (access(mpirun.file.c_str(), X_OK) != 0) return system_error("cannot run " + mpirun.file);
    mpirun.arguments.insert(mpirun.arguments.end(), options.begin(), options.end());
    mpirun.arguments.push_back(*prefix + "/libexec/hawser-measure");
    mpirun.arguments.insert(mpirun.arguments.end(), arguments.begin(), arguments.end());

    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot make a pipe");
    const Descriptor output(ends[0]);
    std::signal(SIGCHLD, SIG_DFL);  // Ignored, it would lose the job's status.
    const auto process =
        launcher::spawn(mpirun,
                        {Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)), Descriptor(ends[1]),
                         Descriptor(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0))},
                        {});
    if (!process) return process.error();

    Listener listener;
    std::string unread;
    std::array<char, 4096> block;
    for (ssize_t got = 0; (got = read(output.get(), block.data(), block.size())) > 0;) {
        unread.append(block.data(), got);
        for (std::size_t end = 0; (end = unread.find('\n')) != std::string::npos; unread.erase(0, end + 1))
            listener.hear(std::string_view(unread).substr(0, end));
    }
    int status = 1;
    waitpid(*process, &status, 0);
    if (status != 0 || !listener.complete()) return Error{Fault::system, "the benchmark's job failed"};
    return std::move(listener.measurements);
}

std::string describe_size(std::int64_t bytes) {
    if (bytes >= 1 << 20) return fmt::format("{} MiB", bytes >> 20);
    if (bytes >= 1 << 10) return fmt::format("{} KiB", bytes >> 10);
    return fmt::format("{} B", bytes);
}

}  // namespace hawser::cli::bench
