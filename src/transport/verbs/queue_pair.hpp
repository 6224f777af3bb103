// A queue pair, and the account of its send queue, which it never overfills.
#pragma once

#include <deque>
#include <initializer_list>
#include <string_view>

#include "transport/verbs/device.hpp"

namespace hawser::transport::verbs {

class QueuePair {
public:
    static constexpr std::size_t most_inline_bytes = 224;

    // False if the device refused to make it, or it has been destroyed.
    bool exists() const { return pair_ != nullptr; }
    std::uint32_t number() const { return number_; }
    bool has_work_in_flight() const { return !in_flight_.empty(); }

    // For the device. These may come after destroy(), for what had completed by then.
    void complete(const ibv_wc& report);
    virtual void receive(const ibv_wc& report, std::byte* buffer) = 0;
    // The device says that it has failed, and has completed the last buffer that it took from the shared
    // queue.
    void on_last_receive() { had_last_receive_ = true; }
    bool had_last_receive() const { return had_last_receive_; }

protected:
    using Bytes = std::span<const std::byte>;
    // Which requests the owner wants to hear of.
    enum class Purpose : std::uint8_t { none, read, access };

    QueuePair(Device& device, ibv_qp_type type);
    ~QueuePair() { destroy(); }

    bool has_room() const { return in_flight_.size() < depth_ && device_.free_send_slots != 0; }
    // False means busy, and nothing has been done.
    // Sends or writes a copy of `parts`, which come to a segment at most.
    [[nodiscard]] bool post_copy(ibv_send_wr& request, std::initializer_list<Bytes> parts,
                                 bool signal = false, Purpose purpose = Purpose::none);
    // Reads a segment at most, and copies it to `target` when it has come.
    [[nodiscard]] bool post_copied_read(ibv_send_wr& request, std::span<std::byte> target, Purpose purpose);
    // Reads or writes registered memory, which is lent until the request completes. So is the pin, if any.
    [[nodiscard]] bool post_lent(ibv_send_wr& request, Bytes memory, std::uint64_t key, Purpose purpose,
                                 Pin pin = {});

    virtual void on_done(Purpose /*purpose*/) {}
    virtual void on_failure(std::string_view reason) = 0;

    [[nodiscard]] bool modify(ibv_qp_attr& attributes, int mask);
    bool move_to(ibv_qp_state state);
    // Whether a completion will come for everything that is in flight.
    bool last_is_signalled() const { return unsignalled_ == 0; }
    // Gives back what the requests in flight hold. The queue pair must have stopped.
    void write_off();
    // Afterwards the device touches no memory on its behalf.
    void destroy();

    Device& device_;
    ibv_qp* pair() const { return pair_.get(); }
    // The errno with which the driver refused a request, unless it was merely full.
    int refusal_ = 0;

private:
    struct Request {
        std::byte* buffer;
        Purpose purpose;
        Pin pin{};
        std::span<std::byte> target{};  // For what is read into the buffer.
    };

    // A peer that has stopped receiving must not hold all of the buffers.
    bool may_take_buffer() const {
        return !device_.send_buffers.empty() && buffers_held_ <= device_.layout().segments / 4;
    }
    bool post(ibv_send_wr& request, ibv_sge& data, Request entry, bool signal);
    Purpose retire_first();

    std::size_t depth_ = 0;
    std::size_t inline_bytes_ = 0;
    Owned<ibv_qp> pair_;
    std::uint32_t number_ = 0;
    std::deque<Request> in_flight_;
    std::uint64_t retired_ = 0;  // How many have completed, which is the id of the first in flight.
    std::size_t unsignalled_ = 0;
    std::size_t buffers_held_ = 0;
    bool had_last_receive_ = false;
};

}  // namespace hawser::transport::verbs
