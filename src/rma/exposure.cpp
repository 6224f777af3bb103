#include "rma/exposure.hpp"

namespace hawser::rma {

using datatype::Buffer;
using datatype::Wide;

void Exposure::expose(std::byte* base, std::int64_t bytes, Guard* guard) {
    base_ = base;
    bytes_ = bytes;
    guard_ = guard;
    if (bytes != 0) memory_ = memory::kind_of(base);
}

void Exposure::withdraw() {
    bytes_ = 0;
    attached_.clear();
}

bool Exposure::attach(const void* base, std::int64_t bytes) {
    if (bytes == 0) {
        attached_empty_.insert(base);
        return true;
    }
    const auto start = reinterpret_cast<std::int64_t>(base);
    std::int64_t end = 0;
    if (__builtin_add_overflow(start, bytes, &end)) return false;
    const auto after = attached_.lower_bound(end);
    if (after != attached_.begin() && std::prev(after)->second > start) return false;
    attached_.emplace(start, end);
    memory_ = std::max(memory_, memory::kind_of(base));
    return true;
}

bool Exposure::detach(const void* base) {
    const auto empty = attached_empty_.find(base);
    if (empty == attached_empty_.end()) return attached_.erase(reinterpret_cast<std::int64_t>(base)) != 0;
    attached_empty_.erase(empty);
    return true;
}

// Whether the range is covered by one attached stretch, or by several that touch.
bool Exposure::attached(Wide low, Wide high) const {
    if (low < 0 || high > INT64_MAX) return false;
    auto stretch = attached_.upper_bound(static_cast<std::int64_t>(low));
    if (stretch == attached_.begin()) return false;
    for (--stretch; stretch != attached_.end() && stretch->first <= low; ++stretch) {
        if (stretch->second >= high) return true;
        low = stretch->second;
    }
    return false;
}

// The gaps of a type may lie in memory that is not attached, but none of its blocks may.
bool Exposure::covers(const Section& section, std::size_t first) const {
    const Bounds bounds = section.bounds();
    if (bounds.within(bytes_) || attached(bounds.low, bounds.high)) return true;
    return section.layout && !attached_.empty() &&
           section.all_blocks(first, [&](const Bounds& block) { return attached(block.low, block.high); });
}

std::byte* Exposure::locate(std::int64_t offset, std::size_t bytes) const {
    const Section section{offset, bytes, nullptr};
    return bytes != 0 && covers(section) ? transport::place_in(section.in(base_, memory_), 0) : nullptr;
}

void Exposure::on_put(PeerId, const wire::Put& put, Payload payload) {
    const Section section{put.offset, payload.size(), nullptr};
    const Buffer target = section.in(base_, memory_);
    if (payload.empty() || !covers(section))
        origins_[put.envelope.sender].refused = true;
    else if (target.on_device())
        device_.write(target, 0, payload);
    else if (transport::place_in(target, 0) != payload.data())
        target.receive(0, payload.data(), payload.size());
}

void Exposure::on_layout(PeerId peer, const wire::Layout& layout, Payload payload) {
    OriginState& state = origins_[layout.envelope.sender];
    state.next_layout.insert(state.next_layout.end(), payload.begin(), payload.end());
    if (layout.offset < -std::ssize(payload)) return;
    const std::vector<std::byte> bytes = std::exchange(state.next_layout, {});
    std::vector<std::int64_t> words(bytes.size() / sizeof(std::int64_t));
    copy_bytes(reinterpret_cast<std::byte*>(words.data()), bytes.data(), words.size() * sizeof(std::int64_t));
    state.layout = rebuild_layout(words);
    if (!state.layout) router_.reject(peer);
}

// The header's section, as far as `bytes` past its position. If there is none, the origin is told.
template <typename Header>
std::optional<Buffer> Exposure::resolve(PeerId peer, const Header& header, std::size_t bytes) {
    const int origin = header.envelope.sender;
    Section section{header.offset, 0, header.laid_out ? origins_[origin].layout.get() : nullptr};
    std::int64_t end = 0;
    if (bytes == 0 || __builtin_add_overflow(header.position, bytes, &end) ||
        (header.laid_out && !section.layout)) {
        router_.reject(peer);
        return std::nullopt;
    }
    section.bytes = end;
    if (covers(section, header.position)) return section.in(base_, memory_);
    if (header.pending_operation == wire::no_pending_operation)
        origins_[origin].refused = true;
    else
        router_.tell(router_.channel(peer), wire::Refusal{header.pending_operation, bytes});
    return std::nullopt;
}

void Exposure::fetch(PeerId peer, const wire::Reply& reply, const Update& update, const Buffer& target,
                     Payload operand, std::size_t bytes) {
    if (bytes > wire::largest_fetch) return router_.reject(peer);
    if (target.on_device())
        return device_.apply(
            update, target, reply.position, operand, bytes,
            [this, peer, reply](Payload before) { replies_.send_copy(peer, reply, before); });
    std::array<std::byte, 1024> small;
    const auto large = bytes > small.size() ? std::make_unique_for_overwrite<std::byte[]>(bytes) : nullptr;
    std::byte* const before = large ? large.get() : small.data();
    update.apply(guard_, target, reply.position, operand.data(), before, bytes);
    replies_.send_copy(peer, reply, {before, bytes});
}

void Exposure::on_change(PeerId peer, const wire::Change& change, Payload payload) {
    const Update& update = change.update;
    if (!update.sensible()) return router_.reject(peer);
    const std::size_t bytes =
        update.whole_elements(update.action == Action::swap_if_equal ? payload.size() / 2 : payload.size());
    const auto target = resolve(peer, change, bytes);
    if (!target) return;
    if (change.pending_operation != wire::no_pending_operation)
        fetch(peer, {change.pending_operation, change.position}, update, *target, payload, bytes);
    else if (target->on_device())
        device_.apply(update, *target, change.position, payload, bytes);
    else
        update.apply(guard_, *target, change.position, payload.data(), nullptr, bytes);
}

void Exposure::on_read(PeerId peer, const wire::Read& read, Payload none) {
    const auto target = resolve(peer, read, read.bytes);
    if (!target) return;
    if (read.atomic)
        fetch(peer, {read.pending_operation, read.position}, {Action::keep, {}, Update::plain_byte}, *target,
              none, read.bytes);
    else
        in_turn(
            [this, peer, id = read.pending_operation, source = *target,
             held = datatype::TypeRef(target->layout())] { replies_.send_from(peer, id, source, readers_); });
}

bool Exposure::take_refusal(int origin) {
    const auto state = origins_.find(origin);
    return state != origins_.end() && std::exchange(state->second.refused, false);
}

}  // namespace hawser::rma
