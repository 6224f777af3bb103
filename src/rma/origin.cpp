// Operations on memory that this process does not map. They wait for room on the channel instead of
// queueing, so they need no memory of their own, and most are done with their source on return.

#include "rma/origin.hpp"

#include "datatype/staging.hpp"

namespace hawser::rma {
namespace {

using route::Channel;
using route::Posting;
using transport::Mover;
using transport::Moving;

// A target that takes this long to answer is outside MPI, and will probably stay there for a while.
constexpr Duration slow_answer = std::chrono::microseconds(500);
constexpr std::uint32_t accesses_after_slow_answer = 4096;
// What one origin may leave a target to answer.
constexpr std::size_t most_pending_operations = 1024;
constexpr std::size_t most_copied_bytes = 1 << 20;

// One operation that waits for room on a channel. Its layout goes first, unless the target already has that.
class PendingSend final : public route::Outgoing {
public:
    PendingSend(Target& target, const wire::Envelope& envelope, const datatype::Datatype* layout,
                FunctionRef<Posting(Channel&)> send)
        : target_(target), envelope_(envelope), layout_(layout), send_(send) {}

    Posting issue(Channel& channel) override {
        if (layout_ && target_.described.get() != layout_)
            if (const Posting posting = send_layout(channel); posting != Posting::done) return posting;
        return send_(channel);
    }
    void issued() override { outcome = Fault::none; }
    void abandon() override { outcome = Fault::peer_failed; }

    std::optional<Fault> outcome;

private:
    Posting send_layout(Channel& channel) {
        if (description_.empty()) {
            description_ = describe_layout(*layout_);
            const std::size_t bytes = std::span(description_).size_bytes();
            move_ = route::move_as<wire::Layout>(std::bit_cast<std::uint64_t>(envelope_), -bytes,
                                                 datatype::Buffer(description_.data(), bytes));
        }
        const Posting posting = channel.send_as_frames(move_);
        if (posting == Posting::done) target_.described = layout_;
        return posting;
    }

    Target& target_;
    wire::Envelope envelope_;
    const datatype::Datatype* layout_;
    FunctionRef<Posting(Channel&)> send_;
    std::vector<std::int64_t> description_;
    transport::Move move_;
};

// Another thread may free a datatype while this one waits.
struct HeldTypes {
    datatype::TypeRef first, second, third;
};

Mover* mover_for(Target& target, const Channel& channel, const datatype::Buffer& buffer) {
    if (target.accesses_without_frames == 0) return channel.mover_for(route::Use::window, buffer);
    --target.accesses_without_frames;
    return channel.mover_for(route::Use::unattended_window, buffer);
}

}  // namespace

void Origin::list_as_busy(Target& target) {
    if (target.listed) return;
    busy_.push_back(static_cast<int>(&target - members_.targets.data()));
    target.listed = true;
}

Fault Origin::dispatch(Target& target, const datatype::Datatype* layout,
                       FunctionRef<Posting(Channel&)> send) {
    PendingSend pending(target, members_.envelope(target), layout, send);
    {
        const Progress::Burst burst(progress_);
        members_.router.post(members_.router.channel(target.peer), pending);
    }
    members_.await([&] { return pending.outcome.has_value(); });
    // Pending operations are failed with the peer, and must not outlast a call that reports it.
    if (pending.outcome == Fault::peer_failed) members_.await([&] { return target.lost; });
    return pending.outcome.value_or(Fault::none);
}

// False if the target has failed.
bool Origin::await_room(Target& target) {
    const Backlog& backlog = target.backlog;
    members_.await([&] {
        return target.lost || (backlog.pending_operations < most_pending_operations &&
                               backlog.copied_bytes < most_copied_bytes);
    });
    return !target.lost;
}

transport::Move Origin::move_for(const Target& target, const Section& section, const Buffer& buffer) {
    auto move = route::move_as<wire::Put>(std::bit_cast<std::uint64_t>(members_.envelope(target)),
                                          section.offset, buffer);
    move.key = target.key;
    move.completion = pending_.next_completion();
    return move;
}

// For a move that a mover has just taken.
Fault Origin::note_move(Target& target, Moving moving, const Buffer& buffer, p2p::Request* request) {
    counters_.add(moving == Moving::done ? Counter::window_accesses_direct : Counter::window_accesses_sent);
    if (moving == Moving::done) return Fault::none;
    list_as_busy(target);
    if (members_.confirms_moves) ++target.written;
    pending_.begin(target.peer, {buffer, &target.backlog, request});
    await_room(target);
    return Fault::none;  // A failure is now the pending operation's to report.
}

// The target of a fenced epoch is bound to come and copy, which keeps its memory in its own core's cache.
bool Origin::prefers_frames(const Mover& mover) const {
    const Epochs& epochs = members_.epochs;
    return mover.kind() == transport::MoverKind::copying && !epochs.passive() && !epochs.started;
}

bool Origin::access_by_rdma(Target& target, const Section& section, const Buffer& buffer, bool gets,
                            p2p::Request* request) {
    if (!target.remote || section.layout) return false;
    Mover* const mover = members_.router.channel(target.peer).mover_for(route::Use::rdma, buffer);
    if (!mover) return false;
    transport::Move move = move_for(target, section, buffer);
    move.remote = &target.remote;
    move.on_refusal = transport::Completion::Handler::to<&PendingOperations::on_get_refused>(pending_);
    if ((gets ? mover->get(move) : mover->put(move)) != Moving::posted) return false;
    counters_.add(Counter::window_accesses_direct);
    list_as_busy(target);
    pending_.begin(target.peer,
                   {buffer,
                    &target.backlog,
                    request,
                    false,
                    {members_.envelope(target), section.offset, 0, {}, section.bytes, false, false}});
    await_room(target);
    return true;
}

Fault Origin::send_put(Target& target, const Section& section, const Buffer& source, p2p::Request* request) {
    if (section.layout || source.on_device())
        return send_update(target, section, {Action::replace, {}, Update::plain_byte}, source, {}, nullptr);
    if (access_by_rdma(target, section, source, false, request)) return Fault::none;
    Channel& channel = members_.router.channel(target.peer);
    Mover* const mover = mover_for(target, channel, source);
    if (!mover && source.plain() && source.bytes <= transport::indivisible_payload && channel.clear()) {
        const Progress::Burst burst(progress_);
        if (channel.send_short(wire::Put{members_.envelope(target), section.offset}, source)) {
            counters_.add(Counter::window_accesses_sent);
            return note_write(target, Fault::none);
        }
    }
    transport::Move move = move_for(target, section, source);
    // The mover takes only what the channel has no room for, so the call never waits for the target.
    if (mover && prefers_frames(*mover) && channel.clear()) {
        const Progress::Burst burst(progress_);
        if (channel.send_as_frames(move) != Posting::busy) note_write(target, Fault::none);
    }
    if (const Moving moving = mover && move.begin != move.end ? mover->put(move) : Moving::refused;
        moving != Moving::refused)
        return note_move(target, moving, source, request);
    counters_.add(Counter::window_accesses_sent);
    if (move.begin == move.end) return Fault::none;
    const HeldTypes held{source.layout(), nullptr, nullptr};
    return note_write(target,
                      dispatch(target, nullptr, [&](Channel&) { return channel.send_as_frames(move); }));
}

Fault Origin::note_write(Target& target, Fault fault) {
    ++target.written;
    list_as_busy(target);
    return fault;
}

Fault Origin::send_read(Target& target, const Section& section, const wire::Read& read) {
    return dispatch(target, section.layout, [&](Channel& channel) { return channel.send(read); });
}

Fault Origin::send_get(Target& target, const Section& section, const Buffer& result, p2p::Request* request) {
    if (access_by_rdma(target, section, result, true, request)) return Fault::none;
    Mover* const mover = section.layout || result.on_device()
                             ? nullptr
                             : mover_for(target, members_.router.channel(target.peer), result);
    if (mover && !prefers_frames(*mover))
        if (const Moving moving = mover->get(move_for(target, section, result)); moving != Moving::refused)
            return note_move(target, moving, result, request);
    counters_.add(Counter::window_accesses_sent);
    const HeldTypes held{section.layout, result.layout(), nullptr};
    if (!await_room(target)) return Fault::peer_failed;
    list_as_busy(target);
    const auto id = pending_.begin(target.peer, {result, &target.backlog, request});
    return send_read(
        target, section,
        {members_.envelope(target), section.offset, 0, id, section.bytes, section.layout != nullptr, false});
}

// A frame may have room for part of an element, which its target ignores.
Fault Origin::send_changes(Target& target, const Section& section, const Update& update,
                           const Buffer& operand, std::size_t begin, std::size_t end,
                           wire::PendingOperationId id) {
    wire::Change change{members_.envelope(target), section.offset, begin, id, update,
                        section.layout != nullptr};
    // Sends from a stretch of the operand, which begins at `offset` in it, up to `limit`.
    const auto send_from = [&](Channel& channel, const Buffer& stretch, std::size_t offset,
                               std::size_t limit) {
        const auto fill = [&](std::byte* to, std::size_t bytes) {
            stretch.read(change.position - offset, to, bytes);
        };
        for (Posting so_far = Posting::busy; change.position != limit; so_far = Posting::partly) {
            const auto sent = channel.send(change, limit - change.position, fill);
            if (!sent) return so_far;
            change.position += *sent == limit - change.position ? *sent : update.whole_elements(*sent);
        }
        return Posting::done;
    };
    if (!operand.on_device())
        return dispatch(target, section.layout,
                        [&](Channel& channel) { return send_from(channel, operand, 0, end); });

    datatype::Download download(operand, begin, end, update.element.bytes());
    return dispatch(target, section.layout, [&](Channel& channel) {
        const datatype::StagedPiece* const piece = download.front();
        if (!piece) {
            progress_.poll_soon();
            return Posting::busy;
        }
        const Posting posting =
            send_from(channel, piece->buffer(), piece->offset, piece->offset + piece->bytes);
        if (posting != Posting::done) return posting;
        download.take();
        return download.finished() ? Posting::done : Posting::partly;
    });
}

Fault Origin::send_update(Target& target, const Section& section, const Update& update, const Buffer& operand,
                          const Buffer& result, p2p::Request* request) {
    counters_.add(Counter::window_accesses_sent);
    const HeldTypes held{section.layout, operand.layout(), result.layout()};
    if (result.bytes == 0)
        return note_write(target, send_changes(target, section, update, operand, 0, operand.bytes,
                                               wire::no_pending_operation));

    if (!await_room(target)) return Fault::peer_failed;
    list_as_busy(target);
    const auto id = pending_.begin(target.peer, {result, &target.backlog, request, true});
    Fault fault = Fault::none;
    for (std::size_t begin = 0; begin != section.bytes && fault == Fault::none;) {
        std::size_t bytes = section.bytes - begin;
        if (bytes > wire::largest_fetch) bytes = update.whole_elements(wire::largest_fetch);
        members_.await([&] { return target.lost || target.backlog.copied_bytes < most_copied_bytes; });
        target.backlog.copied_bytes += bytes;
        if (update.action == Action::keep) {
            fault = send_read(target, section,
                              {members_.envelope(target), section.offset, begin, id, bytes,
                               section.layout != nullptr, true});
        } else {
            const std::size_t end = update.action == Action::swap_if_equal ? operand.bytes : begin + bytes;
            fault = send_changes(target, section, update, operand, begin, end, id);
        }
        begin += bytes;
    }
    return fault;
}

// The program may be waiting for any member to write, and may sleep between its calls. So while there
// is something to do, every call polls.
void Origin::poll_for_spinning_program() {
    calls_to_poll_ = calls_per_poll;
    p2p::Messenger& messenger = members_.messenger();
    const std::uint64_t events = progress_.events();
    progress_.step();
    messenger.note_unmet([&](p2p::Awaited& awaited) { members_.describe_all(awaited); });
    if (progress_.events() != events || messenger.watches_polls()) calls_to_poll_ = 1;
}

void Origin::ask_for_confirmation(Target& target) {
    if (target.asked != target.written) members_.signal(target, Signal::flush, target.asked = target.written);
}

Fault Origin::await_answers(Target& target, std::uint64_t serial) {
    bool answered = false;
    const auto over = [&] {
        answered = answered || (target.backlog.pending_operations == 0 && target.confirmed >= serial);
        return answered || target.lost;
    };
    if (!progress_.spin_until(over)) {
        const Duration start = members_.services.clock.now();
        progress_.wait_patiently(over);
        if (members_.epochs.passive() && members_.services.clock.now() - start >= slow_answer)
            target.accesses_without_frames = accesses_after_slow_answer;
    }
    const Fault fault = std::exchange(target.backlog.fault, Fault::none);
    if (!answered) target.confirmed = target.asked = target.written;  // The loss is reported once.
    return answered ? fault : Fault::peer_failed;
}

// All targets are asked before any is waited for. Other threads may add to `ranks` meanwhile.
template <typename Ranks>
Fault Origin::flush_each(const Ranks& ranks, Reach reach) {
    Fault fault = Fault::none;
    const std::size_t count = ranks.size();
    // An answer covers a moved put only if the question follows its delivery.
    if (reach == Reach::origin || members_.confirms_moves)
        for (std::size_t index = 0; index < count; ++index)
            keep_first(fault, await_answers(members_.targets[ranks[index]], 0));
    if (reach == Reach::target) {
        for (std::size_t index = 0; index < count; ++index)
            ask_for_confirmation(members_.targets[ranks[index]]);
        for (std::size_t index = 0; index < count; ++index) {
            Target& target = members_.targets[ranks[index]];
            keep_first(fault, await_answers(target, target.asked));
        }
    }
    progress_.end_burst();
    synchronise();
    return fault;
}

Fault Origin::flush(std::span<const int> ranks, Reach reach) { return flush_each(ranks, reach); }

Fault Origin::flush_all(Reach reach) {
    ++busy_readers_;
    const Fault fault = flush_each(busy_, reach);
    if (--busy_readers_ == 0)
        std::erase_if(busy_, [&](int rank) {
            Target& target = members_.targets[rank];
            target.listed = target.backlog.pending_operations != 0 || target.backlog.fault != Fault::none ||
                            target.confirmed != target.written;
            return !target.listed;
        });
    return fault;
}

}  // namespace hawser::rma
