// An invitation for a relay that gets no standard input. It lies in the home directory and in the working
// directory, either of which the hosts may share. The files are encrypted and their key is on the relay's
// command line, so neither a file server's traffic nor a list of processes shows the job's secret.
#pragma once

#include <memory>
#include <span>

#include "launcher/tree/invitation.hpp"

namespace hawser::launcher {

class InvitationFile {
public:
    static Result<std::unique_ptr<InvitationFile>> write(const Invitation& invitation);
    // From what arguments() gave. It removes the file that it has read.
    static Result<std::string> read(std::span<const std::string> arguments);

    InvitationFile() = default;
    InvitationFile(InvitationFile&&) = delete;
    ~InvitationFile();

    // For the relay: the key, and then the paths.
    const std::vector<std::string>& arguments() const { return arguments_; }

private:
    std::vector<std::string> arguments_{""};
};

}  // namespace hawser::launcher
