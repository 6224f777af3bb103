#include "job/rank_listener.hpp"

#include <fmt/format.h>
#include <sys/mman.h>

#include "base/shortage.hpp"
#include "job/local_socket.hpp"

namespace hawser::job {

Result<Admission> ask_admission(Descriptor connection, int rank, const Token& secret,
                                std::string_view listener, std::string_view hint) {
    Channel<GreetingFromRank, GreetingToRank> channel(std::move(connection), largest_frame_to_rank);
    const auto challenge = channel.expect<Challenge>();
    if (!challenge)
        return Error{Fault::system,
                     fmt::format("{} hung up before this process could join its job", listener)};
    if (challenge->version != protocol_version)
        return Error{Fault::invalid,
                     fmt::format("{} and this library come from different versions of Hawser", listener)};
    auto handshake = Handshake::answer(secret, challenge->hello, rank);
    if (!handshake && handshake.error().fault != Fault::invalid) return handshake.error();
    if (handshake) channel.send(Hello{handshake->say(Handshake::Step::answer)});
    auto welcome = handshake ? channel.expect<Welcome>() : std::nullopt;
    if (!welcome || !handshake->hear(Handshake::Step::confirmation, welcome->confirmation))
        return Error{Fault::invalid, fmt::format("{} did not admit this process; {}", listener, hint)};
    Descriptor memory = channel.take_attachment();
    if (!memory && !welcome->rank_is_taken)
        return Error{Fault::system, "no descriptor is free for the job's shared memory; raise `ulimit -n`"};
    return Admission{std::move(channel), std::move(*welcome), std::move(memory)};
}

void RankListener::watch(Poller& poller) {
    if (failed_) return;
    for (auto caller = callers_.begin(); caller != callers_.end(); ++caller)
        poller.watch(caller->channel.descriptor(), POLLIN, [this, caller] { hear_caller(caller); });
    // This handler comes last, since it may drop a caller.
    poller.watch(socket_.get(), POLLIN, [this] { accept_caller(); });
}

void RankListener::accept_caller() {
    if (failed_) return;
    if (callers_.size() >= options_.ranks + spare_connections) callers_.pop_front();
    Descriptor connection(accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    if (!connection) {
        if (worth_retrying() || errno == ECONNABORTED) return;
        // Another user's idle callers must not end the job by using up its descriptors.
        if (!options_.same_user_only && !callers_.empty()) return callers_.pop_front();
        return fail(system_error("cannot accept a rank's connection (see `ulimit -n`)"));
    }
    if (options_.same_user_only && !is_same_user(connection.get())) return;
    const auto handshake = Handshake::dial(options_.secret, 0);
    callers_.push_back(
        {Greeting(std::move(connection), largest_frame_from_caller), handshake ? *handshake : Handshake{}});
    if (!handshake) return fail(handshake.error());
    callers_.back().channel.send(Challenge{protocol_version, handshake->say(Handshake::Step::hello)});
}

// A caller has one message in which to prove itself.
void RankListener::hear_caller(std::list<Caller>::iterator caller) {
    if (failed_) return;
    auto& [channel, handshake] = *caller;
    const auto message = channel.receive();
    if (!message && !channel.ended()) return;
    const Hello* hello = message ? std::get_if<Hello>(&*message) : nullptr;
    if (hello && handshake.hear(Handshake::Step::answer, hello->answer)) {
        const Arrival arrival{hello->rank(), channel, handshake.say(Handshake::Step::confirmation)};
        if (const auto admitted = owner_.admit(arrival); !admitted) return fail(admitted.error());
    }
    callers_.erase(caller);
}

Result<> RankListener::attach_memory(FrameChannel& channel, std::size_t round) {
    if (round == rounds_.size()) {
        Descriptor created(memfd_create("hawser", MFD_CLOEXEC));
        if (!created) return system_error("cannot create the job's shared memory");
        rounds_.push_back({std::move(created)});
    }
    auto& [memory, joined] = rounds_[round];
    if (!channel.attach(memory.get())) return system_error("cannot pass on the job's shared memory");
    if (++joined == options_.ranks) memory = {};
    return {};
}

void RankListener::fail(const Error& error) {
    failed_ = true;
    owner_.fail(error);
}

}  // namespace hawser::job
