#include "coll/slots/shared_slots.hpp"

#include "coll/collective.hpp"
#include "host/host.hpp"

namespace hawser::coll {
namespace {

using slots::SlotMemory;

constexpr int creator = 0;
// Only intercommunicators have another use for this lane, and they have no slots.
constexpr Lane invitation_lane = Lane::bridge;
// A member without slots looks for an invitation at each of its first calls, and then once in so many.
constexpr std::uint64_t calls_between_looks = 64;
constexpr std::uint64_t longest_attempt = 4096;

}  // namespace

std::unique_ptr<SharedSlots> SharedSlots::create(Resources& resources, Members members, int tag,
                                                 SharedSlots* parent) {
    if (!resources.host() || members.size() < 2) return nullptr;
    for (int member = 0; member < members.size(); ++member)
        if (!resources.host()->member_of(members.peer_of(member))) return nullptr;
    return std::make_unique<SharedSlots>(resources, std::move(members), tag, parent);
}

SharedSlots::SharedSlots(Resources& resources, Members members, int tag, SharedSlots* parent)
    : Medium(std::move(members)),
      size_(this->members().size()),
      choice_(resources.choice()),
      counters_(resources.messenger().services().counters),
      resources_(resources),
      tag_(tag),
      parent_(parent ? *parent : *this) {
    parent_.siblings_.push_back(*this);
}

// See slots/memory.hpp for the agreement. No part of it waits for another member.
bool SharedSlots::admits(std::uint64_t number) {
    if (rounds_) return true;
    if (number == last_call_) return false;  // An earlier stage of the same call has asked.
    const bool creates = members().own() == creator;
    ++calls_;
    if (creates && calls_ == next_attempt_) invite();
    if (!creates && !memory_ && calls_ >= calls_between_attempts &&
        (calls_ < calls_between_looks || calls_ % calls_between_looks == 0))
        take_invitations();
    const SlotMemory::Verdict verdict =
        memory_ ? memory_->decide(number, calls_ == give_up_at_) : SlotMemory::Verdict::messages;
    if (verdict == SlotMemory::Verdict::cancelled) memory_.reset();
    if (verdict != SlotMemory::Verdict::slots) {
        last_call_ = number;
        return false;
    }
    if (size_ > 2) tree_ = slots::Tree::of(size_, members().own(), *memory_);
    rounds_.emplace(members(), *resources_.host(), *memory_);
    serves_whole_team_ = size_ == members().team().size();
    return true;
}

// A member that cannot afford the memory does not answer, so an attempt lasts for a limited number of calls.
void SharedSlots::invite() {
    next_attempt_ *= calls_between_attempts;
    if (memory_) return;
    give_up_at_ = std::min(next_attempt_ - 1, calls_ + longest_attempt);
    memory_ = SlotMemory::create(resources_, size_, calls_, last_call_);
    if (!memory_) return;
    Collective sends(resources_.take());  // Its schedule stays until the messages have left.
    const slots::Invitation invitation = memory_->invitation(calls_);
    const datatype::Buffer message{sends.schedule().scratch().take(sizeof invitation), sizeof invitation};
    sends.schedule().add_copy(datatype::Buffer(&invitation, sizeof invitation), message);
    for (int member = creator + 1; member < size_; ++member)
        sends.schedule().add_send(members().team().to(members().rank_of(member), invitation_lane, tag_),
                                  message);
    sends.start();
}

// It takes those for the communicator and all its requests, so that none is left behind for a request that
// has been freed.
void SharedSlots::take_invitations() {
    p2p::Messenger& messenger = members().messenger();
    const Pattern pattern = members().team().from(members().rank_of(creator), invitation_lane, any_tag);
    messenger.services().progress.catch_up();  // A member that only sends would otherwise never poll.
    while (std::unique_ptr<p2p::Message> message = messenger.claim(pattern)) {
        slots::Invitation invitation{};
        p2p::ReceiveRequest request;
        messenger.receive(request, std::move(message), datatype::Buffer(&invitation, sizeof invitation));
        messenger.wait(request, members().team());
        SharedSlots* invited = parent_.siblings_.first();
        while (invited && invited->tag_ != request.outcome.tag) invited = parent_.siblings_.after(*invited);
        if (!invited || invited->rounds_ || request.outcome.bytes != sizeof invitation) continue;
        invited->memory_.reset();  // The creator invites again only after cancelling.
        invited->memory_ =
            SlotMemory::attach(resources_, size_, members().own(), invitation, invited->last_call_);
    }
}

bool SharedSlots::ran_by_tree(StageCall call, CallHeader header) {
    return slots::TreeStage::suits(*tree_, *rounds_, call) &&
           slots::TreeStage(*rounds_, *tree_, call, header, true).advance();
}

void SharedSlots::advance(Stage& stage) {
    if (tree_ && slots::TreeStage::suits(*tree_, *rounds_, stage.call)) {
        if (!running_by_tree_) running_by_tree_.emplace(*rounds_, *tree_, stage.call, stage.header, false);
        if (!running_by_tree_->advance()) return;
        running_by_tree_.reset();
    } else {
        if (!running_) running_.emplace(*rounds_, stage.call, stage.header);
        if (!running_->advance(stage.call.kind)) return;
        running_.reset();
    }
    if (std::exchange(counted_call_, stage.number) != stage.number)
        counters_.add(Counter::collectives_direct);
    stage.outcome = rounds_->take_fault();
    stage.state = Stage::State::done;
}

}  // namespace hawser::coll
