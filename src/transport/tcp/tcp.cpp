#include "transport/tcp/tcp.hpp"

#include <fmt/format.h>
#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>

#include "base/settings_sources.hpp"
#include "base/text.hpp"

namespace hawser::transport::tcp {
namespace {

using namespace std::chrono_literals;

// Limits on callers that have yet to send a hello. A peer that is turned away dials again.
constexpr std::ptrdiff_t most_anonymous = 128;
constexpr Duration longest_anonymity = 10s;
constexpr Duration tidy_period = 1s;
constexpr Duration shortage_pause = 5ms;
constexpr int most_accepts_per_turn = 32;
// Changes to interfaces come in bursts, and one survey serves a burst.
constexpr Duration survey_delay = 20ms;
constexpr std::size_t most_modules = 64;

// A socket that only has to be watched for reading.
class WatchedSocket final : public Socket {
public:
    WatchedSocket(Descriptor descriptor, FunctionRef<void()> on_readable)
        : Socket(std::move(descriptor)), on_readable_(on_readable) {}

private:
    bool serve(bool, bool) override {
        on_readable_();
        return true;
    }

    FunctionRef<void()> on_readable_;
};

struct PortRange {
    std::int64_t first = 0;
    std::int64_t last = 0;
};

Result<PortRange> parse_ports(std::string_view setting) {
    if (setting.empty()) return PortRange{};
    const std::size_t dash = setting.find('-');
    const auto first = parse_integer(trimmed(setting.substr(0, dash)));
    const auto last =
        dash == std::string_view::npos ? first : parse_integer(trimmed(setting.substr(dash + 1)));
    if (first && last && *first >= 1 && *first <= *last && *last <= UINT16_MAX)
        return PortRange{*first, *last};
    return Error{Fault::invalid,
                 fmt::format("setting ports is '{}'; it must be a range such as 40000-40019", setting) +
                     setting_origin("ports")};
}

// One address if that is all there is to it; otherwise every address, since one port must do for
// all interfaces, and must outlast addresses that go and come back.
Address listening_address(const std::vector<Interface>& interfaces) {
    if (interfaces.size() == 1 && interfaces.front().addresses.size() == 1 &&
        !interfaces.front().addresses.front().address.is_link_local())
        return interfaces.front().addresses.front().address;
    for (const Interface& interface : interfaces)
        for (const Subnet& subnet : interface.addresses)
            if (!subnet.address.is_ipv4()) return {};
    const sockaddr_in any{.sin_family = AF_INET, .sin_port = 0, .sin_addr = {}, .sin_zero = {}};
    return Address::of(reinterpret_cast<const sockaddr*>(&any)).value_or(Address{});
}

Result<Descriptor> listen_at(const Address& address, std::string_view setting) {
    const auto ports = parse_ports(setting);
    if (!ports) return ports.error();
    for (std::int64_t port = ports->first; port <= ports->last; ++port) {
        const SocketAddress place(address, static_cast<std::uint16_t>(port), 0);
        Descriptor listening_socket = make_descriptor(
            [&] { return socket(place.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0); });
        if (!listening_socket) return Error{Fault::system, "cannot make a TCP socket: " + describe(errno)};
        if (port != 0) set_option(listening_socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
        if (place.family() == AF_INET6) set_option(listening_socket.get(), IPPROTO_IPV6, IPV6_V6ONLY, 0);
        if (address.is_loopback()) tune_for_loopback(listening_socket.get());
        if (bind(listening_socket.get(), place.get(), place.size()) == 0 &&
            listen(listening_socket.get(), INT32_MAX) == 0) {
            // Accepted sockets inherit this, and so do not keep the port from Tcp::listen_anew().
            set_option(listening_socket.get(), SOL_SOCKET, SO_REUSEADDR, 1);
            return listening_socket;
        }
        if (errno != EADDRINUSE || port == 0)
            return system_error(fmt::format("cannot listen on port {}", port));
    }
    return Error{Fault::system, fmt::format("every port of {} (setting ports) is in use; each process on a "
                                            "host needs one",
                                            setting)};
}

}  // namespace

OpenedFamily open(Services& services, Directory& directory, const Circumstances& given,
                  std::string& why_not) {
    Descriptor watch = watch_interfaces();  // First, so that no change falls between.
    auto interfaces = find_interfaces(services.settings.interfaces);
    if (!interfaces && given.beside_faster_network) {
        why_not = "no interface has an address, or the interfaces setting leaves them all out";
        return OpenedFamily(nullptr);
    }
    if (!interfaces) return interfaces.error();
    if (Interface& first = interfaces->front();
        first.loopback && (given.one_host || interfaces->size() == 1)) {
        first.addresses.resize(1);
        interfaces->resize(1);
        watch = {};
    }
    Descriptor epoll = make_descriptor([] { return epoll_create1(EPOLL_CLOEXEC); });
    if (!epoll) return Error{Fault::system, "cannot start TCP: " + describe(errno)};
    auto tcp = std::make_unique<Tcp>(services, directory, given.secondary(), std::move(*interfaces),
                                     std::move(epoll));
    if (auto started = tcp->start(std::move(watch)); !started) return started.error();
    return OpenedFamily(std::move(tcp));
}

Tcp::Tcp(Services& services, Directory& directory, bool secondary, std::vector<Interface> interfaces,
         Descriptor epoll)
    : context_(services, directory, std::move(interfaces), std::move(epoll), secondary),
      tidy_timer_(services.progress.timers(), FunctionRef<void()>::to<&Tcp::tidy>(*this)),
      survey_timer_(services.progress.timers(), FunctionRef<void()>::to<&Tcp::survey_interfaces>(*this)) {
    for (std::uint32_t index = 0; index < context_.interfaces.size(); ++index)
        modules_.push_back(std::make_unique<Module>(context_, index));
}

Result<> Tcp::start(Descriptor watch) {
    auto listening_socket =
        listen_at(listening_address(context_.interfaces), context_.services.settings.ports);
    if (!listening_socket) return listening_socket.error();
    context_.card = BusinessCard::own(context_.interfaces, 0);
    open_listening_socket(std::move(*listening_socket));
    Sockets& sockets = context_.sockets;
    if (watch)
        watch_ = &sockets.adopt<WatchedSocket>(std::move(watch),
                                               FunctionRef<void()>::to<&Tcp::hear_kernel>(*this));
    for (Socket* socket : {listening_socket_, watch_})
        if (socket && !sockets.watch(*socket, true, false)) return system_error("epoll_ctl");
    return sockets.open();
}

void Tcp::open_listening_socket(Descriptor listening_socket) {
    context_.card.port = SocketAddress(listening_socket.get()).port();
    listening_socket_ = &context_.sockets.adopt<WatchedSocket>(
        std::move(listening_socket), FunctionRef<void()>::to<&Tcp::accept_callers>(*this));
}

void Tcp::accept_callers() {
    for (int turn = 0; turn < most_accepts_per_turn; ++turn) {
        Descriptor socket = make_descriptor([&] {
            return accept4(listening_socket_->descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
        });
        if (!socket) {
            // The kernel finds the shortage before it looks for a caller, so only the first is sure.
            if (is_shortage(errno) && turn == 0) make_room();
            return;
        }
        const Module* module = module_at(socket.get());
        if (!module) continue;
        if (module->interface().loopback) tune_for_loopback(socket.get());
        const auto anonymous = [](const Greeting* caller) { return caller->anonymous(); };
        if (std::ranges::count_if(callers_, anonymous) >= most_anonymous)
            on_rejected(**std::ranges::find_if(callers_, anonymous), {});
        callers_.push_back(&context_.sockets.adopt<Greeting>(
            std::move(socket), context_.sockets, static_cast<GreetingOwner&>(*this), context_.directory,
            context_.services, module->index(), std::nullopt));
        tidy_timer_.run_within(tidy_period);
    }
}

// Null for an address that the settings leave out.
Module* Tcp::module_at(int socket) const {
    const SocketAddress near_end(socket);
    const auto address = Address::of(near_end.get());
    for (const auto& module : modules_) {
        const Interface& interface = module->interface();
        if (address && interface.has(*address) &&
            (!address->is_link_local() || near_end.scope() == interface.index))
            return module.get();
    }
    return nullptr;
}

// Stops accepting for a moment, and asks for idle rails to be closed. Callers wait in the kernel's queue.
void Tcp::make_room() {
    context_.sockets.watch(*listening_socket_, false, false);
    tidy_timer_.run_within(shortage_pause);
    modules_.front()->listener().on_shortage();
}

void Tcp::tidy() {
    if (listening_socket_) context_.sockets.watch(*listening_socket_, true, false);
    const Duration now = context_.services.clock.now();
    for (Greeting* caller : std::vector(callers_)) {
        if (!caller->anonymous()) continue;
        if (now - caller->stage_began() >= longest_anonymity)
            on_rejected(*caller, {});
        else
            tidy_timer_.run_within(tidy_period);
    }
}

void Tcp::on_greeted(Greeting& greeting) {
    std::erase(callers_, &greeting);
    modules_[greeting.module()]->on_greeted(greeting);
}

void Tcp::on_rejected(Greeting& greeting, const Dialling&) {
    std::erase(callers_, &greeting);
    context_.sockets.retire(greeting);
}

// Links that go down are acted on at once. The survey finds all else, and whatever news was dropped.
void Tcp::hear_kernel() {
    for (const InterfaceChange& change : read_changes(watch_->descriptor()))
        for (const auto& module : modules_)
            if (module->interface().index == change.index) module->set_up(change.up);
    survey_timer_.run_within(survey_delay);
}

// An interface that has gone keeps its module, and is known by its name when it comes back.
void Tcp::survey_interfaces() {
    const auto found = find_interfaces(context_.services.settings.interfaces);
    // With none left, the kernel's next news brings another survey. A lack of descriptors ends unannounced.
    if (!found && found.error().fault != Fault::invalid) survey_timer_.run_within(tidy_period);
    if (!found) return;
    NetworkListener& listener = modules_.front()->listener();
    bool changed = listening_socket_ == nullptr;
    for (const Interface& fresh : *found) {
        const auto known =
            std::ranges::find_if(modules_, [&](const auto& module) { return module->name() == fresh.name; });
        // Each container that starts on the host brings an interface with a link-local address alone.
        const bool worth_a_module = std::ranges::any_of(
            fresh.addresses, [](const Subnet& each) { return !each.address.is_link_local(); });
        if (known != modules_.end()) {
            changed |= (*known)->update(fresh);
        } else if (worth_a_module && !fresh.loopback && modules_.size() < most_modules) {
            context_.interfaces.push_back(fresh);
            listener.on_module_added(
                *modules_.emplace_back(std::make_unique<Module>(context_, modules_.size())));
            changed = true;
        }
    }
    if (!changed) return;
    listen_anew();
    listener.on_card_changed(card());
}

// Keeps the port if it can, since peers that have no rail to this process cannot hear of another.
void Tcp::listen_anew() {
    const std::uint16_t port = context_.card.port;
    context_.card = BusinessCard::own(context_.interfaces, port);
    const Address wanted = listening_address(context_.interfaces);
    if (listening_socket_) {
        const auto present = Address::of(SocketAddress(listening_socket_->descriptor()).get());
        if (present == wanted || present == Address{}) return;
        // A forked child may hold the socket too, so closing it would not free the port.
        shutdown(context_.sockets.retire(*std::exchange(listening_socket_, nullptr)).get(), SHUT_RDWR);
    }
    auto listening_socket = listen_at(wanted, std::to_string(port));
    if (!listening_socket) listening_socket = listen_at(wanted, context_.services.settings.ports);
    if (!listening_socket) return survey_timer_.run_within(tidy_period);
    open_listening_socket(std::move(*listening_socket));
    tidy();
}

}  // namespace hawser::transport::tcp
