#include "comm/job_shutdown.hpp"

#include <algorithm>
#include <vector>

#include "coll/planner.hpp"
#include "comm/shutdown.hpp"
#include "datatype/builder.hpp"

namespace hawser::comm {

JobShutdown::JobShutdown(coll::Resources& resources, int job_size, int rank)
    : context_(resources.messenger().open_context()),
      job_(make_ref<Group>(PeerId{0}, job_size), rank, context_.id(), {context_.id()}),
      collectives_(resources, job_) {}

bool JobShutdown::run(FunctionRef<bool()> stays) {
    p2p::Messenger& messenger = collectives_.resources().messenger();
    const bool tolerant = messenger.services().settings.fault_tolerance;
    constexpr datatype::Element element{datatype::TypeClass::integer, datatype::Number::uint8};
    const datatype::Reduction greatest(*datatype::Builder::basic(element),
                                       datatype::find_kernel(datatype::Operator::maximum, element));
    std::byte vote{};
    std::vector<std::byte> votes(tolerant ? job_.size() : 1);
    const auto plan = [&](bool is_second) {
        if (is_second) {
            vote = static_cast<std::byte>(stays());
            messenger.revoker().set_leaving(true);
        }
        if (!tolerant)
            return is_second ? coll::Planner(collectives_, coll::Form::nonblocking)
                                   .allreduce({&vote, votes.data(), 1}, greatest)
                             : collectives_.barrier();
        // Each rank tells every other directly. If one that passed on news had died, others would leave
        // early.
        return collectives_.alltoallv([&](int) { return datatype::Buffer(&vote, 1); },
                                      [&](int rank) { return datatype::Buffer(&votes[rank], 1); });
    };
    Shutdown(messenger, plan).wait();
    const bool anyone = vote == std::byte{1} || std::ranges::count(votes, std::byte{1}) != 0;
    messenger.revoker().set_leaving(!anyone);
    return anyone;
}

}  // namespace hawser::comm
