// Checks sends against the receives that match them. A note goes before each message, and stays with it
// until then.
#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "api/check/work.hpp"

namespace hawser::api::checking {

class Messages {
public:
    explicit Messages(Shared& shared) : shared_(shared) {}

    // Throws a Failure if the arguments are not valid.
    void describe(const Arguments& arguments, Work& work) const;

    // The work's receive is about to be posted, or can match no more.
    void expect(Work& work);
    void forget(Work& work);
    // The work's message is about to leave.
    void announce(Work& work);
    void hold(Work& work);

    void on_note(PeerId peer, SendNote& note);
    void on_unexpected(const p2p::Message& message);
    // `receiving` is null unless the receive is that of a matched probe's message.
    void on_match(PeerId peer, const p2p::ReceiveRequest& receive, const p2p::Message* kept,
                  const Work* receiving);
    void on_withdrawn(const p2p::Message& message) { kept_.erase(&message); }
    // Reports what is left when nothing more can come.
    void finish();

private:
    // Receives that have the same are interchangeable.
    using ReceiveKey = std::tuple<ContextId, int, int, std::int64_t, std::size_t>;
    static ReceiveKey key_of(const Pattern& pattern, const datatype::Buffer& buffer);

    std::optional<SendNote> take_arriving(PeerId peer, ContextId context, int tag);
    void compare(const SendNote& note, const Work& work);
    void report_if_dropped(const SendNote& note);
    void report_unreceived(const SendNote& note);
    job::Party sender_of(const SendNote& note) const;

    Shared& shared_;
    std::multimap<ReceiveKey, Work*> expected_;
    std::unordered_map<PeerId, SendNote> arriving_;  // Its message is the peer's next.
    std::unordered_map<const p2p::Message*, SendNote> kept_;
};

}  // namespace hawser::api::checking
