// What the queue pairs of one port share: registered buffers, a receive queue and a completion queue.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/mapping.hpp"
#include "transport/registry.hpp"
#include "transport/spare_buffers.hpp"
#include "transport/verbs/port.hpp"

namespace hawser::transport::verbs {

class QueuePair;

// How a port's own registered memory is divided.
struct Layout {
    // What there is beyond the usual size goes to receiving, so that every peer of a large job can send at
    // once.
    static constexpr std::size_t usual_bytes = 2 << 20;
    static constexpr std::size_t most_bytes = 8 << 20;
    static constexpr std::size_t bytes_per_peer = 32 << 10;
    static constexpr std::size_t least_bytes = 16 << 10;
    static constexpr std::size_t datagram_bytes = 256;
    static constexpr std::size_t smallest_segment = 1 << 10;

    explicit Layout(std::size_t total);

    std::size_t bytes;
    std::size_t segment_bytes;
    std::size_t datagrams;
    std::size_t rings;
    std::size_t segments;  // For sending.
    std::size_t receives;
};

class Device final : public MemoryDomain {
public:
    // Takes at most `share` of the budget, and less if that is refused. It fails if it can have too
    // little, or if the device lacks what is needed.
    static Result<std::unique_ptr<Device>> open(Services& services, const Functions& functions,
                                                Registry& registry, Port port, std::size_t share);
    Device(Services& shared, const Functions& library, Registry& memory, Port opened);
    virtual ~Device();

    ibv_pd* domain() const { return domain_.get(); }
    std::unique_ptr<MemoryKeys> register_pages(const Extent& pages, Writers writers) override;
    const Layout& layout() const { return layout_; }
    std::uint32_t local_key() const { return static_cast<std::uint32_t>(arena_pin_.local_key()); }
    std::uint32_t remote_key() const { return static_cast<std::uint32_t>(arena_pin_.remote_key()); }
    std::byte* datagram_buffer(std::size_t index) const;

    // Null if the device refuses one. `depth` and `inline_bytes` are what it got.
    Owned<ibv_qp> make_queue_pair(ibv_qp_type type, std::size_t& depth, std::size_t& inline_bytes);
    void add(std::uint32_t number, QueuePair& pair) { pairs_[number] = &pair; }
    void remove(std::uint32_t number) { pairs_.erase(number); }

    // Offers a buffer to the shared receive queue, or to a datagram queue pair's own.
    void post_receive(std::byte* buffer, ibv_qp* datagram_pair = nullptr);

    // Moves completions to the backlog, where each keeps its queue pair. It raises no event.
    void drain();
    // Hands out the backlog. True if there was any.
    bool poll();

    // Waits until a queue pair in the error state has completed every buffer that it took from the shared
    // receive queue. A driver discards the completions of one that is destroyed, and the buffers with them.
    void await_last_receive(const QueuePair& pair);

    // What the device's asynchronous events have said of the port, from the mildest to the gravest.
    enum class PortNews : std::uint8_t { none, changed, fell };
    // Reads the events that have come. False if the device has gone.
    bool read_events();
    bool has_port_news() const { return port_news_ != PortNews::none; }
    PortNews take_port_news() { return std::exchange(port_news_, PortNews::none); }

    // The descriptor becomes readable with the next completion.
    void arm() { ibv_req_notify_cq(completions_.get(), 0); }
    int descriptor() const { return channel_->fd; }
    void clear_descriptor();

    Services& services;
    const Functions& functions;
    Registry& registry;
    Port port;
    SpareBuffers spares;

    // An overrun completion queue is lost, and after an error even unsignalled requests complete. So
    // every request takes a slot before it is posted.
    std::size_t send_slots = 0;
    std::size_t free_send_slots = 0;
    std::vector<std::byte*> send_buffers;
    std::vector<std::byte*> rings;

private:
    struct Completion {
        ibv_wc report;
        QueuePair* pair;
    };

    Result<> make_queues(std::size_t share);
    bool map_arena(std::size_t share);
    void dispatch(const Completion& completion);

    Layout layout_{Layout::least_bytes};
    std::size_t deepest_queue_ = 0;
    Owned<ibv_pd> domain_{nullptr, nullptr};
    Mapping arena_;
    Pin arena_pin_;
    Owned<ibv_comp_channel> channel_{nullptr, nullptr};
    Owned<ibv_cq> completions_{nullptr, nullptr};
    Owned<ibv_srq> receives_{nullptr, nullptr};
    std::unordered_map<std::uint32_t, QueuePair*> pairs_;
    std::deque<Completion> backlog_;
    PortNews port_news_ = PortNews::none;
    int missed_last_receives_ = 0;      // How many waits in a row have timed out.
    std::vector<std::byte*> unposted_;  // Receive buffers that the driver would not take.
};

}  // namespace hawser::transport::verbs
