#include <climits>

#include "p2p/partitioned.hpp"

namespace hawser::p2p {

std::optional<int> PartitionTags::take(int length) {
    for (int laps = 0; laps < 2;) {
        const auto after = taken_.upper_bound(next_);
        if (after != taken_.end() && after->second <= next_ + length) {
            next_ = after->first;
        } else if (next_ + length >= INT_MAX) {
            next_ = 0;
            ++laps;
        } else {
            taken_.emplace(next_ + length + 1, next_);
            return static_cast<int>(std::exchange(next_, next_ + length + 1));
        }
    }
    return std::nullopt;
}

PartitionedSend::PartitionedSend(Messenger& messenger, PartitionedBuffer buffer, const Address& address,
                                 PartitionTags& tags)
    : PartitionedRequest(messenger, std::move(buffer)), address_(address), tags_(tags) {}

PartitionedSend::~PartitionedSend() {
    if (first_tag_) tags_.give_back(*first_tag_, buffer_.partitions);
}

bool PartitionedSend::pair(DetachedRequests& detached, Ref<Counted> context_owner) {
    first_tag_ = tags_.take(buffer_.partitions);
    if (!first_tag_) return false;
    sends_ = std::make_unique<SendRequest[]>(static_cast<unsigned>(buffer_.partitions));
    ready_.resize(buffer_.partitions);
    if (address_.peer == PeerId::none) return true;
    const auto setup = make_ref<Setup<SendRequest>>(std::move(context_owner));
    setup->layout = {buffer_.partition_bytes(), buffer_.partitions, first_tag_.value_or(0)};
    messenger_.send(setup->request, envelope_for(PartitionedTraffic::setup, address_, address_.tag),
                    setup->buffer());
    detached.add(messenger_.services().progress, setup->request, setup);
    return true;
}

void PartitionedSend::start() {
    ready_.assign(buffer_.partitions, false);
    begin_parts(buffer_.partitions);
}

void PartitionedSend::describe(Awaited& awaited) const {
    for (int index = 0; index < buffer_.partitions && awaited.needs().size() < most_described; ++index)
        awaited.add(sends_[index]);
}

std::optional<int> PartitionedSend::mark_ready(std::int64_t length, FunctionRef<int(std::int64_t)> nth) {
    for (std::int64_t index = 0; index < length; ++index) {
        if (ready_[nth(index)]) {
            for (std::int64_t marked = 0; marked < index; ++marked) ready_[nth(marked)] = false;
            return nth(index);
        }
        ready_[nth(index)] = true;
    }
    Progress& progress = messenger_.services().progress;
    whole_or_fatal([&] {
        const Progress::Burst burst(progress);
        for (std::int64_t index = 0; index < length; ++index) send(nth(index));
    });
    // Earlier partitions may have been granted by now. A poll would also end the burst.
    if (in_flight_ != 0) progress.catch_up();
    return std::nullopt;
}

void PartitionedSend::send(int partition) {
    if (address_.peer == PeerId::none)
        return end_part(messenger_.contexts().refusal(address_.own_context, Lane::user).outcome());
    const std::size_t bytes = buffer_.partition_bytes();
    const Address address =
        envelope_for(PartitionedTraffic::partitions, address_, first_tag_.value_or(0) + partition);
    const datatype::Buffer data = buffer_.slice(partition * bytes, bytes);
    if (messenger_.try_send(address, data)) return end_part({});
    SendRequest& request = sends_[partition];
    request.on_done = decltype(request.on_done)::to<&PartitionedSend::on_sent>(*this);
    ++in_flight_;
    messenger_.send(request, address, data);
}

void PartitionedSend::on_sent(Request& request) {
    --in_flight_;
    end_part(request.outcome);
}

}  // namespace hawser::p2p
