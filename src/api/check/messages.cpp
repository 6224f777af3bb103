#include "api/check/messages.hpp"

#include "api/p2p/arguments.hpp"

namespace hawser::api::checking {

void Messages::describe(const Arguments& arguments, Work& work) const {
    const Data& first = arguments.data[0];
    const Data& last = arguments.data[1].name ? arguments.data[1] : first;
    if (arguments.role == Role::matched_receive) {
        const Region region = Region::of(first);
        work.receive = {{}, region.buffer, shared_.signatures.of(region)};
        return work.add(region);
    }
    work.comm = &Call::object(arguments.comm, "comm");
    if (arguments.dest != MPI_PROC_NULL) {
        const Region region = Region::of(first.name, first.address, first.count, first.type, false);
        work.send = {destination(*work.comm, arguments.dest, arguments.sendtag), region.buffer,
                     shared_.signatures.of(region)};
        if (first.use != Use::both || arguments.source == MPI_PROC_NULL) work.add(region);
    }
    if (arguments.source != MPI_PROC_NULL) {
        const Region region = Region::of(last);
        work.receive = {origin(*work.comm, arguments.source, arguments.recvtag), region.buffer,
                        shared_.signatures.of(region)};
        work.add(region);
    }
}

Messages::ReceiveKey Messages::key_of(const Pattern& pattern, const datatype::Buffer& buffer) {
    return {pattern.context, pattern.source, pattern.tag, datatype::Buffer().distance_to(buffer),
            buffer.bytes};
}

void Messages::expect(Work& work) {
    if (!work.receive || work.role == Role::matched_receive) return;
    expected_.emplace(key_of(work.receive->pattern, work.receive->buffer), &work);
    work.unmatched = true;
}

void Messages::forget(Work& work) {
    if (!work.receive || !std::exchange(work.unmatched, false)) return;
    const ReceiveKey key = key_of(work.receive->pattern, work.receive->buffer);
    for (auto entry = expected_.lower_bound(key); entry != expected_.end() && entry->first == key; ++entry)
        if (entry->second == &work) {
            expected_.erase(entry);
            return;
        }
}

void Messages::announce(Work& work) {
    if (!work.send || !shared_.courier.reaches(work.send->address.peer)) return;
    const Address& address = work.send->address;
    const std::uint64_t content = PendingBuffers::content_of(work.send->buffer);
    shared_.pending.note_content(work.claim, false, content);
    const bool may_be_held = (work.role == Role::send || work.role == Role::send_receive) &&
                             shared_.holds.applies_to(*work.caller.site);
    if (may_be_held || work.role == Role::synchronous_send) work.ticket = shared_.holds.expect_answer();
    shared_.courier.send(
        address.peer,
        SendNote{work.ticket, work.role, address.context, address.tag, work.send->signature, content,
                 shared_.reporter.party(work.caller), name_of(*work.comm), shared_.order});
}

void Messages::hold(Work& work) {
    if (!work.send || work.role == Role::synchronous_send) return;
    const Address& to = work.send->address;
    const std::size_t bytes = work.send->signature.bytes;
    shared_.holds.hold(work.ticket, *work.caller.site, [&](p2p::Awaited& awaited) {
        awaited.add({p2p::Want::receive, to.peer, to.own_context, to.lane, to.tag, bytes});
    });
}

void Messages::on_note(PeerId peer, SendNote& note) {
    shared_.order.learn(note.order);  // Not only at the receive, since a probe tells as much.
    const auto [entry, is_new] = arriving_.try_emplace(peer);
    if (!is_new) report_if_dropped(entry->second);
    entry->second = std::move(note);
}

// The library's own messages have no note, and a send that is cancelled early has no message.
std::optional<SendNote> Messages::take_arriving(PeerId peer, ContextId context, int tag) {
    const auto entry = arriving_.find(peer);
    if (entry == arriving_.end() || entry->second.context != context || entry->second.tag != tag)
        return std::nullopt;
    return std::move(arriving_.extract(entry).mapped());
}

void Messages::on_unexpected(const p2p::Message& message) {
    // An entry at this address was for a message that went when its communicator was freed.
    if (const auto former = kept_.extract(&message)) report_unreceived(former.mapped());
    const p2p::wire::Envelope& envelope = message.rts.envelope;
    if (envelope.lane() != Lane::user) return;
    std::optional<SendNote> note = take_arriving(message.peer, envelope.context(), envelope.tag);
    if (!note) return;
    if (note->role == Role::ready_send)
        shared_.reporter.report(FindingId::early_ready_send,
                                "a ready send came before its receive was posted", {sender_of(*note)});
    kept_.emplace(&message, std::move(*note));
}

void Messages::on_match(PeerId peer, const p2p::ReceiveRequest& receive, const p2p::Message* kept,
                        const Work* receiving) {
    if (!receiving) {
        if (kept ? kept->rts.envelope.lane() != Lane::user : receive.pattern().lane != Lane::user) return;
        const ReceiveKey key = key_of(receive.pattern(), receive.buffer());
        if (const auto oldest = expected_.lower_bound(key);
            oldest != expected_.end() && oldest->first == key) {
            oldest->second->unmatched = false;
            receiving = expected_.extract(oldest).mapped();
        }
    }
    std::optional<SendNote> note;
    if (!kept)
        note = take_arriving(peer, receive.pattern().context, receive.outcome.tag);
    else if (auto entry = kept_.extract(kept))
        note = std::move(entry.mapped());
    if (!note) return;
    if (receiving) compare(*note, *receiving);
    // Only a synchronous send tells its program anything of the receiver.
    if (note->ticket != 0)
        shared_.courier.send(
            peer, AnswerNote{note->ticket, note->role == Role::synchronous_send ? shared_.order : Order{}});
}

void Messages::compare(const SendNote& note, const Work& work) {
    if (!work.receive) return;
    shared_.pending.note_content(work.claim, true, note.content);
    const Signature& room = work.receive->signature;
    const auto parties = [&] {
        return std::vector{sender_of(note),
                           shared_.reporter.party(work.caller, "receives " + room.describe())};
    };
    shared_.compare_types(note.signature, room, FindingId::type_mismatch, parties);
    if (note.signature.bytes > room.bytes)
        shared_.reporter.report(FindingId::type_mismatch, "a message is longer than its receive", parties());
}

job::Party Messages::sender_of(const SendNote& note) const {
    job::Party sender = note.sender;
    sender.action = fmt::format("sends {} to rank {}, tag {}, on {}", note.signature.describe(),
                                shared_.reporter.rank(), note.tag, note.communicator);
    return sender;
}

// Its message has come, unless it was cancelled, but found no communicator.
void Messages::report_if_dropped(const SendNote& note) {
    if (!shared_.engine.messenger().contexts().find(note.context)) report_unreceived(note);
}

void Messages::report_unreceived(const SendNote& note) {
    if (!shared_.engine.messenger().troubled())
        shared_.reporter.report(FindingId::unreceived_message, "a message was never received",
                                {sender_of(note)});
}

void Messages::finish() {
    for (const auto& [peer, note] : std::exchange(arriving_, {})) report_if_dropped(note);
    for (const auto& [message, note] : std::exchange(kept_, {})) report_unreceived(note);
    expected_.clear();
}

}  // namespace hawser::api::checking
