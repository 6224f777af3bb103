// Movers put and get ranges of memory, beside a peer's ordered frames and in no order with them.
// Messages, windows and collectives share them. route/channel.hpp has the table that says when one is used.
#pragma once

#include <cstdint>

#include "base/function_ref.hpp"
#include "datatype/buffer.hpp"
#include "group/peer.hpp"

namespace hawser::transport {

using FrameType = std::uint8_t;

// Where the kernel or a device can put the bytes of `target` from `offset` on. Null if they must be unpacked.
inline std::byte* place_in(const datatype::Buffer& target, std::size_t offset) {
    return target.plain() ? host_address(target) + offset : nullptr;
}

// Lets a peer's mover reach some memory. Only movers look inside. All zeroes is no key.
struct Key {
    static Key of(const datatype::Buffer& memory) {
        return {reinterpret_cast<std::uint64_t>(place_in(memory, 0)), 0};
    }
    explicit operator bool() const { return address != 0; }

    std::uint64_t address;
    std::uint64_t detail;
};

// What peers call registered memory, for RDMA. All zeroes is none.
struct RemoteMemory {
    explicit operator bool() const { return family != 0; }

    std::uint64_t address;
    std::uint64_t key;
    std::uint32_t family;  // Each family of networks has a number of its own,
    std::uint32_t module;  // and the memory is registered with this one of its owner's modules.
};

class Registration;  // See network.hpp.

// Reports the end of a posted move. It holds an id and no pointer, so it may outlive whoever waited.
struct Completion {
    using Handler = FunctionRef<void(PeerId, std::uint64_t id)>;
    void operator()(PeerId peer) const { handler(peer, id); }

    Handler handler;
    std::uint64_t id = 0;
};

// The bytes from `begin` to `end` of a buffer here, and the peer's memory for them, where the buffer's first
// byte lies at `offset`. That memory has two names: its key, and the `name` in frames of `type`, whose header
// is that name and then an offset. Each byte of a put arrives once, in one way or the other.
//
// A move with `remote` memory asks for RDMA, and is refused where there can be none. The peer then gets no
// frames. If an RDMA write fails, all of the put follows as frames, though the write may have arrived too,
// whole or in part. If an RDMA read fails, `on_refusal` is called in place of the completion's handler.
struct Move {
    datatype::Buffer buffer;
    std::size_t begin = 0;
    std::size_t end = buffer.bytes;
    std::uint64_t offset = 0;
    Key key{};
    FrameType type = 0;
    std::uint32_t notification = 0;
    std::uint64_t name = 0;
    Completion completion{};
    const RemoteMemory* remote = nullptr;  // Read only during the call. The buffer then has no gaps.
    // If this covers the buffer of an RDMA write, the peer gets the `notification` after the bytes.
    const Registration* source = nullptr;
    Completion::Handler on_refusal{};
};

enum class Moving : std::uint8_t {
    done,     // The bytes are there, and the peer has not been told.
    posted,   // The buffer is in use until the completion, which a later poll calls, or the peer's failure.
              // The peer's handler sees all of a put as frames, whose payloads may be in place already.
    refused,  // Perhaps after moving a part. The caller falls back to frames, for the whole range.
};

// A receiver's choice of how a message is to come: it gets the message, or the sender puts it with this key.
struct Plan {
    bool gets = false;
    Key key{};
};

enum class MoverKind : std::uint8_t {
    copying,   // The processor copies, within one host.
    striping,  // Pieces cross a network, shared among its rails.
};

// For one peer. It is never busy, and lives as long as the endpoint that it belongs to.
class Mover {
public:
    virtual MoverKind kind() const = 0;

    [[nodiscard]] virtual Moving put(const Move& move) = 0;
    [[nodiscard]] virtual Moving get(const Move&) { return Moving::refused; }

    // A message's sender gives the first, and its receiver chooses with that. In an `exchange`, the receiver
    // is about to send about as much itself.
    virtual Key offer(const datatype::Buffer& /*source*/) { return {}; }
    virtual Plan plan(const datatype::Buffer& /*target*/, const Key& /*offered*/, bool /*exchange*/) {
        return {};
    }

    // Fills the payload of the frame that the endpoint has just reserved.
    virtual void stage(std::byte* to, const datatype::Buffer& from, std::size_t offset, std::size_t bytes) {
        from.read(offset, to, bytes);
    }

protected:
    ~Mover() = default;
};

// Stores the payload of one of a move's frames in `target`, unless it is there already.
inline void deposit(const datatype::Buffer& target, std::size_t offset, const std::byte* payload,
                    std::size_t bytes) {
    static const std::size_t cache_filling = cache_filling_bytes();
    if (payload == place_in(target, offset)) return;
    if (!target.plain() || target.bytes < cache_filling) return target.receive(offset, payload, bytes);
    copy_uncached(host_address(target) + offset, payload, bytes);
}

// Fills `to`, where one of the two is a peer's memory that this process maps.
inline void copy_for_peer(const datatype::Buffer& from, const datatype::Buffer& to) {
    const bool by_lines = to.bytes >= datatype::Buffer::shortest_by_lines && from.plain();
    by_lines ? deposit(to, 0, host_address(from), to.bytes) : datatype::copy(from, to, to.bytes);
}

}  // namespace hawser::transport
