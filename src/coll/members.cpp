#include "coll/members.hpp"

namespace hawser::coll {

std::uint8_t cause_of(const p2p::Outcome& failure) {
    return failure.other_procedure != 0 ? failure.other_procedure
                                        : first_fault_cause + static_cast<int>(failure.fault);
}

p2p::Outcome relayed_failure(std::uint8_t cause, int source, std::size_t bytes) {
    if (cause < first_fault_cause) return {.fault = Fault::mismatch, .other_procedure = cause};
    const auto fault = static_cast<Fault>(cause - first_fault_cause);
    return {.source = source, .bytes = bytes, .fault = fault == Fault::truncated ? Fault::mismatch : fault};
}

Members::Members(p2p::Messenger& messenger, const Team& team, std::vector<int> ranks)
    : messenger_(messenger),
      team_(team),
      ranks_(std::move(ranks)),
      own_(static_cast<int>(std::find(ranks_.begin(), ranks_.end(), team.rank()) - ranks_.begin())) {}

// A live member may have left early because it lost another. In a fault-tolerant job the lane's refusal
// ends that wait; in any other, every loss must.
p2p::Refusal Members::lost(int member) const {
    if (!messenger_.troubled()) return {};
    if (const p2p::Refusal refusal = messenger_.contexts().refusal(team_.own_context(), Lane::collective))
        return refusal;
    const bool tolerant = messenger_.services().settings.fault_tolerance;
    for (const PeerId failed : messenger_.router().failed_peers())
        if (tolerant ? peer_of(member) == failed : team_.group().rank_of(failed).has_value())
            return {Fault::peer_failed, failed};
    return {};
}

p2p::Outcome Members::mismatch(int member, CallHeader theirs, CallHeader ours) const {
    p2p::Outcome outcome{
        .source = rank_of(member), .bytes = ours.bytes, .offered = ours.bytes, .fault = Fault::mismatch};
    // Word of a revocation may reach this rank only later.
    if (theirs.cause != 0 &&
        (theirs.kind == ours.kind || theirs.cause == cause_of({.fault = Fault::revoked})))
        return relayed_failure(theirs.cause, rank_of(member), ours.bytes);
    if (theirs.kind != ours.kind) {
        outcome.other_procedure = static_cast<std::uint8_t>(procedure_of(theirs.kind));
    } else if (theirs.root == ours.root) {
        outcome.offered = theirs.bytes;
        if (theirs.bytes > ours.bytes) outcome.fault = Fault::truncated;
    }
    return outcome;
}

void Members::tell_observer(std::size_t bytes, int reader) const {
    const bool all = reader == all_others;
    for (int member = all ? 0 : reader; member < (all ? size() : reader + 1); ++member)
        if (member != own_) messenger_.observer()->on_share(peer_of(member), bytes);
}

}  // namespace hawser::coll
