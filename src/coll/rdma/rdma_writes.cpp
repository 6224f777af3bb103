#include "coll/rdma/rdma_writes.hpp"

#include "coll/algorithms/chosen.hpp"
#include "host/host.hpp"

namespace hawser::coll {
namespace {

constexpr std::size_t slots_bytes = 8 << 10;  // For one round, unless the slots would be too small.
constexpr std::size_t least_slot_bytes = 64;

std::uint64_t bit_of(CollectiveKind kind) { return std::uint64_t{1} << static_cast<int>(kind); }

// Empty unless the blocks simply follow one another.
std::span<std::byte> joined(const StridedBlocks& blocks, int count) {
    if (!blocks.first.plain() || (count > 1 && static_cast<std::size_t>(blocks.stride) != blocks.first.bytes))
        return {};
    return {host_address(blocks.first), count * blocks.first.bytes};
}

}  // namespace

bool RdmaWrites::reaches(const Resources& resources, const Team& team) {
    if (!resources.regions() || team.size() < 2 || team.size() > rdma::Region::most_members) return false;
    const host::Host* host = resources.host();
    bool all_here = true;
    for (int member = 0; member < team.size(); ++member) {
        const PeerId peer = team.group()[member];
        if (!resources.may_have_rdma(peer)) return false;
        all_here &= host && host->member_of(peer);
    }
    return !all_here;
}

RdmaWrites::RdmaWrites(Resources& resources, Members members, bool persistent)
    : Medium(std::move(members)),
      resources_(resources),
      rank_(this->members().own()),
      size_(this->members().size()),
      slot_bytes_(std::max(slots_bytes / size_ / least_slot_bytes, std::size_t{1}) * least_slot_bytes),
      next_attempt_(persistent ? calls_between_attempts : 1) {}

bool RdmaWrites::suits(const StageCall& call) const {
    return !call.empty() && resources_.choice().uses_rdma(call.kind, size_);
}

const p2p::Outcome* RdmaWrites::run_inline(const StageCall& call, int tag) {
    Stage stage;
    stage.call = call;
    stage.header = {call.bytes(), call.kind};
    stage.tag = tag;
    enqueue(stage);
    whole_or_fatal([&] { start(stage); });
    members().messenger().wait_until([&] { return stage.state != Stage::State::running; },
                                     [&](p2p::Awaited& awaited) { describe(awaited); });
    return stage.state == Stage::State::done ? &(inline_outcome_ = stage.outcome) : nullptr;
}

void RdmaWrites::advance(Stage& stage) {
    if (phase_ == Phase::idle && kinds_ == 0 && ++calls_ == next_attempt_) start_setting_up(stage);
    if (phase_ == Phase::setting_up && gathering_offers_.request().done()) finish_setting_up(stage);
    if (phase_ == Phase::idle && stage.state == Stage::State::running) begin(stage);
    if (phase_ == Phase::barrier) advance_barrier(stage);
    if (phase_ == Phase::headers && all_arrived()) read_headers(stage);
    if (phase_ == Phase::blocks && all_arrived()) phase_ = Phase::flushing;
    if (phase_ == Phase::barrier || phase_ == Phase::headers || phase_ == Phase::blocks) {
        if (const p2p::Refusal refusal = members().lost(awaited_member())) fault_ = refusal.outcome();
        if (fault_.fault != Fault::none) phase_ = Phase::flushing;
    }
    if (phase_ == Phase::flushing && !region_->putting()) finish(stage);
}

void RdmaWrites::start_setting_up(const Stage& stage) {
    next_attempt_ *= calls_between_attempts;
    phase_ = Phase::setting_up;
    region_.emplace(*resources_.regions(), members().team(), 3 * slot_bytes_ * size_,
                    FunctionRef<void()>::to<&RdmaWrites::wake>(*this));
    offers_.assign(size_, {});
    const Settings& settings = members().messenger().services().settings;
    if (const auto address = region_->address())
        offers_[rank_] = {*address, (settings.rdma_barrier ? bit_of(CollectiveKind::barrier) : 0) |
                                        (settings.rdma_allgather ? bit_of(CollectiveKind::allgather) : 0) |
                                        (settings.rdma_alltoall ? bit_of(CollectiveKind::alltoall) : 0)};
    gathering_offers_ = Collective(resources_.take());
    gathering_offers_.schedule().set_procedure(procedure_of(stage.header.kind));
    const Steps steps(gathering_offers_.schedule(), members().team(), Lane::collective, stage.tag,
                      Spread::across_hosts);
    const PackedBlocks all{reinterpret_cast<std::byte*>(offers_.data()), sizeof(Offer)};
    allgather_as_chosen(steps, all(rank_), all, Lengths::equal);
    gathering_offers_.start();
}

void RdmaWrites::finish_setting_up(Stage& stage) {
    phase_ = Phase::idle;
    stage.outcome = std::exchange(gathering_offers_, {}).request().outcome;
    if (stage.outcome.fault != Fault::none) stage.state = Stage::State::done;
    kinds_ = stage.outcome.fault == Fault::none ? UINT64_MAX : 0;
    for (const Offer& offer : offers_) kinds_ &= offer.kinds;
    if (kinds_ == 0) region_.reset();
}

void RdmaWrites::begin(Stage& stage) {
    const StageCall& call = stage.call;
    if ((kinds_ & bit_of(call.kind)) == 0) {
        stage.state = Stage::State::declined;
        return;
    }
    declined_ = false;
    phase_ = Phase::flushing;
    if (fault_.fault != Fault::none) return;
    region_->begin_round();
    const std::size_t bytes = call.bytes();
    // The fallback reports lengths that disagree.
    SlotHeader header{bytes, {}, call.kind, call.divisible()};
    if (header.ready && !fits_slot(bytes)) {
        header.target = register_buffers(call);
        header.ready = static_cast<bool>(header.target);
    }
    if (call.kind == CollectiveKind::barrier) {
        phase_ = Phase::barrier;
        step_ = 1;
        std::memcpy(outgoing(0), &header, sizeof header);
        return write_slot((rank_ + 1) % size_, outgoing(0), sizeof header);
    }
    const std::size_t carried = header.ready && fits_slot(bytes) ? bytes : 0;
    std::memcpy(slot(rank_), &header, sizeof header);
    phase_ = Phase::headers;
    step_ = 0;
    for (int distance = 1; distance < size_; ++distance) {
        const int member = (rank_ + distance) % size_;
        std::memcpy(outgoing(member), &header, sizeof header);
        if (carried != 0) call.sent(member).read(0, outgoing(member) + sizeof header, carried);
        write_slot(member, outgoing(member), sizeof header + carried);
    }
}

transport::RemoteMemory RdmaWrites::register_buffers(const StageCall& call) {
    const bool personal = call.kind == CollectiveKind::alltoall;
    const std::span<std::byte> target = joined(call.received, size_);
    const std::span<std::byte> source = joined(call.sent, personal ? size_ : 1);
    // An alltoall in place would overwrite blocks that have yet to leave.
    if (target.empty() || source.empty() || (personal && source.data() == target.data())) return {};
    return region_->register_buffers(source, target);
}

// By dissemination: each step doubles the number of members that this one has heard of.
void RdmaWrites::advance_barrier(Stage& stage) {
    for (;;) {
        if (!region_->has_arrived(awaited_member()) || !agrees(stage, awaited_member())) return;
        if ((step_ *= 2) >= size_) break;
        write_slot((rank_ + step_) % size_, outgoing(0), sizeof(SlotHeader));
    }
    phase_ = Phase::flushing;
}

bool RdmaWrites::all_arrived() {
    while (step_ < size_ && (step_ == rank_ || region_->has_arrived(step_))) ++step_;
    return step_ == size_;
}

bool RdmaWrites::agrees(const Stage& stage, int member) {
    const auto theirs = SlotHeader::at(slot(member));
    if (theirs.kind != stage.call.kind) fault_ = members().mismatch(member, {0, theirs.kind}, stage.header);
    return theirs.kind == stage.call.kind;
}

// Every member reads the same headers, and so comes to the same decision.
void RdmaWrites::read_headers(const Stage& stage) {
    const StageCall& call = stage.call;
    const std::size_t bytes = call.bytes();
    phase_ = Phase::flushing;
    for (int member = 0; member < size_; ++member) {
        if (!agrees(stage, member)) return;
        const auto header = SlotHeader::at(slot(member));
        declined_ |= !header.ready || header.bytes != bytes;
    }
    if (declined_) return;
    members().account(bytes);
    if (fits_slot(bytes)) {
        for (int member = 0; member < size_; ++member)
            if (member != rank_) call.received(member).write(0, slot(member) + sizeof(SlotHeader), bytes);
    } else {
        write_blocks(call);
    }
    if (!call.sent(rank_).overlays(call.received(rank_)))
        datatype::copy(call.sent(rank_), call.received(rank_), bytes);
}

void RdmaWrites::write_blocks(const StageCall& call) {
    // Peers that are ahead write the next round's headers only after this one's blocks have reached them.
    const std::byte* headers = slot(0);
    region_->begin_round();
    phase_ = Phase::blocks;
    step_ = 0;
    for (int distance = 1; distance < size_; ++distance) {
        const int member = (rank_ + distance) % size_;
        region_->put_block(member, offers_[member].address,
                           SlotHeader::at(headers + member * slot_bytes_).target,
                           {host_address(call.sent(member)), call.bytes()});
    }
}

void RdmaWrites::finish(Stage& stage) {
    const bool faulted = fault_.fault != Fault::none;
    region_->release_buffers(faulted);
    phase_ = Phase::idle;
    stage.outcome = fault_;
    stage.state = declined_ && !faulted ? Stage::State::declined : Stage::State::done;
    if (faulted) return;
    members().messenger().services().counters.add(
        declined_                                      ? Counter::rdma_declined
        : stage.call.kind == CollectiveKind::barrier   ? Counter::rdma_barriers
        : stage.call.kind == CollectiveKind::allgather ? Counter::rdma_allgathers
                                                       : Counter::rdma_alltoalls);
}

void RdmaWrites::describe_running(p2p::Awaited& awaited) const {
    if (phase_ == Phase::setting_up) gathering_offers_.describe(awaited);
    if (phase_ == Phase::barrier) members().describe(awaited, awaited_member());
    for (int member = step_; phase_ == Phase::headers && member < size_; ++member)
        if (member != rank_ && !region_->has_arrived(member)) members().describe(awaited, member);
}

}  // namespace hawser::coll
