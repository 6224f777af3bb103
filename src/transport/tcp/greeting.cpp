#include "transport/tcp/greeting.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <cerrno>

#include "base/shortage.hpp"

namespace hawser::transport::tcp {
namespace {

using job::Side;

// Changes with the wire format. It also keeps apart hosts of different byte orders.
constexpr std::uint64_t magic = 0x3130'7265'7377'6168;

// The kernel answers keep-alive probes for a stopped process, so they find only dead hosts and paths.
void configure(int socket) {
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 3000);  // No handshake can fill a window.
    set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, 10);
    set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL, 1);
    set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, 5);
}

}  // namespace

Greeting::Greeting(Descriptor socket, Sockets& sockets, GreetingOwner& owner, const Directory& directory,
                   std::uint32_t module, std::optional<ProcessName> peer, Duration now)
    : Socket(std::move(socket)),
      sockets_(sockets),
      owner_(owner),
      directory_(directory),
      module_(module),
      dialled_here_(peer.has_value()),
      stage_(peer ? Stage::connecting : Stage::awaiting_hello),
      started_(now) {
    if (peer) hello_ = {magic, {directory.self(), *peer, module, {}}, {}};
    configure(descriptor());
    sockets.watch(*this, !dialled_here_, dialled_here_);
}

bool Greeting::find_key() {
    const auto keyed = hello_.call.handshake(directory_, magic);
    if (keyed) key_ = keyed->secret;
    return keyed.has_value();
}

bool Greeting::serve(bool, bool) {
    switch (stage_) {
        case Stage::connecting: say_hello(); break;
        case Stage::awaiting_answer: hear_answer(); break;
        case Stage::awaiting_hello: hear_hello(); break;
        case Stage::awaiting_proof: hear_proof(); break;
    }
    return true;
}

void Greeting::say_hello() {
    const auto nonce = job::random_token();
    if (!nonce) return give_up(nonce.error().message);
    hello_.call.nonce = *nonce;
    if (!find_key()) return give_up("no secret is shared with it");
    hello_.proof = handshake().prove(Side::dialer);
    if (!say(hello_)) return;  // Which is also how a failure to connect shows.
    stage_ = Stage::awaiting_answer;
    sockets_.watch(*this, true, false);
}

void Greeting::hear_hello() {
    if (!hear(hello_)) return;
    if (hello_.magic != magic || hello_.call.listener != directory_.self() ||
        hello_.call.dialler == directory_.self() || !find_key() ||
        !handshake().verify(Side::dialer, hello_.proof))
        return give_up("a stranger");
    const auto nonce = job::random_token();
    if (!nonce) return give_up(nonce.error().message);
    answer_ = {module_, *nonce, {}};
    answer_.proof = handshake().prove(Side::listener);
    if (say(answer_)) stage_ = Stage::awaiting_proof;
}

void Greeting::hear_answer() {
    if (!hear(answer_)) return;
    if (!handshake().verify(Side::listener, answer_.proof)) return give_up("something else answered");
    if (say(handshake().prove(Side::dialer))) owner_.on_greeted(*this);
}

void Greeting::hear_proof() {
    if (!hear(last_proof_)) return;
    if (!handshake().verify(Side::dialer, last_proof_)) return give_up("a stranger");
    owner_.on_greeted(*this);
}

// A new socket has room for far more than a handshake.
template <typename Message>
bool Greeting::say(const Message& message) {
    if (send(descriptor(), &message, sizeof message, MSG_NOSIGNAL) == sizeof message) return true;
    const int error = errno;
    give_up(describe(error), error == ECONNREFUSED ? Dialling::State::refused : Dialling::State::unanswered);
    return false;
}

template <typename Message>
bool Greeting::hear(Message& message) {
    const ssize_t got = recv(descriptor(), reinterpret_cast<char*>(&message) + heard_bytes_,
                             sizeof message - heard_bytes_, 0);
    if (got <= 0) {
        if (got == 0 || !worth_retrying())
            give_up(got == 0 ? "it hung up during the handshake" : describe(errno));
        return false;
    }
    heard_bytes_ = (heard_bytes_ + got) % sizeof message;
    return heard_bytes_ == 0;
}

void Greeting::give_up(std::string reason, Dialling::State state) {
    owner_.on_snubbed(*this, {state, std::move(reason)});
}

}  // namespace hawser::transport::tcp
