#include "job/lost_variables.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/kernel_files.hpp"
#include "base/text.hpp"
#include "job/channel.hpp"
#include "job/foreign/ancestors.hpp"
#include "job/local_socket.hpp"
#include "job/protocol.hpp"

namespace hawser::job {
namespace {

// Zero if there is none, or if an MPI program stands between: the children of that are jobs of one.
pid_t agent_above() {
    std::vector<std::int64_t> between;
    for (std::int64_t process = getppid(); process > 1; process = foreign::parent_of(process)) {
        if (trimmed(read_process_file(process, "comm")) != agent_process_name) {
            between.push_back(process);
            continue;
        }
        const bool below_a_program = std::any_of(between.begin(), between.end(), [&](std::int64_t each) {
            return read_process_file(each, "maps").find("/libhawser.so") != std::string::npos;
        });
        return below_a_program ? 0 : static_cast<pid_t>(process);
    }
    return 0;
}

}  // namespace

std::string lost_variables_socket(pid_t agent) {
    return fmt::format("hawser-agent-{}-{}", own_namespace("pid"), agent);
}

Result<> recover_lost_variables() {
    const pid_t agent = agent_above();
    if (agent == 0) return {};
    const Error cut_off{Fault::invalid,
                        "a wrapper has cut it off from its job: it must keep the HAWSER_ "
                        "variables and the network namespace that mpirun gave it"};
    Descriptor connection = connect_to(AbstractAddress(lost_variables_socket(agent)));
    const ucred peer = peer_of(connection.get());
    if (peer.pid != agent) return cut_off;
    const auto answer =
        Channel<LostVariables, LostVariables>(std::move(connection), largest_frame_from_rank).await();
    // A process with other rights, as after sudo, must not take its settings from that user.
    if (!answer || (!answer->entries.empty() && peer.uid != geteuid())) return cut_off;
    for (const std::string& entry : answer->entries) {
        const std::string name = entry.substr(0, entry.find('='));
        // A setting that the wrapper has made stays.
        if (name.size() < entry.size())
            setenv(name.c_str(), entry.c_str() + name.size() + 1, name.starts_with("HAWSER_JOB_") ? 1 : 0);
    }
    return {};
}

}  // namespace hawser::job
