#include "spawn/port.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "transport/tcp/business_card.hpp"

namespace hawser::spawn {
namespace {

using Step = PortConnection::Step;

constexpr PortConnection::Name listener = 0;

// A name is the prefix, and then in base 64 the random number and the card. With at most this many
// addresses, it fits MPICH's 256 bytes.
constexpr std::string_view prefix = "hawser:";
constexpr std::size_t random_bytes = 16;
constexpr std::size_t most_addresses = 10;

std::string_view text_of(const auto& bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string name_of(std::string_view random, const std::vector<std::byte>& whole_card) {
    auto card =
        transport::tcp::BusinessCard::decode(text_of(whole_card)).value_or(transport::tcp::BusinessCard{});
    card.addresses.resize(std::min(card.addresses.size(), most_addresses));
    return std::string(prefix) + job::to_base64(std::string(random) + card.encode());
}

// Empty for what is no port's name.
std::string contents_of(std::string_view name) {
    if (!name.starts_with(prefix)) return {};
    const std::string contents = job::from_base64(name.substr(prefix.size())).value_or("");
    const bool has_card =
        contents.size() > random_bytes && transport::tcp::BusinessCard::decode(contents.substr(random_bytes));
    return has_card ? contents : "";
}

double seconds_in(std::optional<Duration> timeout) {
    return std::chrono::duration<double>(timeout.value_or(Duration{})).count();
}

}  // namespace

Result<std::shared_ptr<Port>> Port::open(Services& services, const job::Token& trust) {
    const auto token = job::random_token();
    if (!token) return token.error();
    const std::string_view random = text_of(*token).substr(0, random_bytes);
    auto connection = PortConnection::open(services, job::derive(trust, random), listener);
    if (!connection) return connection.error();
    std::string name = name_of(random, (*connection)->control_network().card());
    return std::make_shared<Port>(std::move(*connection), std::move(name));
}

Result<std::string> Port::accept(const std::string& ours, std::optional<Duration> timeout,
                                 FunctionRef<bool()> hopeless) {
    const auto ended = [&] { return closed_ || (hopeless && hopeless()); };
    while (!ended()) {
        std::optional<std::pair<PortConnection::Name, std::string>> call;
        if (!connection_->wait_until([&] { return ended() || (call = connection_->take(Step::call)); },
                                     timeout))
            return Error{Fault::system,
                         fmt::format("nobody connected to the port within {} s", seconds_in(timeout))};
        if (!call || connection_->loss(call->first)) continue;
        const PortConnection::Name caller = call->first;
        connection_->send(caller, Step::answer, ours);
        bool agreed = false;
        connection_->wait_until([&] {
            agreed = connection_->take(Step::agreed, caller).has_value();
            return agreed || connection_->loss(caller) || ended();
        });
        if (agreed) return std::move(call->second);
    }
    return Error{Fault::system, "the port was closed"};
}

Result<std::string> call_port(Services& services, std::string_view name, const std::string& ours,
                              std::optional<Duration> timeout, const job::Token& trust) {
    const std::string contents = contents_of(name);
    if (contents.empty())
        return Error{Fault::invalid, fmt::format("'{:.60}' is not a name that MPI_Open_port gave", name)};
    const auto random = job::random_job_id();
    if (!random) return random.error();
    const auto self = static_cast<PortConnection::Name>(1 + *random % INT32_MAX);
    const auto opened =
        PortConnection::open(services, job::derive(trust, contents.substr(0, random_bytes)), self);
    if (!opened) return opened.error();
    PortConnection& connection = **opened;
    const auto card = std::as_bytes(std::span(contents)).subspan(random_bytes);
    if (const Result<> named = connection.control_network().introduce(listener, card, "the port"); !named)
        return named.error();

    connection.send(listener, Step::call, ours);
    std::optional<std::pair<PortConnection::Name, std::string>> answer;
    connection.wait_until(
        [&] { return (answer = connection.take(Step::answer, listener)) || connection.loss(listener); },
        timeout);
    if (!answer) {
        if (const auto loss = connection.loss(listener))
            return Error{Fault::system, "the port is closed or out of reach: " + *loss};
        connection.send(listener, Step::withdrawn);
        return Error{Fault::system,
                     fmt::format("nobody accepted at the port within {} s", seconds_in(timeout))};
    }
    connection.send(listener, Step::agreed);
    connection.control_network().close();
    connection.wait_until([&] { return connection.control_network().closed(); });
    return std::move(answer->second);
}

}  // namespace hawser::spawn
