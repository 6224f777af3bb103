#include "launcher/agent/streams.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <termios.h>

#include <algorithm>

#include "base/shortage.hpp"

namespace hawser::launcher {
namespace {

constexpr std::size_t largest_agent_backlog = 256 << 10;
constexpr std::size_t largest_pipe = 1 << 20;
constexpr char end_of_file_key = '\4';

enum class Flow : std::uint8_t { to_rank, from_rank };

struct Ends {
    Descriptor ours;  // Does not block.
    Descriptor theirs;
    bool terminal = false;
};

// It neither echoes nor edits nor translates: the real terminal does.
std::optional<Ends> open_terminal(const Console& console) {
    Descriptor ours(::open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK));
    const int unlocked = 0;
    if (!ours || ioctl(ours.get(), TIOCSPTLCK, &unlocked) != 0) return std::nullopt;
    Descriptor theirs(ioctl(ours.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC));
    termios modes{};
    if (!theirs || tcgetattr(theirs.get(), &modes) != 0) return std::nullopt;
    cfmakeraw(&modes);
    modes.c_lflag |= ICANON;  // Only so can a terminal pass on an end of file.
    modes.c_cc[VERASE] = modes.c_cc[VKILL] = _POSIX_VDISABLE;
    modes.c_cc[VEOF] = end_of_file_key;
    tcsetattr(theirs.get(), TCSANOW, &modes);
    const winsize size{console.rows, console.columns, 0, 0};
    ioctl(ours.get(), TIOCSWINSZ, &size);
    return Ends{std::move(ours), std::move(theirs), true};
}

// A pipe also serves where terminals have run out.
Result<Ends> open_ends(Flow flow, bool terminal, const Console& console) {
    if (terminal)
        if (auto ends = open_terminal(console)) return std::move(*ends);
    std::array<int, 2> pipe{};
    if (pipe2(pipe.data(), O_CLOEXEC) != 0) return system_error("cannot make a pipe for a rank");
    if (flow == Flow::to_rank) std::swap(pipe[0], pipe[1]);
    fcntl(pipe[0], F_SETFL, O_NONBLOCK);
    return Ends{Descriptor(pipe[0]), Descriptor(pipe[1])};
}

Result<Descriptor> checked(int descriptor, const char* action) {
    if (descriptor < 0) return system_error(action);
    return Descriptor(descriptor);
}

}  // namespace

Result<StandardStreams> Streams::open(int rank, bool has_input) {
    auto input = has_input ? open_input() : checked(::open("/dev/null", O_RDONLY | O_CLOEXEC), "/dev/null");
    if (!input) return input.error();
    auto output = open_output(rank, Stream::output);
    if (!output) return output.error();
    // One pipe for both keeps the order in which the rank wrote.
    auto error = console_.merged ? checked(fcntl(output->get(), F_DUPFD_CLOEXEC, 0), "cannot copy a pipe")
                                 : open_output(rank, Stream::error);
    if (!error) return error.error();
    return StandardStreams{std::move(*input), std::move(*output), std::move(*error)};
}

Result<Descriptor> Streams::open_input() {
    auto ends = open_ends(Flow::to_rank, console_.terminal_input, console_);
    if (!ends) return ends.error();
    sinks_.push_back({std::move(ends->ours), ends->terminal});
    return std::move(ends->theirs);
}

Result<Descriptor> Streams::open_output(int rank, Stream stream) {
    auto ends = open_ends(Flow::from_rank, console_.terminal_output[static_cast<int>(stream)], console_);
    if (!ends) return ends.error();
    sources_.push_back({rank, stream, std::move(ends->ours)});
    return std::move(ends->theirs);
}

bool Streams::held_up() const { return paused_ || coordinator_.backlog() > largest_agent_backlog; }

void Streams::watch(Poller& poller) {
    for (Sink& sink : sinks_)
        if (!sink.unwritten.empty())
            poller.watch(sink.descriptor.get(), POLLOUT, [this, &sink] {
                write_input(sink);
                acknowledge_input();
            });
    if (held_up()) return;
    sources_.remove_if([](const Source& source) { return !source.descriptor; });
    for (Source& source : sources_)
        poller.watch(source.descriptor.get(), POLLIN, [this, &source] { forward(source); });
}

std::size_t Streams::forward(Source& source) {
    std::array<char, 64 << 10> block;
    const ssize_t got = read(source.descriptor.get(), block.data(), block.size());
    if (got < 0 && worth_retrying()) return 0;
    const std::size_t count = std::max<ssize_t>(got, 0);  // A terminal's end of file is EIO.
    if (count == 0) source.descriptor = {};
    coordinator_.send(RankEvent{source.rank, Output{source.stream, {block.data(), count}}});
    return count;
}

void Streams::drain() {
    // The bound is for a writer that is no descendant of ours, and so is still alive.
    for (Source& source : sources_)
        for (std::size_t total = 0, got = 1; source.descriptor && got > 0 && total <= largest_pipe;
             total += got)
            got = forward(source);
}

void Streams::give_input(const std::string& bytes) {
    owes_acknowledgement_ = has_open_input();
    for (Sink& sink : sinks_) {
        if (bytes.empty() && !sink.terminal) sink.descriptor = {};
        if (!sink.descriptor) continue;
        sink.unwritten = bytes;
        // Only that key makes a terminal deliver less than a line.
        if (sink.terminal && !bytes.ends_with('\n')) sink.unwritten += end_of_file_key;
        write_input(sink);
    }
    acknowledge_input();
}

void Streams::write_input(Sink& sink) {
    const ssize_t written = write(sink.descriptor.get(), sink.unwritten.data(), sink.unwritten.size());
    pollfd state{sink.descriptor.get(), 0, 0};
    if (written >= 0)
        sink.unwritten.erase(0, written);
    else if (!worth_retrying() || poll(&state, 1, 0) != 0)
        sink = {};  // The rank has closed its input.
}

void Streams::acknowledge_input() {
    if (!owes_acknowledgement_ ||
        std::ranges::any_of(sinks_, [](const Sink& sink) { return !sink.unwritten.empty(); }))
        return;
    owes_acknowledgement_ = false;
    coordinator_.send(InputTaken{has_open_input()});
}

bool Streams::has_open_input() const {
    return std::ranges::any_of(sinks_, [](const Sink& sink) { return static_cast<bool>(sink.descriptor); });
}

}  // namespace hawser::launcher
