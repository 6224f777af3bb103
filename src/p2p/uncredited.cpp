// Receiving messages that would have been eager, had their sender had the credit.
#include "p2p/receiver.hpp"

namespace hawser::p2p {

void Receiver::fetch(Message& message) {
    Fetch& fetch = spare_fetches_.empty() ? fetches_.emplace_back(*this) : *spare_fetches_.pop_front();
    const std::size_t bytes = message.rts.bytes;
    fetch.peer = message.peer;
    fetch.payload = std::make_unique_for_overwrite<std::byte[]>(bytes);
    fetch.message = &message;
    fetch.heir = nullptr;
    message.filled_through = &fetch.message;
    message.heir = &fetch.heir;

    fetch.request.begin();
    fetch.request.buffer_ = {fetch.payload.get(), bytes};
    accept(fetch.request, message.rts.envelope, bytes);
    // With no key: nobody waits for a fetch, so no other process may write into its memory.
    clear_to_send(fetch.request, message.peer, message.rts,
                  message.payload().size() == bytes ? message.payload() : Payload{});
}

void Receiver::Fetch::on_done(Request&) { receiver.on_fetched(*this); }

void Receiver::on_fetched(Fetch& fetch) {
    const Outcome& outcome = fetch.request.outcome;
    const bool whole = outcome.fault == Fault::none;
    if (Message* message = fetch.message) {
        message->filled_through = nullptr;
        message->heir = nullptr;
        if (whole) message->become_eager(std::move(fetch.payload));
    } else {
        if (fetch.heir && whole) begin_eager(*fetch.heir, fetch.peer, {fetch.payload.get(), outcome.bytes});
        if (fetch.heir && !whole) fetch.heir->fail(fetch.peer);
        budget_.release(fetch.peer, outcome.bytes);
    }
    fetch.payload.reset();
    spare_fetches_.push_back(fetch);
}

// Nobody will receive it. A send that could have been eager still ends, as it would have then.
void Receiver::discard(PeerId peer, const wire::Rts& rts) {
    if (rts.send == 0)
        budget_.release(peer, rts.bytes);
    else if (rts.uncredited != Uncredited::no)
        clear_nothing(router_.channel(peer), rts.send);
}

// They are discarded from the progress loop, so that closing a context sends nothing.
void Receiver::on_closing(Matcher& matcher) {
    while (Message* message = matcher.find_message(Matcher::everything)) {
        if (!message->heir) whole_or_fatal([&] { unwanted_.emplace_back(message->peer, message->rts); });
        matcher.take(*message);
        services_.progress.defer(*this);
    }
}

bool Receiver::run() {
    for (const auto& [peer, rts] : std::exchange(unwanted_, {})) discard(peer, rts);
    return true;
}

}  // namespace hawser::p2p
