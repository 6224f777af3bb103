#include "coll/direct/rounds.hpp"

#include <algorithm>

namespace hawser::coll::direct {

Rounds::Rounds(p2p::Messenger& messenger, const Team& team, const transport::shm::Waker& waker,
               std::vector<transport::shm::Board> boards)
    : rank_(team.rank()),
      size_(team.size()),
      own_(reinterpret_cast<Layout*>(boards[rank_].start())),
      waker_(waker),
      messenger_(messenger),
      router_(messenger.router()),
      team_(team),
      boards_(std::move(boards)) {
    for (int member = 0; member < size_; ++member) {
        layouts_.push_back(reinterpret_cast<const Layout*>(boards_[member].start()));
        if (member != rank_) others_.push_back(&boards_[member].owner());
    }
}

std::uint32_t Rounds::spill(std::size_t bytes) {
    const std::size_t taken = (bytes + cache_line - 1) / cache_line * cache_line;
    if (spilled_ + taken > own_->large.size()) spilled_ = 0;
    return offset_of(&own_->large[std::exchange(spilled_, spilled_ + taken)]);
}

bool Rounds::await_room(Round round) {
    const auto has_room = [&] {
        all_finished_ = round;
        for (const Layout* layout : layouts_)  // Pairs with the release in finish().
            all_finished_ = std::min(all_finished_, layout->finished.load(std::memory_order_acquire));
        return round <= all_finished_ + window;
    };
    const auto laggards = [&](p2p::Awaited& awaited) {
        for (int member = 0; member < size_; ++member)  // Nothing is read on the strength of this load.
            if (round > layouts_[member]->finished.load(std::memory_order_relaxed) + window)
                awaited.add(team_.group()[member], p2p::Want::attendance);
    };
    messenger_.wait_until([&] { return has_room() || (router_.any_failed() && note_lost_member()); },
                          laggards);
    return !faulted();
}

bool Rounds::note_lost_member() {
    for (int member = 0; member < size_; ++member) {
        if (!router_.failed(team_.group()[member])) continue;
        fault_ = {.fault = Fault::peer_failed, .failed_peer = team_.group()[member]};
        return true;
    }
    return false;
}

void Rounds::note_disagreement(int member, const Slot& slot, const Signature& signature) {
    const bool same_call = slot.family == signature.family && slot.root == signature.root;
    fault_ = {.source = member,
              .bytes = signature.bytes,
              .offered = same_call ? slot.bytes : signature.bytes,
              .fault = same_call && slot.bytes > signature.bytes ? Fault::truncated : Fault::mismatch};
}

}  // namespace hawser::coll::direct
