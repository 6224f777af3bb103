#include "io/error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <system_error>

#include "coll/steps.hpp"
#include "comm/exchange.hpp"

namespace hawser::io {

FileError error_of_errno(int number, std::string_view action) {
    return {Fault::system, number, fmt::format("{}: {}", action, std::generic_category().message(number))};
}

FileError error_of_exchange(const p2p::Outcome& outcome) {
    if (outcome.fault == Fault::none) return {};
    Error cause = comm::exchange_error(outcome);
    return {cause.fault, 0, std::move(cause.message)};
}

Agreement::Agreement(coll::Collectives& collectives)
    : collectives_(collectives),
      tag_(collectives.next_tag(coll::Form::nonblocking)),
      failed_(collectives.local().size()),
      voting_(collectives.allgather(&failed_here_, failed_.data(), sizeof failed_here_)) {}

coll::Collective Agreement::vote(const FileError& mine) {
    failed_here_ = static_cast<char>(mine.fault != Fault::none);
    cause_.fault = mine.fault;
    cause_.number = mine.number;
    if (mine)
        fmt::format_to_n(cause_.message.data(), cause_.message.size() - 1, "on rank {}, {}",
                         collectives_.local().rank(), mine.message);
    return std::move(voting_);
}

// A rank whose vote failed waits for nobody, but still sends if it may be the one that the others wait for.
coll::Collective Agreement::explain(bool voted) {
    coll::Collective messages(collectives_.resources().take());
    const coll::Steps steps(messages.schedule(), collectives_.local(), Lane::collective, tag_);
    steps.schedule().keep_faults_local();
    failed_[steps.rank()] = failed_here_;
    const int first = static_cast<int>(std::find(failed_.begin(), failed_.end(), 1) - failed_.begin());
    const datatype::Buffer cause(&cause_, sizeof cause_ - 1);  // The message's last zero does not travel.
    for (int to = 0; to < steps.size() && first == steps.rank(); ++to)
        if (to != first) steps.send(to, cause);
    if (voted && first < steps.size() && first != steps.rank()) steps.receive(first, cause);
    return messages;
}

}  // namespace hawser::io
