#include "transport/verbs/module.hpp"

namespace hawser::transport::verbs {
namespace {

using namespace std::chrono_literals;

// How often the port is checked while anything is in flight. A device that is removed may give neither an
// event nor a completion.
constexpr Duration watch_period = 250ms;
constexpr Duration least_ring_patience = 500us;
constexpr Duration most_ring_patience = 100ms;

}  // namespace

Module::Module(std::unique_ptr<Device> device, Directory& directory, std::uint32_t index)
    : ModuleBase(device->services, directory, index),
      device_(std::move(device)),
      datagrams_(*device_, FunctionRef<void(const Datagram&)>::to<&Module::hear>(*this)) {}

Module::~Module() {
    progress_.remove(*this);
    for (const int descriptor : {device_->descriptor(), device_->port.context()->async_fd})
        if (descriptor >= 0) progress_.wait_set().forget(descriptor);
}

bool Module::start() {
    if (!datagrams_.start()) return false;
    if (progress_.descriptor() < 0) return true;  // An engine that is only ever polled.
    WaitSet& wait_set = progress_.wait_set();
    return wait_set.watch(device_->descriptor(),
                          FunctionRef<void()>::to<&Device::clear_descriptor>(*device_)) &&
           wait_set.watch(device_->port.context()->async_fd,
                          FunctionRef<void()>::to<&Module::hear_events>(*this));
}

PortCard Module::card() const {
    PortCard card = device_->port.card();
    card.datagram_qpn = datagrams_.number();
    card.segment_bytes = static_cast<std::uint32_t>(device_->layout().segment_bytes);
    return card;
}

void Module::open(NetworkListener& listener) {
    listener_ = &listener;
    progress_.add(*this);
}

bool Module::quiet() const {
    return std::ranges::none_of(connections_, [](const auto& each) { return each.second->lingering(); });
}

bool Module::poll() {
    bool happened = false;
    for (Connection* holder = ring_holders_.first(); holder; holder = ring_holders_.after(*holder)) {
        happened |= holder->poll_ring();
        if (!holder->has_ring()) break;  // It has left the list.
    }
    happened |= device_->poll();
    if (datagrams_.behind()) datagrams_.send_waiting();
    if (!waiting_.empty()) happened |= resume_waiting();
    if (device_->has_port_news()) hear_events();  // It was read while a queue pair was destroyed.
    if (closed_.empty()) return happened;
    const auto closed = std::exchange(closed_, {});
    device_->poll();  // Empties the backlog before they are destroyed.
    return true;
}

// Resumes each waiting connection in turn. One that must still wait goes to the back.
bool Module::resume_waiting() {
    const std::size_t free_before = device_->free_send_slots;
    List<Connection, Waiting> turn;
    while (Connection* connection = waiting_.pop_front()) turn.push_back(*connection);
    bool happened = false;
    while (Connection* connection = turn.pop_front()) {
        connection->resume();
        happened |= !connection->Link<Waiting>::linked();
    }
    return happened || device_->free_send_slots != free_before;
}

// A write into a ring wakes nobody. So a rank that sleeps recalls its rings, and until they are back
// it looks at them by the clock.
void Module::arm() {
    device_->arm();
    if (ring_holders_.empty()) return;
    for (Connection* holder = ring_holders_.first(); holder; holder = ring_holders_.after(*holder))
        holder->recall_ring();
    ring_timer_.run_within(ring_patience_);
}

void Module::look_at_rings() { ring_patience_ = std::min(2 * ring_patience_, most_ring_patience); }

void Module::on_busy(Connection& connection) {
    const std::size_t activity = connection.take_activity();
    if (!device_->rings.empty()) {
        ring_patience_ = least_ring_patience;
        ring_holders_.push_back(connection);
        return connection.grant_ring();
    }
    for (Connection* holder = ring_holders_.first(); holder; holder = ring_holders_.after(*holder))
        if (holder->take_activity() < activity / 4) return holder->recall_ring();
}

void Module::on_waiting(Connection& connection) {
    if (!connection.Link<Waiting>::linked()) waiting_.push_back(connection);
}

void Module::on_working() {
    if (!watch_timer_.pending()) watch_timer_.run_within(watch_period);
}

void Module::on_closed(Connection& connection) {
    const PeerInfo& known = connection.peer_info();
    if (known.far_pair != 0 && up_) send(Datagram::Kind::goodbye, known.far_port, known, connection.number());
    auto entry = connections_.equal_range(known.peer).first;
    while (entry->second.get() != &connection) ++entry;
    closed_.push_back(std::move(entry->second));
    connections_.erase(entry);
}

void Module::hear_events() {
    // The descriptor of a device that has gone stays readable.
    if (!device_->read_events() && progress_.descriptor() >= 0)
        progress_.wait_set().forget(device_->port.context()->async_fd);
    set_up(device_->take_port_news() != Device::PortNews::fell && device_->port.works());
}

void Module::watch() {
    set_up(device_->port.works());
    std::vector<Connection*> all;
    all.reserve(connections_.size());
    for (const auto& [peer, connection] : connections_) all.push_back(connection.get());
    const Duration now = services_.clock.now();
    for (Connection* connection : all)
        if (connection->check(now)) on_working();
}

void Module::set_up(bool up) {
    if (!up) on_working();  // The watch finds when it is back.
    if (std::exchange(up_, up) == up || !listener_) return;
    if (up) {
        datagrams_.forget_routes();
        return listener_->on_module_restored(*this);
    }
    listener_->on_module_error(*this, "the port went down");
    while (!connections_.empty()) connections_.begin()->second->abandon();
}

std::unique_ptr<Registration> Module::register_memory(std::span<const std::byte> memory,
                                                      Registration::Use use) {
    if (!up_) return nullptr;
    return device_->registry.register_all(*device_, memory, use, *this, {0, 0, family_number, index_});
}

}  // namespace hawser::transport::verbs
