// How the adapters carry out their requests: one at a time for each queue pair, in order.
#include <cerrno>
#include <cstring>

#include "../check.hpp"
#include "hardware.hpp"

namespace hawser::simulator::rdma {
namespace {

using namespace std::chrono_literals;

constexpr Duration not_ready_delay = 640us;
constexpr Duration patience = 2s;

std::byte* at(std::uint64_t address) { return reinterpret_cast<std::byte*>(address); }
bool works(const Adapter& adapter) { return adapter.up && !adapter.silent; }
Completions& completions_of(const Pair& pair) { return *static_cast<Completions*>(pair.send_cq); }

}  // namespace

int Hardware::post(Pair& pair, const ibv_send_wr& request) {
    check(pair.places_taken - pair.places_freed < pair.limits.max_send_wr,
          "a send queue of {} was overfilled", pair.limits.max_send_wr);
    check(pair.state == IBV_QPS_RTS || pair.state == IBV_QPS_ERR,
          "a queue pair was used before it was ready");
    if (random.one_in(posting_odds)) return ENOMEM;
    Pair::Work& added = pair.queue.emplace_back(
        Pair::Work{request,
                   *request.sg_list,
                   {},
                   ++pair.places_taken,
                   pair.qp_type == IBV_QPT_UD ? request.wr.ud.ah->handle : pair.far_lid});
    if (request.send_flags & IBV_SEND_INLINE) {
        check(added.data.length <= pair.limits.max_inline_data, "{} bytes were sent inline",
              added.data.length);
        added.inline_data.assign(at(added.data.addr), at(added.data.addr) + added.data.length);
    }
    if (pair.state == IBV_QPS_ERR)
        fail(pair, IBV_WC_WR_FLUSH_ERR);
    else if (!pair.working)
        work_after(pair, random.spread(1us, 4us));
    return 0;
}

void Hardware::work_after(Pair& pair, Duration delay) {
    pair.working = true;
    timeline.after(delay, [this, number = pair.qp_num] {
        if (const auto found = pairs.find(number); found != pairs.end()) work(found->second);
    });
}

void Hardware::work(Pair& pair) {
    pair.working = false;
    if (pair.queue.empty()) return;
    const bool datagram = pair.qp_type == IBV_QPT_UD;
    const auto found = pairs.find(datagram ? pair.queue.front().request.wr.ud.remote_qpn : pair.far_number);
    Pair* far = found == pairs.end() || found->second.state != IBV_QPS_RTS ? nullptr : &found->second;
    const bool heard = far && works(pair.adapter()) && works(far->adapter()) &&
                       pair.queue.front().far_lid == far->adapter().lid;
    if (datagram) {
        if (heard) carry_out(pair, *far);
    } else if (!heard) {
        // Perhaps only the acknowledgement is lost.
        if (far && random.one_in(2)) carry_out(pair, *far);
        pair.working = true;
        return timeline.after(patience, [this, number = pair.qp_num] {
            if (const auto still = pairs.find(number); still != pairs.end())
                fail(still->second, IBV_WC_RETRY_EXC_ERR);
        });
    } else if (!carry_out(pair, *far)) {
        if (pair.state != IBV_QPS_ERR) work_after(pair, not_ready_delay);
        return;
    }
    finish_first(pair, IBV_WC_SUCCESS);
    if (!pair.queue.empty()) work_after(pair, 100ns + Duration(pair.queue.front().data.length / 10));
}

bool Hardware::allows(const ibv_pd* domain, std::uint32_t key, std::uint64_t address, std::size_t bytes,
                      int access) const {
    const auto found = registrations.find(key);
    if (found == registrations.end()) return false;
    const Registration& memory = found->second;
    const auto start = reinterpret_cast<std::uint64_t>(memory.addr);
    return memory.pd == domain && (memory.access & access) == access && address >= start &&
           address + bytes <= start + memory.length;
}

// False if the receiver is not ready, or has refused it.
bool Hardware::carry_out(Pair& pair, Pair& far) {
    const auto& [request, data, inline_data, place, far_lid] = pair.queue.front();
    const bool sending = request.opcode == IBV_WR_SEND;
    const bool reading = request.opcode == IBV_WR_RDMA_READ;
    const bool consuming = sending || request.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
    if (consuming && far.receives().empty()) {
        ++receivers_not_ready;
        return false;
    }
    const bool is_inline = (request.send_flags & IBV_SEND_INLINE) != 0;
    check(
        is_inline || allows(pair.pd, data.lkey, data.addr, data.length, reading ? IBV_ACCESS_LOCAL_WRITE : 0),
        "a request used memory that is not registered");
    const std::byte* source = is_inline ? inline_data.data() : at(data.addr);
    const std::uint32_t skipped = pair.qp_type == IBV_QPT_UD ? sizeof(ibv_grh) : 0;

    if (sending) {
        const ibv_sge& room = far.receives().front().room;
        check(skipped + data.length <= room.length, "{} bytes were sent to a buffer of {}", data.length,
              room.length);
        std::memcpy(at(room.addr) + skipped, source, data.length);
    } else if (!allows(far.pd, request.wr.rdma.rkey, request.wr.rdma.remote_addr, data.length,
                       reading ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE)) {
        fail(pair, IBV_WC_REM_ACCESS_ERR);
        return false;
    } else if (reading) {
        std::memcpy(at(data.addr), at(request.wr.rdma.remote_addr), data.length);
    } else {
        std::memcpy(at(request.wr.rdma.remote_addr), source, data.length);
        far.adapter().wake();  // Simulated ranks never recall their rings, since they never arm.
    }
    if (!consuming) return true;
    ibv_wc report{};
    report.wr_id = far.receives().front().id;
    report.opcode = sending ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM;
    report.byte_len = skipped + data.length;
    report.imm_data = request.imm_data;
    report.qp_num = far.qp_num;
    far.receives().pop_front();
    completions_of(far).add({report, 0});
    return true;
}

void Hardware::finish_first(Pair& pair, ibv_wc_status status) {
    const Pair::Work& first = pair.queue.front();
    ibv_wc report{};
    report.wr_id = first.request.wr_id;
    report.status = status;
    report.qp_num = pair.qp_num;
    if (status != IBV_WC_SUCCESS || (first.request.send_flags & IBV_SEND_SIGNALED))
        completions_of(pair).add({report, first.place});
    pair.queue.pop_front();
}

void Hardware::fail(Pair& pair, ibv_wc_status first) {
    if (pair.srq && pair.state == IBV_QPS_RTS) {
        pair.owes_last_receive = true;
        const auto far = pairs.find(pair.far_number);
        const bool arriving = far != pairs.end() && !far->second.queue.empty() &&
                              far->second.queue.front().request.opcode == IBV_WR_SEND;
        if (arriving && !pair.receives().empty()) {
            pair.half_filled = pair.receives().front();
            pair.receives().pop_front();
        }
    }
    pair.state = IBV_QPS_ERR;
    while (!pair.queue.empty()) finish_first(pair, std::exchange(first, IBV_WC_WR_FLUSH_ERR));
}

int Hardware::next_event(const Adapter& adapter, ibv_async_event& event) {
    for (auto& [number, pair] : pairs) {
        if (&pair.adapter() != &adapter || !std::exchange(pair.owes_last_receive, false)) continue;
        if (const auto receive = std::exchange(pair.half_filled, std::nullopt)) {
            ibv_wc report{};
            report.wr_id = receive->id;
            report.status = IBV_WC_WR_FLUSH_ERR;
            report.qp_num = number;
            completions_of(pair).add({report, 0});
            ++receives_flushed;
        }
        event.event_type = IBV_EVENT_QP_LAST_WQE_REACHED;
        event.element.qp = &pair;
        return 0;
    }
    errno = EAGAIN;
    return -1;
}

// As mlx5 does, it discards the completions that have not been polled.
void Hardware::destroy(Pair& pair) {
    const std::uint32_t number = pair.qp_num;
    receives_lost += pair.half_filled ? 1 : 0;
    std::erase_if(completions_of(pair).entries, [&](const Completions::Entry& entry) {
        if (entry.report.qp_num != number) return false;
        receives_lost += entry.frees_up_to == 0 && pair.srq ? 1 : 0;
        return true;
    });
    --pair.adapter().pairs;
    pairs.erase(number);
}

}  // namespace hawser::simulator::rdma
