#include "transport/verbs/device.hpp"

#include <fcntl.h>
#include <poll.h>

#include <bit>

#include "transport/verbs/queue_pair.hpp"
#include "transport/verbs/ring.hpp"

namespace hawser::transport::verbs {
namespace {

// A receive's id is its buffer's address with this bit set. A send's is its number in its queue.
constexpr std::uint64_t receive_mark = std::uint64_t{1} << 63;
constexpr std::size_t largest_segment = 8 << 10;
constexpr std::size_t datagram_depth = 32;
constexpr std::size_t send_slots_per_buffer = 8;
constexpr int halvings_of_longest_flush = 7;
constexpr std::chrono::milliseconds longest_flush{1 << halvings_of_longest_flush};

void set_nonblocking(int descriptor) { fcntl(descriptor, F_SETFL, fcntl(descriptor, F_GETFL) | O_NONBLOCK); }

struct VerbsKeys final : MemoryKeys {
    Owned<ibv_mr> registration{nullptr, nullptr};
};

}  // namespace

Layout::Layout(std::size_t total) : bytes(total) {
    const std::size_t usual = std::min(total, usual_bytes);
    segment_bytes = std::clamp(std::bit_floor(usual / 16), smallest_segment, largest_segment);
    datagrams = std::clamp<std::size_t>(usual / 16 / datagram_bytes, 8, 256) * (total / usual);
    rings = usual / 8 / Ring::bytes;
    const std::size_t all = (total - datagrams * datagram_bytes - rings * Ring::bytes) / segment_bytes;
    segments = std::min(all, usual / segment_bytes) / 2;
    receives = all - segments;
}

Device::Device(Services& shared, const Functions& library, Registry& memory, Port opened)
    : services(shared), functions(library), registry(memory), port(std::move(opened)) {}

// A protection domain cannot go while anything is registered in it.
Device::~Device() { registry.evict_all(); }

Result<std::unique_ptr<Device>> Device::open(Services& services, const Functions& functions,
                                             Registry& registry, Port port, std::size_t share) {
    auto device = std::make_unique<Device>(services, functions, registry, std::move(port));
    if (const Result<> made = device->make_queues(share); !made) return made.error();
    return device;
}

// Peers poll rings and windows, so there the bytes of a write must land in order. Elsewhere only a completion
// tells of them, and relaxed ordering is far faster on AMD's processors.
std::unique_ptr<MemoryKeys> Device::register_pages(const Extent& pages, Writers writers) {
    const unsigned access =
        IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_READ |
        (writers == Writers::peers_too ? IBV_ACCESS_REMOTE_WRITE : IBV_ACCESS_RELAXED_ORDERING);
    auto keys = std::make_unique<VerbsKeys>();
    ibv_mr* const made = functions.reg_mr_iova2(domain(), reinterpret_cast<void*>(pages.begin), pages.bytes(),
                                                pages.begin, access);
    if (!made) return nullptr;
    keys->registration = {made, functions.dereg_mr};
    keys->local = made->lkey;
    keys->remote = made->rkey;
    return keys;
}

bool Device::map_arena(std::size_t share) {
    for (std::size_t bytes = std::min(share, Layout::most_bytes); bytes >= Layout::least_bytes; bytes /= 2) {
        bytes -= bytes % Layout::least_bytes;
        Result<Mapping> mapping = Mapping::for_device(bytes);
        if (mapping) arena_pin_ = registry.pin_own(*this, {mapping->start(), bytes});
        if (!arena_pin_) continue;
        arena_ = std::move(*mapping);
        layout_ = Layout(bytes);
        return true;
    }
    registry.report_shortage();
    return false;
}

Result<> Device::make_queues(std::size_t share) {
    const auto refused = [&](const char* what) { return system_error(port.name() + " refused " + what); };
    ibv_context* context = port.context();
    ibv_device_attr limits{};
    if (functions.query_device(context, &limits) != 0) return refused("to give its limits");
    if (limits.max_srq == 0) return Error{Fault::system, port.name() + " has no shared receive queue"};
    deepest_queue_ = limits.max_qp_wr;
    domain_ = {functions.alloc_pd(context), functions.dealloc_pd};
    if (!domain_) return refused("a protection domain");
    if (!map_arena(share)) return Error{Fault::system, registry.budget().shortage()};

    channel_ = {functions.create_comp_channel(context), functions.destroy_comp_channel};
    if (!channel_) return refused("a completion channel");
    set_nonblocking(channel_->fd);
    set_nonblocking(context->async_fd);
    free_send_slots = send_slots = send_slots_per_buffer * layout_.segments;
    const auto entries = static_cast<int>(send_slots + layout_.receives + layout_.datagrams);
    completions_ = {functions.create_cq(context, entries, nullptr, channel_.get(), 0), functions.destroy_cq};
    ibv_srq_init_attr wanted{};
    wanted.attr.max_wr = static_cast<std::uint32_t>(layout_.receives);
    wanted.attr.max_sge = 1;
    if (completions_) receives_ = {functions.create_srq(domain(), &wanted), functions.destroy_srq};
    if (!receives_) {
        if (errno != ENOMEM) return refused(completions_ ? "a shared receive queue" : "a completion queue");
        registry.report_shortage();  // Queues are locked memory too.
        return Error{Fault::system, registry.budget().shortage()};
    }

    std::byte* next = datagram_buffer(layout_.datagrams);
    const auto take = [&](std::size_t bytes) { return std::exchange(next, next + bytes); };
    while (rings.size() < layout_.rings) rings.push_back(take(Ring::bytes));
    while (send_buffers.size() < layout_.segments) send_buffers.push_back(take(layout_.segment_bytes));
    for (std::size_t posted = 0; posted < layout_.receives; ++posted)
        post_receive(take(layout_.segment_bytes));
    return {};
}

std::byte* Device::datagram_buffer(std::size_t index) const {
    return arena_.start() + index * Layout::datagram_bytes;
}

Owned<ibv_qp> Device::make_queue_pair(ibv_qp_type type, std::size_t& depth, std::size_t& inline_bytes) {
    const bool datagrams = type == IBV_QPT_UD;
    depth = datagrams ? datagram_depth
                      : std::clamp<std::size_t>(services.settings.verbs_send_queue, 1, deepest_queue_);
    do {
        // No query says how much a device can send inline.
        for (const std::size_t bytes : {QueuePair::most_inline_bytes, std::size_t{64}, std::size_t{0}}) {
            ibv_qp_init_attr wanted{};
            wanted.qp_type = type;
            wanted.send_cq = wanted.recv_cq = completions_.get();
            wanted.srq = datagrams ? nullptr : receives_.get();
            wanted.cap = {.max_send_wr = static_cast<std::uint32_t>(depth),
                          .max_recv_wr = static_cast<std::uint32_t>(datagrams ? layout_.datagrams : 0),
                          .max_send_sge = 1,
                          .max_recv_sge = datagrams,
                          .max_inline_data = static_cast<std::uint32_t>(bytes)};
            ibv_qp* made = functions.create_qp(domain(), &wanted);
            inline_bytes =
                std::min<std::size_t>(bytes, wanted.cap.max_inline_data);  // Some drivers grant less.
            if (made) return {made, functions.destroy_qp};
        }
    } while (registry.evict_all());
    return {nullptr, nullptr};
}

void Device::post_receive(std::byte* buffer, ibv_qp* datagram_pair) {
    const auto address = reinterpret_cast<std::uintptr_t>(buffer);
    const std::size_t bytes = datagram_pair ? Layout::datagram_bytes : layout_.segment_bytes;
    ibv_sge room{.addr = address, .length = static_cast<std::uint32_t>(bytes), .lkey = local_key()};
    ibv_recv_wr request{.wr_id = address | receive_mark, .next = nullptr, .sg_list = &room, .num_sge = 1};
    ibv_recv_wr* refused = nullptr;
    if (datagram_pair)
        ibv_post_recv(datagram_pair, &request, &refused);
    else if (ibv_post_srq_recv(receives_.get(), &request, &refused) != 0)
        unposted_.push_back(buffer);
}

void Device::drain() {
    constexpr int batch = 16;
    std::array<ibv_wc, batch> reports;
    for (int count = batch; count == batch;) {
        count = ibv_poll_cq(completions_.get(), batch, reports.data());
        for (int index = 0; index < count; ++index) {
            const auto pair = pairs_.find(reports[index].qp_num);
            backlog_.push_back({reports[index], pair == pairs_.end() ? nullptr : pair->second});
        }
    }
}

bool Device::poll() {
    if (!unposted_.empty()) [[unlikely]]
        for (std::byte* buffer : std::exchange(unposted_, {})) post_receive(buffer);
    drain();
    const bool happened = !backlog_.empty();
    while (!backlog_.empty()) {
        const Completion next = backlog_.front();
        backlog_.pop_front();
        dispatch(next);
    }
    return happened;
}

void Device::dispatch(const Completion& completion) {
    const auto& [report, pair] = completion;
    if ((report.wr_id & receive_mark) == 0) {
        if (pair) pair->complete(report);
        return;
    }
    auto* buffer = reinterpret_cast<std::byte*>(report.wr_id & ~receive_mark);
    if (pair) pair->receive(report, buffer);
    if (buffer >= datagram_buffer(layout_.datagrams)) post_receive(buffer);
}

// Adapters answer within microseconds. Soft-RoCE before Linux 6.5 never sends the event, so each wait that
// times out halves the next.
void Device::await_last_receive(const QueuePair& pair) {
    using Time = std::chrono::steady_clock;
    const Time::time_point deadline = Time::now() + longest_flush / (1 << missed_last_receives_);
    while (read_events() && !pair.had_last_receive()) {
        const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Time::now());
        if (left.count() <= 0) {
            missed_last_receives_ = std::min(missed_last_receives_ + 1, halvings_of_longest_flush);
            return;
        }
        pollfd events{port.context()->async_fd, POLLIN, 0};
        ::poll(&events, 1, static_cast<int>(left.count()));
    }
}

// Whatever else befalls one queue pair shows in its completions too.
bool Device::read_events() {
    ibv_async_event event{};
    for (; functions.get_async_event(port.context(), &event) == 0; functions.ack_async_event(&event)) {
        if (event.event_type == IBV_EVENT_QP_LAST_WQE_REACHED) {
            missed_last_receives_ = 0;
            const auto pair = pairs_.find(event.element.qp->qp_num);
            if (pair != pairs_.end()) pair->second->on_last_receive();
            continue;
        }
        const bool fell = event.event_type == IBV_EVENT_DEVICE_FATAL ||
                          (event.event_type == IBV_EVENT_PORT_ERR && event.element.port_num == port.number());
        port_news_ = std::max(port_news_, fell ? PortNews::fell : PortNews::changed);
    }
    return errno == EAGAIN;
}

void Device::clear_descriptor() {
    ibv_cq* queue = nullptr;
    void* unused = nullptr;
    while (functions.get_cq_event(channel_.get(), &queue, &unused) == 0) functions.ack_cq_events(queue, 1);
}

}  // namespace hawser::transport::verbs
