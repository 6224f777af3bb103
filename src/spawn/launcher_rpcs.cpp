#include "spawn/launcher_rpcs.hpp"

#include <algorithm>

#include "job/protocol.hpp"
#include "job/wire.hpp"

namespace hawser::spawn {

Result<> LauncherRpcs::listen() {
    const std::vector<int> wanted = job_.descriptors();
    std::erase_if(watched_, [&](int descriptor) {
        if (std::ranges::count(wanted, descriptor) != 0) return false;
        progress_.wait_set().forget(descriptor);
        return true;
    });
    for (const int descriptor : wanted) {
        if (std::ranges::count(watched_, descriptor) != 0) continue;
        if (Result<> watched = progress_.wait_set().watch(descriptor, hear_launcher_); !watched)
            return watched;
        watched_.push_back(descriptor);
    }
    return {};
}

void LauncherRpcs::hear(job::Answer answer) {
    if (const auto wanted = answers_.find(answer.ticket); wanted != answers_.end())
        wanted->second.push_back(std::move(answer));
}

PendingRpc::PendingRpc(LauncherRpcs& launcher_rpcs)
    : launcher_rpcs_(launcher_rpcs),
      ticket_(++launcher_rpcs.last_ticket_),
      answers_(launcher_rpcs.answers_[ticket_]) {}

Result<job::Answer> PendingRpc::run(decltype(job::LauncherRpc::what) what) {
    const job::LauncherRpc launcher_rpc{ticket_, std::move(what)};
    if (job::encode(launcher_rpc).size() >= job::largest_frame_from_rank)
        return Error{Fault::invalid, "the arguments are longer than mpirun takes"};
    if (const Result<> asked = launcher_rpcs_.job_.ask(launcher_rpc); !asked) return asked.error();
    if (const Result<> listening = launcher_rpcs_.listen(); !listening) return listening.error();
    launcher_rpcs_.progress_.wait_until([&] { return !answers_.empty(); });
    if (!answers_.front().refusal.empty()) return Error{Fault::system, answers_.front().refusal};
    return answers_.front();
}

}  // namespace hawser::spawn
