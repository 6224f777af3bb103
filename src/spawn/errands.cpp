#include "spawn/errands.hpp"

#include "job/protocol.hpp"
#include "job/wire.hpp"

namespace hawser::spawn {

Result<> Errands::listen() {
    if (listening_ || job_.descriptor() < 0) return {};
    Result<> watched = progress_.wait_set().watch(job_.descriptor(), hear_launcher_);
    listening_ = static_cast<bool>(watched);
    return watched;
}

void Errands::hear(job::Answer answer) {
    if (const auto wanted = answers_.find(answer.ticket); wanted != answers_.end())
        wanted->second.push_back(std::move(answer));
}

Errand::Errand(Errands& errands)
    : errands_(errands), ticket_(++errands.last_ticket_), answers_(errands.answers_[ticket_]) {}

Result<job::Answer> Errand::run(decltype(job::Errand::what) what) {
    const job::Errand errand{ticket_, std::move(what)};
    if (job::encode(errand).size() >= job::largest_frame_from_rank)
        return Error{Fault::invalid, "the arguments are longer than mpirun takes"};
    if (const Result<> asked = errands_.job_.ask(errand); !asked) return asked.error();
    if (const Result<> listening = errands_.listen(); !listening) return listening.error();
    errands_.progress_.wait_until([&] { return !answers_.empty(); });
    if (!answers_.front().refusal.empty()) return Error{Fault::system, answers_.front().refusal};
    return answers_.front();
}

}  // namespace hawser::spawn
