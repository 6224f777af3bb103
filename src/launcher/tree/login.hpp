// The ssh, launch agent or scheduler's launcher that starts a relay on another host.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/poller.hpp"
#include "launcher/messages.hpp"
#include "launcher/tree/invitation.hpp"

namespace hawser::launcher {

// The one form of quoting that sh, csh and fish share.
std::string quoted_for_shell(const std::string& word);

// For a relay's standard input: its length, and then the message.
template <typename Message>
std::string framed(const Message& message) {
    return job::encode(job::encode(message));
}

// What runs `words` on the host, by ssh or the launch agent.
std::vector<std::string> login_command(const Reach& reach, const std::string& host,
                                       const std::vector<std::string>& words, bool with_terminal = false);

class Login {
public:
    // What the invitation's program is to do.
    struct Command {
        std::vector<std::string> arguments;
        std::string input;
        bool has_output = false;
        bool on_this_host = false;  // Then it is simply run.
        bool by_scheduler = false;  // Only for a host of the allocation.
    };

    static Result<std::unique_ptr<Login>> start(const Invitation& invitation, const Command& command);
    static Result<std::unique_ptr<Login>> run(Application application, std::string said,
                                              bool has_output = false);

    Login(pid_t process, Descriptor input, Descriptor output, Descriptor errors, std::string unwritten)
        : process_(process),
          input_(std::move(input)),
          output_(std::move(output)),
          errors_(std::move(errors)),
          unwritten_(std::move(unwritten)) {}
    Login(Login&&) = delete;
    // Kills the process and its group. A real ssh takes nothing on the other host with it.
    ~Login();

    void watch(Poller& poller);
    void say(const std::string& bytes) { unwritten_ += bytes; }
    void end_input();
    // Not blocking, and only for a command that has output.
    int output() const { return output_.get(); }
    // Its exit status, as a shell gives it, once it has ended. SIGCHLD tells when to ask.
    std::optional<int> status() const;
    // The end of what it wrote to standard error, as one line.
    std::string last_words();

private:
    void write_input();
    bool read_errors();

    pid_t process_;
    Descriptor input_;  // Stays open: its end tells the relay that this process may have died.
    Descriptor output_;
    Descriptor errors_;
    std::string unwritten_;
    std::string said_;
};

}  // namespace hawser::launcher
