#include "launcher/tree/invitation_file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <set>

#include "base/descriptor.hpp"
#include "job/variables.hpp"
#include "job/wire.hpp"

namespace hawser::launcher {

Result<std::unique_ptr<InvitationFile>> InvitationFile::write(const Invitation& invitation) {
    const auto key = job::random_token();
    if (!key) return key.error();
    auto made = std::make_unique<InvitationFile>();
    made->arguments_.front() = job::to_hex(*key);
    const std::string sealed = job::seal(*key, job::encode(invitation));
    const std::string name = job::to_hex(job::derive(*key, "file name")).substr(0, 16);
    Error failure{Fault::system, "there is no directory for its invitation"};
    for (const std::string& folder : std::set{std::string(job::variable("HOME")), invitation.directory}) {
        if (!folder.starts_with('/')) continue;
        const std::string path = fmt::format("{}/.hawser-invitation-{}", folder, name);
        const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
        if (file && ::write(file.get(), sealed.data(), sealed.size()) == std::ssize(sealed)) {
            made->arguments_.push_back(path);
            continue;
        }
        failure = system_error(fmt::format("cannot write its invitation to '{}'", folder));
        if (file) unlink(path.c_str());
    }
    if (made->arguments_.size() == 1) return failure;
    return made;
}

Result<std::string> InvitationFile::read(std::span<const std::string> arguments) {
    const auto key = job::token_from_hex(arguments.front());
    for (const std::string& path : arguments.subspan(1)) {
        std::ifstream file(path, std::ios::binary);
        auto bytes =
            key ? job::unseal(*key, std::string(std::istreambuf_iterator<char>(file), {})) : std::nullopt;
        if (!bytes) continue;
        unlink(path.c_str());
        return std::move(*bytes);
    }
    return Error{
        Fault::invalid,
        "the launch agent gives no standard input, so this host must share mpirun's home directory or its "
        "working directory"};
}

InvitationFile::~InvitationFile() {
    for (const std::string& path : std::span(arguments_).subspan(1)) unlink(path.c_str());
}

}  // namespace hawser::launcher
