#include "coll/rdma/region.hpp"

namespace hawser::coll::rdma {
namespace {

using transport::Registration;

// What the fields of a Notification can tell apart.
constexpr std::uint32_t most_regions = 1 << 12;
constexpr std::uint32_t distinct_rounds = 1 << 12;

std::uint16_t generation_of(std::uint64_t id) { return static_cast<std::uint16_t>(id / most_regions); }

}  // namespace

RegionTable::RegionTable(route::Router& router, transport::Network* network)
    : router_(router), network_(network), regions_(most_regions) {
    router.handle<RegionPut, &RegionTable::on_frame>(*this);
    router.on_notification(
        FunctionRef<void(PeerId, std::uint32_t)>::to<&RegionTable::on_notification>(*this));
    router.on_peer_failed(FunctionRef<void(PeerId)>::to<&RegionTable::on_peer_failed>(*this));
}

// Places are taken in turn, so that one is not soon used again.
std::optional<std::uint64_t> RegionTable::add(Region& region) {
    for (std::uint32_t tried = 0; tried < most_regions; ++tried) {
        const std::uint64_t id = next_id_++;
        if (regions_[id % most_regions]) continue;
        regions_[id % most_regions] = &region;
        return id;
    }
    return std::nullopt;
}

void RegionTable::on_notification(PeerId peer, std::uint32_t word) {
    const auto put = std::bit_cast<Notification>(word);
    Region* region = regions_[put.region];
    if (auto* incoming = region ? region->awaited(peer, put) : nullptr) region->note_arrival(*incoming, put);
}

// The put's RDMA write may have arrived after all, and its round may be over or its region gone.
void RegionTable::on_frame(PeerId peer, const RegionPut& put, std::span<const std::byte> payload) {
    Region* region = regions_[put.notification.region];
    if (!region || generation_of(region->id_.value_or(0)) != put.generation) return;
    Region::Incoming* incoming = region->awaited(peer, put.notification);
    const std::span<std::byte> memory = put.slot_bytes != 0 ? region->slots_ : region->blocks_;
    if (!incoming || memory.empty()) return;  // There are no blocks once the call has failed here.
    if (put.offset > memory.size() || payload.size() > memory.size() - put.offset)
        return router_.reject(peer);
    copy_bytes(memory.data() + put.offset, payload.data(), payload.size());
    region->had_frames_ = true;
    incoming->framed_bytes += payload.size();
    const std::size_t whole = put.slot_bytes != 0 ? put.slot_bytes : memory.size() / region->members_.size();
    if (incoming->framed_bytes >= whole) region->note_arrival(*incoming, put.notification);
}

// The id names the region, and the member that was put to.
void RegionTable::on_put_done(PeerId /*peer*/, std::uint64_t id) {
    if (Region* region = regions_[id / Region::most_members % most_regions])
        region->end_puts(static_cast<int>(id % Region::most_members), 1);
}

// A mover completes none of its puts to a failed peer.
void RegionTable::on_peer_failed(PeerId peer) {
    for (Region* region : regions_)
        for (int member = 0; region && region->putting() && member < region->group_.size(); ++member)
            if (region->group_[member] == peer) region->end_puts(member, region->members_[member].puts);
}

// A put that goes as frames, and waits for room in its channel.
struct Region::ParkedPut final : route::Outgoing {
    ParkedPut(PeerId to, const transport::Move& rest) : peer(to), move(rest) {}

    route::Posting issue(route::Channel& channel) override { return channel.send_as_frames(move); }
    void issued() override {
        move.completion(peer);
        delete this;
    }
    void abandon() override { issued(); }

    PeerId peer;
    transport::Move move;
};

Region::Region(RegionTable& table, const Team& team, std::size_t bytes, FunctionRef<void()> on_change)
    : table_(table),
      group_(team.group()),
      rank_(team.rank()),
      on_change_(on_change),
      members_(team.size()),
      memory_(Mapping::for_device(bytes)),
      slots_(memory_ ? std::span(memory_->start(), bytes) : std::span<std::byte>()),
      registered_(memory_ && table.network_ ? table.network_->register_memory(slots_, Registration::Use::own)
                                            : nullptr),
      id_(table.add(*this)) {}

Region::~Region() {
    if (id_) table_.regions_[*id_ % most_regions] = nullptr;
}

transport::RemoteMemory Region::register_buffers(std::span<std::byte> source, std::span<std::byte> target) {
    auto registered = table_.network_->register_memory(target, Registration::Use::target);
    if (registered) source_ = table_.network_->register_memory(source, Registration::Use::source);
    if (!source_) return {};
    target_ = std::move(registered);
    blocks_ = target;
    return target_->remote;
}

// After a fault, or a put that came as frames, a late RDMA write must find the target closed.
void Region::release_buffers(bool faulted) {
    if ((std::exchange(had_frames_, false) || faulted) && target_) target_->withdraw();
    blocks_ = {};
    source_.reset();
    target_.reset();
}

void Region::put(int member, const Address& to, std::size_t offset, std::span<const std::byte> from,
                 const Registration& source) {
    const RegionPut header{
        {static_cast<std::uint32_t>(round_ % distinct_rounds), static_cast<std::uint8_t>(rank_),
         static_cast<std::uint32_t>(to.id % most_regions)},
        generation_of(to.id),
        static_cast<std::uint16_t>(&source == registered_.get() ? from.size() : 0),
        offset};
    transport::Move move = route::move_as<RegionPut>(std::bit_cast<transport::ShortHeader>(header).first,
                                                     offset, datatype::Buffer(from.data(), from.size()));
    move.remote = &to.slots;
    move.notification = std::bit_cast<std::uint32_t>(header.notification);
    move.completion = {transport::Completion::Handler::to<&RegionTable::on_put_done>(table_),
                       id_.value_or(0) * most_members + member};
    move.source = &source;

    route::Channel& channel = table_.router_.channel(group_[member]);
    transport::Mover* const mover = channel.mover_for(route::Use::rdma, move.buffer);
    const transport::Moving moving = mover ? mover->put(move) : transport::Moving::refused;
    const bool refused = moving == transport::Moving::refused;
    if (moving == transport::Moving::done ||
        (refused && channel.clear() && channel.send_as_frames(move) == route::Posting::done))
        return;
    ++puts_;
    ++members_[member].puts;
    if (refused) table_.router_.post(channel, *std::make_unique<ParkedPut>(channel.peer(), move).release());
}

void Region::end_puts(int member, int count) {
    members_[member].puts -= count;
    puts_ -= count;
    on_change_();
}

std::uint64_t Region::round_of(Notification put) const {
    return round_ + (put.round - round_) % distinct_rounds;
}

Region::Incoming* Region::awaited(PeerId peer, Notification put) {
    const std::uint64_t round = round_of(put);
    if (put.member >= members_.size() || group_[put.member] != peer || round > round_ + 1) return nullptr;
    Incoming& incoming = members_[put.member].incoming[round % 2];
    return incoming.round == round ? nullptr : &incoming;
}

void Region::note_arrival(Incoming& incoming, Notification put) {
    incoming = {round_of(put), 0};
    on_change_();
}

}  // namespace hawser::coll::rdma
