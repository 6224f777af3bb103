#include "transport/verbs/datagram_pair.hpp"

namespace hawser::transport::verbs {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_waiting = 1 << 14;
constexpr std::uint32_t queue_key = 0x4857'5352;
constexpr std::size_t routing_header_bytes = sizeof(ibv_grh);
static_assert(routing_header_bytes + sizeof(Datagram) <= Layout::datagram_bytes);
// A restart waits until the device must have handed back every buffer.
constexpr Duration restart_delay = 100ms;
// The kernel may wait a second for a RoCE address that nobody has. That must stay a small part of the time.
constexpr int rest_after_failed_lookup = 30;

}  // namespace

DatagramPair::DatagramPair(Device& device, FunctionRef<void(const Datagram&)> on_datagram)
    : QueuePair(device, IBV_QPT_UD),
      on_datagram_(on_datagram),
      restart_timer_(device.services.progress.timers(),
                     FunctionRef<void()>::to<&DatagramPair::restart>(*this)) {
    while (unposted_.size() < device.layout().datagrams)
        unposted_.push_back(device.datagram_buffer(unposted_.size()));
}

bool DatagramPair::start() {
    ibv_qp_attr attributes{};
    attributes.qp_state = IBV_QPS_INIT;
    attributes.port_num = device_.port.number();
    attributes.pkey_index = device_.port.partition_index();
    attributes.qkey = queue_key;
    if (!exists() || !modify(attributes, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY) ||
        !move_to(IBV_QPS_RTR))
        return false;
    attributes.qp_state = IBV_QPS_RTS;
    if (!modify(attributes, IBV_QP_SQ_PSN)) return false;
    for (std::byte* buffer : std::exchange(unposted_, {})) device_.post_receive(buffer, pair());
    return running_ = true;
}

ibv_ah* DatagramPair::route_to(const PortCard& port) {
    Route& route = routes_[{port.gid.bytes, port.lid}];
    const Clock& clock = device_.services.clock;
    if (const Duration before = clock.now(); !route.handle && before >= route.next_try) {
        ibv_ah_attr path = device_.port.path_to(port);
        route.handle = {device_.functions.create_ah(device_.domain(), &path), device_.functions.destroy_ah};
        route.next_try = before + rest_after_failed_lookup * (clock.now() - before);
    }
    return route.handle.get();
}

// One that finds too many waiting is as good as lost on the way.
bool DatagramPair::send(const PortCard& to, const Datagram& datagram) {
    if (!route_to(to)) return false;
    if (running_ && waiting_.size() < most_waiting) waiting_.emplace_back(to, datagram);
    send_waiting();
    return true;
}

void DatagramPair::send_waiting() {
    for (; running_ && !waiting_.empty(); waiting_.pop_front()) {
        const auto& [to, datagram] = waiting_.front();
        ibv_send_wr request{};
        request.opcode = IBV_WR_SEND;
        request.wr.ud = {.ah = route_to(to), .remote_qpn = to.datagram_qpn, .remote_qkey = queue_key};
        if (!request.wr.ud.ah || post_copy(request, {bytes_of(datagram)}, true)) continue;
        if (refusal_ != 0) on_failure({});
        return;
    }
}

void DatagramPair::receive(const ibv_wc& report, std::byte* buffer) {
    if (report.status != IBV_WC_SUCCESS) on_failure({});
    if (!running_) return unposted_.push_back(buffer);
    Datagram datagram{};
    std::memcpy(&datagram, buffer + routing_header_bytes, sizeof datagram);
    device_.post_receive(buffer, pair());
    if (report.byte_len == routing_header_bytes + sizeof datagram && datagram.magic == magic)
        on_datagram_(datagram);
}

// Peers know it by its number, so it is reset and not replaced.
void DatagramPair::on_failure(std::string_view /*reason*/) {
    if (!std::exchange(running_, false)) return;
    waiting_.clear();
    move_to(IBV_QPS_ERR);
    restart_timer_.run_within(restart_delay);
}

void DatagramPair::restart() {
    write_off();
    if (!move_to(IBV_QPS_RESET) || !start()) restart_timer_.run_within(restart_delay);
}

}  // namespace hawser::transport::verbs
