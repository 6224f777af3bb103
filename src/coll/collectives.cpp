#include "coll/collectives.hpp"

#include "coll/planner.hpp"
#include "coll/rdma/rdma_writes.hpp"
#include "coll/slots/shared_slots.hpp"

namespace hawser::coll {

using datatype::Buffer;

namespace {

PackedBlocks packed(const void* blocks, std::size_t bytes) { return {datatype::displaced(blocks, 0), bytes}; }

}  // namespace

Collectives::Collectives(Resources& resources, const Team& local, const Team* remote)
    : resources_(resources), local_(local), remote_(remote) {}

Collectives::~Collectives() = default;

const Hierarchy* Collectives::hierarchy() {
    if (!hierarchy_ && resources_.layout() && !remote_) [[unlikely]]
        hierarchy_ = std::make_unique<Hierarchy>(local_, *resources_.layout());
    return hierarchy_.get();
}

bool Collectives::may_have_stage(CollectiveKind kind, std::size_t bytes) {
    if (remote_) return false;
    const Choice& choice = resources_.choice();
    if (media().rdma && choice.uses_rdma(kind, local_.size())) return true;
    return media().slots &&
           ((hierarchy() && !hierarchy()->levels.empty()) || choice.uses_slots(kind, local_.size(), bytes));
}

Media& Collectives::make_media() {
    return *(media_ = std::make_unique<Media>(resources_, local_, hierarchy(), 0, nullptr));
}

// Another member may have a stage unfinished, and so plan the same call. Both therefore take one tag.
template <CollectiveKind Kind>
const p2p::Outcome* Collectives::run_inline(const StageCall& call) {
    const auto& [slots, rdma] = media();
    if (slots && slots->runs_inline(call)) [[likely]] {
        next_tag(Form::blocking);
        return &slots->template run_inline<Kind>(call);
    }
    return rdma ? run_by_rdma(call) : nullptr;
}
template const p2p::Outcome* Collectives::run_inline<CollectiveKind::barrier>(const StageCall&);
template const p2p::Outcome* Collectives::run_inline<CollectiveKind::bcast>(const StageCall&);
template const p2p::Outcome* Collectives::run_inline<CollectiveKind::allgather>(const StageCall&);
template const p2p::Outcome* Collectives::run_inline<CollectiveKind::alltoall>(const StageCall&);
template const p2p::Outcome* Collectives::run_inline<CollectiveKind::reduce>(const StageCall&);
template const p2p::Outcome* Collectives::run_inline<CollectiveKind::allreduce>(const StageCall&);

// Blocking calls reach RDMA only from here, and take one more tag if it declines them.
const p2p::Outcome* Collectives::run_by_rdma(StageCall call) {
    RdmaWrites& rdma = *media_->rdma;
    return rdma.suits(call) ? rdma.run_inline(call, next_tag(Form::blocking)) : nullptr;
}

// Each sequence has a range of its own, so no amount of wrapping reaches a persistent operation's
// tag, nor lets blocking calls catch up with a nonblocking one that stays unfinished.
int Collectives::next_tag(Form form) {
    constexpr std::uint32_t range = persistent_tags / 4;
    if (form == Form::persistent) return static_cast<int>(persistent_tags + persistent_planned_++);
    ++calls_;
    const std::uint32_t sequence = form == Form::nonblocking;
    return static_cast<int>(sequence * range + planned_[sequence]++ % range);
}

Collective Collectives::barrier() { return Planner(*this, Form::nonblocking).barrier(); }

Collective Collectives::bcast(void* data, std::size_t bytes, int root) {
    return Planner(*this, Form::nonblocking).bcast(Buffer(data, bytes), root);
}

Collective Collectives::allgather(const void* mine, void* all, std::size_t bytes) {
    return Planner(*this, Form::nonblocking)
        .allgather(Buffer(mine, bytes), packed(all, bytes), Lengths::equal);
}

Collective Collectives::alltoall(const void* sent, void* received, std::size_t bytes) {
    return Planner(*this, Form::nonblocking)
        .alltoall(packed(sent, bytes), packed(received, bytes), Lengths::equal);
}

Collective Collectives::alltoallv(Blocks sent, Blocks received) {
    return Planner(*this, Form::nonblocking).alltoall(sent, received, Lengths::varied);
}

Collective Collectives::allgather_both(const void* mine, void* local, void* remote, std::size_t bytes) {
    return Planner(*this, Form::nonblocking)
        .allgather_both(Buffer(mine, bytes), packed(local, bytes), packed(remote, bytes));
}

Collective Collectives::allgather_among(std::span<const int> ranks, int tag, const void* mine, void* all,
                                        std::size_t bytes) {
    const auto place = static_cast<int>(std::find(ranks.begin(), ranks.end(), local_.rank()) - ranks.begin());
    Collective collective(resources_.take());
    const Steps steps = Steps(collective.schedule(), local_, Lane::creation, tag).among(ranks, place);
    return Planner(std::move(collective), steps)
        .allgather(Buffer(mine, bytes), packed(all, bytes), Lengths::equal);
}

}  // namespace hawser::coll
