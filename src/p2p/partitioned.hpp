// Partitioned communication. Each of the sender's partitions is a message of its own, sent when it is
// ready. The two sides are paired once, by a set-up message that gives the partitions' number, size and
// tags, so the sender never waits to hear from the receiver.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "datatype/datatype.hpp"
#include "p2p/detached.hpp"
#include "p2p/messenger.hpp"

namespace hawser::p2p {

// One of these is added to a message's source. No rank is as high, so in the creation lane such a source
// matches nothing else.
enum class PartitionedTraffic : int { setup = 1 << 30, partitions = 1 << 29 };

inline bool is_partitioned(const Address& address) {
    return address.lane == Lane::creation &&
           address.source >= static_cast<int>(PartitionedTraffic::partitions);
}

// The program's buffer, in equal partitions.
struct PartitionedBuffer {
    std::size_t partition_bytes() const { return partitions == 0 ? 0 : whole.bytes / partitions; }

    // Whether a stretch of the packed bytes is a buffer in its own right.
    bool can_slice(std::size_t offset, std::size_t bytes) const {
        return !whole.layout() || (offset % type->size() == 0 && bytes % type->size() == 0);
    }
    datatype::Buffer slice(std::size_t offset, std::size_t bytes) const {
        if (bytes == 0) return {};
        if (!whole.layout()) return whole.slice(offset, bytes);
        const std::int64_t size = type->size();
        return type->buffer(
            datatype::displaced(start, static_cast<std::int64_t>(offset) / size * type->extent()),
            static_cast<std::int64_t>(bytes) / size, whole.memory());
    }

    const void* start;
    datatype::TypeRef type;  // Null if there are no bytes.
    datatype::Buffer whole;
    int partitions;
};

// What the two sides share: a request that ends with the last of its parts.
class PartitionedRequest : public Request {
public:
    const PartitionedBuffer& buffer() const { return buffer_; }

protected:
    // The set-up message outlives a request that is freed early, so that later requests still pair off in
    // order.
    template <typename Transfer>
    struct Setup final : Counted {
        explicit Setup(Ref<Counted> owner) : context_owner(std::move(owner)) {}
        datatype::Buffer buffer() const { return datatype::Buffer(&layout, sizeof layout); }
        void on_done(Request&) const {
            if (tell_owner) tell_owner();
        }

        struct Layout {
            std::uint64_t partition_bytes = 0;
            std::int32_t partitions = 0;
            std::int32_t first_tag = 0;
        } layout;
        Ref<Counted> context_owner;
        FunctionRef<void()> tell_owner;  // Empty once the partitioned request is gone.
        Transfer request;
    };

    // A wait need not tell the stall probe of all that it needs.
    static constexpr std::size_t most_described = 16;

    PartitionedRequest(Messenger& messenger, PartitionedBuffer buffer)
        : messenger_(messenger), buffer_(std::move(buffer)) {}

    template <typename Envelope>
    static Envelope envelope_for(PartitionedTraffic traffic, Envelope envelope, int tag) {
        envelope.lane = Lane::creation;
        envelope.source += static_cast<int>(traffic);
        envelope.tag = tag;
        return envelope;
    }

    void begin_parts(std::size_t parts) {
        begin();
        unfinished_ = parts;
        if (parts == 0) finish();
    }
    void end_part(const Outcome& part) {
        if (part.fault != Fault::none && outcome.fault == Fault::none) {
            outcome.fault = part.fault;
            outcome.failed_peer = part.failed_peer;
        }
        if (--unfinished_ == 0) finish();
    }

    Messenger& messenger_;
    const PartitionedBuffer buffer_;
    std::size_t unfinished_ = 0;
};

// Gives each of a process's partitioned sends a range of tags, one for each partition. It goes round all
// the tags in a circle, so that a freed range is not used again while its last messages may be unreceived.
class PartitionTags {
public:
    // Returns the range's first tag, or nothing if no free range is long enough.
    std::optional<int> take(int length);
    void give_back(int first, int length) { taken_.erase(std::int64_t{first} + length + 1); }

private:
    std::map<std::int64_t, std::int64_t> taken_;  // From a range's end to its first tag.
    std::int64_t next_ = 0;
};

// With no peer in its address, each partition counts as sent once it is ready.
class PartitionedSend final : public PartitionedRequest {
public:
    PartitionedSend(Messenger& messenger, PartitionedBuffer buffer, const Address& address,
                    PartitionTags& tags);
    ~PartitionedSend();

    // It comes once, before any start, and is false if the tags have run out. `context_owner` keeps the
    // address's context open.
    [[nodiscard]] bool pair(DetachedRequests& detached, Ref<Counted> context_owner);
    void start();
    void describe(Awaited& awaited) const;

    // Sends the `length` partitions that `nth` names. If one was ready already, it returns that one and sends
    // none.
    std::optional<int> mark_ready(std::int64_t length, FunctionRef<int(std::int64_t)> nth);

private:
    void send(int partition);
    void on_sent(Request& request);

    Address address_;
    PartitionTags& tags_;
    std::optional<int> first_tag_;
    std::unique_ptr<SendRequest[]> sends_;
    std::vector<bool> ready_;
    int in_flight_ = 0;
};

class PartitionedReceive final : public PartitionedRequest, private Task {
public:
    // `context_owner` keeps the pattern's context open.
    PartitionedReceive(Messenger& messenger, PartitionedBuffer buffer, const Pattern& pattern,
                       Ref<Counted> context_owner);
    ~PartitionedReceive() override;

    // It comes once, before any start.
    void pair(DetachedRequests& detached);
    void start();
    void describe(Awaited& awaited) const;
    bool arrived(int partition) const;

private:
    // One of the sender's partitions. One that cuts an element of a type with gaps goes through a copy.
    struct Piece {
        void on_received(Request&);

        PartitionedReceive* owner = nullptr;
        std::size_t offset = 0;
        datatype::Buffer target;
        std::unique_ptr<std::byte[]> staging;
        ReceiveRequest request;
    };

    void on_setup();
    bool run() override;
    Fault lay_out_pieces();
    void post();

    Pattern pattern_;
    Ref<Setup<ReceiveRequest>> setup_;
    std::unique_ptr<Piece[]> pieces_;
    int piece_count_ = 0;
    bool posted_ = false;
};

}  // namespace hawser::p2p
