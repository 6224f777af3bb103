// A socket from its first packet to the end of its handshake.
//
//   dialler:   Hello    both names, a nonce, and a proof that lets strangers be dropped at once
//   listener:  Answer   a nonce, and proof of the secret over both nonces and both names
//   dialler:   its own such proof, on one socket only of those that it raced
#pragma once

#include "transport/family.hpp"
#include "transport/tcp/sockets.hpp"

namespace hawser::transport::tcp {

class Greeting;

// Exactly one of these ends a greeting, unless it is retired first. The owner retires it.
class GreetingOwner {
public:
    virtual void on_greeted(Greeting& greeting) = 0;
    virtual void on_snubbed(Greeting& greeting, const Dialling& why) = 0;

protected:
    ~GreetingOwner() = default;
};

class Greeting final : public Socket {
public:
    // A socket that is connecting to `peer`, or without one, a socket that was accepted.
    Greeting(Descriptor socket, Sockets& sockets, GreetingOwner& owner, const Directory& directory,
             std::uint32_t module, std::optional<ProcessName> peer, Duration now);

    bool connecting() const { return stage_ == Stage::connecting; }
    bool anonymous() const { return stage_ == Stage::awaiting_hello; }
    Duration started() const { return started_; }
    std::uint32_t module() const { return module_; }

    // Once greeted.
    ProcessName peer() const { return dialled_here_ ? hello_.call.listener : hello_.call.dialler; }
    RailIdentity identity() const { return hello_.call.identity(dialled_here_, answer_.module); }

private:
    enum class Stage : std::uint8_t { connecting, awaiting_answer, awaiting_hello, awaiting_proof };

    struct Hello {
        std::uint64_t magic;
        Call call;
        job::Token proof;
    };
    struct Answer {
        std::uint32_t module;
        job::Token nonce;
        job::Token proof;
    };

    bool serve(bool readable, bool writable) override;
    void say_hello();
    void hear_hello();
    void hear_answer();
    void hear_proof();
    bool find_key();
    job::Handshake handshake() const { return {key_, hello_.call.nonce, answer_.nonce}; }
    template <typename Message>
    bool say(const Message& message);
    template <typename Message>
    bool hear(Message& message);
    void give_up(std::string reason, Dialling::State state = Dialling::State::unanswered);

    Sockets& sockets_;
    GreetingOwner& owner_;
    const Directory& directory_;
    std::uint32_t module_;
    bool dialled_here_;
    Stage stage_;
    Duration started_;
    job::Token key_{};
    Hello hello_{};
    Answer answer_{};
    job::Token last_proof_{};
    std::size_t heard_bytes_ = 0;
};

}  // namespace hawser::transport::tcp
