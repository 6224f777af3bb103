// How a connection is made, watched and ended.
#include "transport/verbs/connection.hpp"

#include "base/text.hpp"
#include "transport/verbs/module.hpp"
#include "transport/verbs/ring.hpp"

namespace hawser::transport::verbs {
namespace {

using namespace std::chrono_literals;

// Seven tries of 4.096 µs * 2^16 give up after about 2 s. A count of 7 means no limit to Soft-RoCE.
constexpr std::uint8_t retry_timeout_code = 16;
constexpr std::uint8_t retry_count = 6;
// A receiver that is not ready is slow or stopped, not dead. It is tried every 0.64 ms without limit.
constexpr std::uint8_t not_ready_delay_code = 12;
constexpr std::uint8_t not_ready_forever = 7;
constexpr Duration longest_wait_for_proof = 30s;
constexpr Duration longest_linger = 2s;

// Unforeseeable, so that nothing meant for an earlier queue pair of the same number is accepted.
std::uint32_t first_packet_number(const job::Token& nonce) {
    return nonce[8] | nonce[9] << 8 | nonce[10] << 16;
}

}  // namespace

Connection::Connection(Device& device, Module& module, const PeerInfo& known)
    : QueuePair(device, IBV_QPT_RC),
      RailBase({}, device.spares),
      module_(module),
      known_(known),
      stage_began_(device.services.clock.now()) {}

bool Connection::connect(const PeerInfo& known) {
    known_ = known;
    identity_ = known.call.identity(known.handshake);
    segment_bytes_ = std::min<std::size_t>(device_.layout().segment_bytes, known.far_port.segment_bytes);
    if (segment_bytes_ < Layout::smallest_segment) return false;

    ibv_qp_attr wanted{};
    wanted.port_num = device_.port.number();
    wanted.pkey_index = device_.port.partition_index();
    wanted.qp_access_flags = IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE;
    wanted.ah_attr = device_.port.path_to(known.far_port);
    wanted.path_mtu = static_cast<ibv_mtu>(std::min(device_.port.card().mtu, known.far_port.mtu));
    wanted.dest_qp_num = known.far_pair;
    wanted.rq_psn = wanted.sq_psn = first_packet_number(known.handshake.dialler().nonce);
    wanted.max_dest_rd_atomic = wanted.max_rd_atomic =
        std::min(device_.port.card().reads, known.far_port.reads);
    wanted.min_rnr_timer = not_ready_delay_code;
    wanted.rnr_retry = not_ready_forever;
    wanted.timeout = retry_timeout_code;
    wanted.retry_cnt = retry_count;
    const auto step = [&](ibv_qp_state state, int mask) {
        wanted.qp_state = state;
        return modify(wanted, mask);
    };
    if (!step(IBV_QPS_INIT, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS) ||
        !step(IBV_QPS_RTR, IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN |
                               IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER) ||
        !step(IBV_QPS_RTS,
              IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC | IBV_QP_RNR_RETRY | IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT))
        return false;
    if (known.handshake.dialled_here()) {
        stage_ = Stage::open;
        send_control({Segment::Kind::proof});
    }
    module_.on_working();
    return true;
}

void Connection::close(Parting parting) {
    if (stage_ >= Stage::lingering) return;
    listener_ = nullptr;
    if (parting == Parting::abrupt || !open() || outgoing_ || accesses_under_way_ != 0 || read_)
        return abandon();
    stage_ = Stage::lingering;
    stage_began_ = device_.services.clock.now();
    if (!last_is_signalled()) send_control({Segment::Kind::ping});
    if (!has_work_in_flight() && controls_.empty()) abandon();
}

void Connection::abandon() {
    if (std::exchange(stage_, Stage::closed) == Stage::closed) return;
    destroy();
    outgoing_.reset();
    read_.reset();
    give_up_ring();
    Link<Waiting>::unlink();
    module_.on_closed(*this);
}

void Connection::on_done(Purpose purpose) {
    stalled_ = false;
    if (purpose == Purpose::read) {
        on_read();
    } else if (purpose == Purpose::access) {
        --accesses_under_way_;
        listener_->on_accessed();
    }
    if (lingering() && !has_work_in_flight() && controls_.empty()) abandon();
}

// What the device has taken from the peer is delivered first: the peer counts on that.
void Connection::on_failure(std::string_view reason) {
    while (poll_ring()) continue;
    if (listener_) std::exchange(listener_, nullptr)->on_error(lower_case(reason));
    abandon();
}

void Connection::hear_goodbye() {
    known_.far_pair = 0;  // So that no goodbye is sent in return.
    on_failure("the peer closed the connection");
}

void Connection::resume() {
    pump();
    if (refusal_ != 0) return on_failure(std::strerror(refusal_));
    if (listener_ && idle() && std::exchange(owes_idle_, false)) listener_->on_idle();
}

bool Connection::check(Duration now) {
    if (pending() || lingering()) {
        if (dialling()) return false;  // The module's listener says when to give up.
        if (now - stage_began_ >= (pending() ? longest_wait_for_proof : longest_linger)) abandon();
        return true;
    }
    // The peer's word that it has served a read request may have gone down with its end of the connection.
    const bool awaits_peer = outgoing_ && outgoing_->readable;
    if (awaits_peer && std::exchange(stalled_, true) && controls_.empty())
        send_control({Segment::Kind::ping});
    return awaits_peer || Link<Waiting>::linked() || (has_work_in_flight() && last_is_signalled());
}

void Connection::grant_ring() {
    ring_.memory = device_.rings.back();
    device_.rings.pop_back();
    std::memset(ring_.memory, 0, Ring::bytes);
    send_control({Segment::Kind::ring_granted});
}

void Connection::recall_ring() {
    if (open() && !std::exchange(ring_.recalled, true)) send_control({Segment::Kind::ring_recalled});
}

void Connection::give_up_ring() {
    if (ring_.memory) device_.rings.push_back(std::exchange(ring_.memory, nullptr));
    ring_.recalled = false;
    ring_.activity = 0;
    Link<RingHolder>::unlink();
}

}  // namespace hawser::transport::verbs
