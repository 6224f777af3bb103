// The ranks' standard streams. Each is a pseudo-terminal where mpirun's own is a terminal, so that
// programs flush lines and prompts as they would there, and a pipe otherwise.
#pragma once

#include <array>
#include <list>
#include <string>

#include "base/descriptor.hpp"
#include "base/poller.hpp"
#include "base/result.hpp"
#include "launcher/messages.hpp"

namespace hawser::launcher {

using StandardStreams = std::array<Descriptor, 3>;

class Streams {
public:
    explicit Streams(ChannelToCoordinator& coordinator) : coordinator_(coordinator) {}

    void imitate(const Console& console) { console_ = console; }
    // Returns the rank's ends.
    Result<StandardStreams> open(int rank, bool has_input);

    void watch(Poller& poller);
    void give_input(const std::string& bytes);
    void pause(bool paused) { paused_ = paused; }
    // Whether output is being left in the pipes, which makes the ranks wait.
    bool held_up() const;
    // Forwards what is left in the pipes, once their writers are gone.
    void drain();

private:
    struct Source {
        int rank;
        Stream stream;
        Descriptor descriptor;
    };

    struct Sink {
        Descriptor descriptor;
        bool terminal = false;
        std::string unwritten{};
    };

    Result<Descriptor> open_input();
    Result<Descriptor> open_output(int rank, Stream stream);
    std::size_t forward(Source& source);
    static void write_input(Sink& sink);
    void acknowledge_input();
    bool has_open_input() const;

    ChannelToCoordinator& coordinator_;
    Console console_;
    std::list<Source> sources_;
    bool paused_ = false;
    std::list<Sink> sinks_;
    bool owes_acknowledgement_ = false;
};

}  // namespace hawser::launcher
