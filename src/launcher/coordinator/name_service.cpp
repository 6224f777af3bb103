#include "launcher/coordinator/name_service.hpp"

#include <fmt/format.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>

#include "job/local_socket.hpp"
#include "job/secrets.hpp"
#include "launcher/environment.hpp"

namespace hawser::launcher {
namespace {

constexpr auto lookup_time = std::chrono::seconds(10);
constexpr std::size_t longest_port = 1024;
constexpr const char* not_published = "no process has published it";

job::AbstractAddress address_of(const std::string& service) {
    return job::AbstractAddress(
        fmt::format("hawser-name-{}-{}", geteuid(), job::to_hex(job::derive({}, service))));
}

}  // namespace

void NameService::serve(int process, std::uint64_t ticket, const job::Naming& naming) {
    using Verb = job::Naming::Verb;
    if (naming.verb == Verb::look_up) return look_up(process, ticket, naming.service);
    answer_(process,
            {ticket, naming.verb == Verb::publish ? publish(process, naming) : unpublish(naming), {}, {}});
}

std::string NameService::publish(int process, const job::Naming& naming) {
    if (naming.port.empty() || naming.port.size() > longest_port) return "that is not a port's name";
    raise_descriptor_limit();
    Descriptor listener = job::listen_at(address_of(naming.service), SOCK_SEQPACKET);
    if (!listener)
        return errno == EADDRINUSE ? "it is published already"
                                   : system_error("mpirun has no socket for it").message;
    published_.emplace(naming.service, Publication{process, naming.port, std::move(listener)});
    return {};
}

std::string NameService::unpublish(const job::Naming& naming) {
    const auto found = published_.find(naming.service);
    if (found == published_.end()) return "no process under this mpirun has published it";
    if (found->second.port != naming.port) return "it was published with another port";
    published_.erase(found);
    return {};
}

void NameService::forget(int process) {
    std::erase_if(published_, [&](const auto& entry) { return entry.second.process == process; });
}

void NameService::look_up(int process, std::uint64_t ticket, const std::string& service) {
    if (const auto own = published_.find(service); own != published_.end())
        return answer_(process, {ticket, {}, own->second.port, {}});
    const job::AbstractAddress address = address_of(service);
    Descriptor socket(::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    std::string refusal;
    if (!socket || connect(socket.get(), address.get(), address.size()) != 0)
        refusal = errno == ECONNREFUSED ? not_published : system_error("mpirun cannot ask for it").message;
    else if (!job::is_same_user(socket.get()))
        refusal = "another user holds its socket";
    if (!refusal.empty()) return answer_(process, {ticket, refusal, {}, {}});
    inquiries_.push_back({process, ticket, std::move(socket), SteadyClock::now() + lookup_time});
}

void NameService::watch(Poller& poller) {
    for (const auto& [service, publication] : published_)
        poller.watch(publication.listener.get(), POLLIN, [this, name = service] { tell_caller(name); });
    inquiries_.remove_if([](const Inquiry& inquiry) { return !inquiry.socket; });
    for (Inquiry& inquiry : inquiries_) {
        poller.watch(inquiry.socket.get(), POLLIN, [this, &inquiry] { conclude(inquiry); });
        poller.at(inquiry.due, [this, &inquiry] { conclude(inquiry); });
    }
}

void NameService::tell_caller(const std::string& service) {
    const auto found = published_.find(service);
    if (found == published_.end()) return;
    const Publication& publication = found->second;
    const Descriptor caller(
        accept4(publication.listener.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK));
    if (caller && job::is_same_user(caller.get()))
        send(caller.get(), publication.port.data(), publication.port.size(), MSG_NOSIGNAL);
}

void NameService::conclude(Inquiry& inquiry) {
    if (!inquiry.socket) return;
    std::array<char, longest_port> port;
    const ssize_t got = recv(inquiry.socket.get(), port.data(), port.size(), 0);
    job::Answer answer{inquiry.ticket, {}, {}, {}};
    if (got > 0)
        answer.port.assign(port.data(), got);
    else
        answer.refusal =
            got < 0 && errno == EAGAIN ? "the mpirun that holds it does not answer" : not_published;
    inquiry.socket = {};
    answer_(inquiry.process, answer);
}

}  // namespace hawser::launcher
