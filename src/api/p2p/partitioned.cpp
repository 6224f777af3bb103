// Partitioned communication. Each of the sender's partitions is a message of its own, sent when it is
// ready. The two sides are paired once, by a greeting that gives the partitions' number, size and tags,
// so the sender never waits to hear from the receiver.
#include <algorithm>
#include <map>
#include <memory>
#include <vector>

#include "api/core/arguments.hpp"
#include "api/core/lasting.hpp"
#include "api/core/operation.hpp"
#include "api/info/info_object.hpp"
#include "api/p2p/arguments.hpp"
#include "api/procedures.hpp"

namespace hawser::api {
namespace {

// No rank is as high as these, so in the creation lane their sources match nothing else.
enum class Traffic : int { greetings = 1 << 30, partitions = 1 << 29 };

template <typename Envelope>
Envelope apart(Envelope envelope, Traffic traffic, int tag) {
    envelope.lane = Lane::creation;
    envelope.source += static_cast<int>(traffic);
    envelope.tag = tag;
    return envelope;
}

// A wait need not tell the stall probe of all that it needs.
constexpr std::size_t most_described = 16;

// The tags of one send's partitions. They are handed out in a circle, so that a freed run is not used
// again while its last messages may be unreceived.
class TagRun {
public:
    explicit TagRun(int length) {
        auto& [taken, next] = lasting<Circle>();
        for (int laps = 0; laps < 2;) {
            const auto after = taken.upper_bound(next);
            if (after != taken.end() && after->second <= next + length) {
                next = after->first;
            } else if (next + length >= INT_MAX) {
                next = 0;
                ++laps;
            } else {
                first_ = std::exchange(next, next + length + 1);
                end_ = next;
                taken.emplace(end_, first_);
                return;
            }
        }
        Call::fail(MPI_ERR_NO_MEM, "this process's live partitioned sends have too many partitions");
    }
    TagRun(const TagRun&) = delete;
    TagRun& operator=(const TagRun&) = delete;
    ~TagRun() { lasting<Circle>().taken.erase(end_); }

    int first() const { return static_cast<int>(first_); }

private:
    struct Circle {
        std::map<Count, Count> taken;  // From a run's end to its first tag.
        Count next = 0;
    };

    Count first_ = 0;
    Count end_ = 0;
};

struct Terms {
    std::uint64_t partition_bytes = 0;
    std::int32_t partitions = 0;
    std::int32_t first_tag = 0;
};

// It outlives a request that is freed early, so that later requests still pair off in order. It is on
// no communicator, since nothing is to wait for it.
template <typename Request>
class Greeting final : public Operation {
public:
    explicit Greeting(Comm& on) : Operation(request, nullptr, Persistence::once), context_holder_(&on) {}

    void start() override {}
    datatype::Buffer buffer() const { return datatype::Buffer::raw(&terms, sizeof terms); }

    Terms terms;

private:
    Ref<Comm> context_holder_;

public:
    Request request;
};

// What the two sides share: the program's buffer, and a request that ends with the last of its parts.
class Partitioned : public Operation {
public:
    Partitioned(Comm& on, const void* start, int partitions, Count count, DatatypeHandle type)
        : Operation(whole_, &on, Persistence::persistent), partitions_(partitions), start_(start) {
        Call::non_negative(partitions, "partitions", MPI_ERR_ARG);
        Count elements = 0;
        if (__builtin_mul_overflow(Call::non_negative(count, "count"), partitions, &elements))
            Call::fail(MPI_ERR_COUNT, "{} partitions of {} elements are too many", partitions, count);
        buffer_ = message_buffer(start, elements, type);
        if (buffer_.bytes != 0) type_ = &committed_type(type, "datatype");
    }

    void check_partition(int partition, const char* argument) const {
        if (partition < 0 || partition >= partitions_)
            Call::fail(MPI_ERR_ARG, "{} is {}; the request has {} partitions", argument, partition,
                       partitions_);
    }

protected:
    std::size_t partition_bytes() const { return partitions_ == 0 ? 0 : buffer_.bytes / partitions_; }

    // Whether a stretch of the packed bytes is a buffer in its own right.
    bool can_slice(std::size_t offset, std::size_t bytes) const {
        return !buffer_.layout || (offset % type_->size() == 0 && bytes % type_->size() == 0);
    }
    datatype::Buffer slice(std::size_t offset, std::size_t bytes) const {
        if (bytes == 0) return {};
        if (!buffer_.layout) return datatype::Buffer::raw(buffer_.base + offset, bytes);
        const Count size = type_->size();
        return type_->buffer(datatype::displaced(start_, static_cast<Count>(offset) / size * type_->extent()),
                             static_cast<Count>(bytes) / size);
    }

    void begin(std::size_t parts) {
        whole_.begin();
        unfinished_ = parts;
        if (parts == 0) whole_.finish();
    }
    void end_part(const p2p::Outcome& part) {
        if (part.fault != Fault::none && whole_.outcome.fault == Fault::none) {
            whole_.outcome.fault = part.fault;
            whole_.outcome.failed_peer = part.failed_peer;
        }
        if (--unfinished_ == 0) whole_.finish();
    }

    p2p::Request whole_;
    const int partitions_;
    datatype::Buffer buffer_;
    std::size_t unfinished_ = 0;

private:
    const void* start_;
    datatype::TypeRef type_;
};

class PartitionedSend final : public Partitioned {
public:
    PartitionedSend(Comm& on, const void* start, int partitions, Count count, DatatypeHandle type,
                    const Address& address)
        : Partitioned(on, start, partitions, count, type),
          address_(address),
          tags_(partitions),
          sends_(std::make_unique<p2p::SendRequest[]>(partitions)),
          ready_(partitions) {}

    void greet() {
        if (address_.peer == PeerId::none) return;
        const auto greeting = make_ref<Greeting<p2p::SendRequest>>(*comm);
        greeting->terms = {partition_bytes(), partitions_, tags_.first()};
        comm->messenger().send(greeting->request, apart(address_, Traffic::greetings, address_.tag),
                               greeting->buffer());
        detach(greeting);
    }

    void start() override {
        ready_.assign(partitions_, false);
        begin(partitions_);
    }

    void describe(p2p::Awaited& awaited) const override {
        for (int index = 0; index < partitions_ && awaited.needs().size() < most_described; ++index)
            awaited.add(sends_[index]);
    }

    // Sends all of the partitions that `nth` names or, if one is refused, none.
    void dispatch(Count length, FunctionRef<int(Count)> nth) {
        if (!active) Call::fail(MPI_ERR_REQUEST, "request is not active; start it first");
        for (Count index = 0; index < length; ++index) {
            if (!ready_[nth(index)]) {
                ready_[nth(index)] = true;
                continue;
            }
            for (Count marked = 0; marked < index; ++marked) ready_[nth(marked)] = false;
            Call::fail(MPI_ERR_REQUEST, "partition {} has been marked ready already", nth(index));
        }
        Progress& progress = comm->messenger().services().progress;
        for (Count index = 0; index < length; ++index) send(nth(index));
        // Earlier partitions may have been granted by now, and the program may make no other call.
        progress.catch_up();
    }

private:
    void send(int partition) {
        p2p::SendRequest& request = sends_[partition];
        request.on_done = decltype(request.on_done)::to<&PartitionedSend::on_sent>(*this);
        start_send(*comm, request, apart(address_, Traffic::partitions, tags_.first() + partition),
                   slice(partition * partition_bytes(), partition_bytes()));
    }

    void on_sent(p2p::Request& request) { end_part(request.outcome); }

    Address address_;
    TagRun tags_;
    std::unique_ptr<p2p::SendRequest[]> sends_;
    std::vector<bool> ready_;
};

class PartitionedReceive final : public Partitioned, private Task {
public:
    PartitionedReceive(Comm& on, void* start, int partitions, Count count, DatatypeHandle type,
                       const Pattern& pattern)
        : Partitioned(on, start, partitions, count, type),
          pattern_(pattern),
          greeting_(make_ref<Greeting<p2p::ReceiveRequest>>(on)) {}
    ~PartitionedReceive() override { greeting_->request.on_done = {}; }

    void await_greeting() {
        if (pattern_.source == MPI_PROC_NULL) return;
        p2p::ReceiveRequest& request = greeting_->request;
        request.on_done = decltype(request.on_done)::to<&PartitionedReceive::on_greeted>(*this);
        comm->messenger().receive(request, apart(pattern_, Traffic::greetings, pattern_.tag),
                                  greeting_->buffer());
        detach(greeting_);
    }

    void start() override {
        if (pattern_.source == MPI_PROC_NULL) return finish_at_once(whole_, from_no_process);
        begin(1);  // Posting the pieces is a part too.
        posted_ = false;
        if (greeting_->done()) post();
    }

    void describe(p2p::Awaited& awaited) const override {
        awaited.add(greeting_->request);
        for (int index = 0; index < piece_count_ && awaited.needs().size() < most_described; ++index)
            awaited.add(pieces_[index].request);
    }

    bool arrived(int partition) const {
        if (done()) return true;
        if (!posted_) return false;
        // With nothing in them, partitions correspond by their places.
        const std::size_t theirs = greeting_->terms.partition_bytes;
        const std::size_t width = theirs == 0 ? piece_count_ : partition_bytes();
        const std::size_t piece_width = theirs == 0 ? partitions_ : theirs;
        const std::size_t end =
            std::min<std::size_t>(((partition + 1) * width + piece_width - 1) / piece_width, piece_count_);
        for (std::size_t index = partition * width / piece_width; index < end; ++index)
            if (!pieces_[index].request.done()) return false;
        return true;
    }

private:
    // One of the sender's partitions. One that cuts an element of a type with gaps goes through a copy.
    struct Piece {
        void on_received(p2p::Request&) {
            if (staging) owner->buffer_.write(offset, staging.get(), request.outcome.bytes);
            owner->whole_.outcome.bytes += request.outcome.bytes;
            owner->end_part(request.outcome);
        }

        PartitionedReceive* owner = nullptr;
        std::size_t offset = 0;
        datatype::Buffer target;
        std::unique_ptr<std::byte[]> staging;
        p2p::ReceiveRequest request;
    };

    void on_greeted(p2p::Request&) {
        if (!done()) comm->messenger().services().progress.defer(*this);
    }

    bool run() override {
        post();
        return true;
    }

    Fault lay_out_pieces(const Terms& terms) try {
        std::size_t offered = 0;
        if (terms.partitions < 0 || terms.first_tag < 0 || terms.partitions > INT_MAX - terms.first_tag ||
            __builtin_mul_overflow(terms.partition_bytes, terms.partitions, &offered))
            return Fault::invalid;
        auto pieces = std::make_unique<Piece[]>(terms.partitions);
        for (int index = 0; index < terms.partitions; ++index) {
            Piece& piece = pieces[index];
            piece.owner = this;
            piece.offset = std::min<std::size_t>(index * terms.partition_bytes, buffer_.bytes);
            const std::size_t bytes =
                std::min<std::size_t>(terms.partition_bytes, buffer_.bytes - piece.offset);
            if (bytes != 0 && !can_slice(piece.offset, bytes))
                piece.staging = std::make_unique_for_overwrite<std::byte[]>(bytes);
            piece.target = piece.staging ? datatype::Buffer::raw(piece.staging.get(), bytes)
                                         : slice(piece.offset, bytes);
            piece.request.on_done = decltype(piece.request.on_done)::to<&Piece::on_received>(piece);
        }
        pieces_ = std::move(pieces);
        piece_count_ = terms.partitions;
        return Fault::none;
    } catch (const std::bad_alloc&) {
        return Fault::no_memory;
    }

    void post() {
        const Terms& terms = greeting_->terms;
        p2p::Outcome greeted = greeting_->outcome();
        if (greeted.fault == Fault::none && !pieces_) greeted.fault = lay_out_pieces(terms);
        whole_.outcome.source = pattern_.source;
        whole_.outcome.tag = pattern_.tag;
        whole_.outcome.offered = terms.partition_bytes * piece_count_;
        unfinished_ += piece_count_;
        for (int index = 0; index < piece_count_; ++index)
            comm->messenger().receive(pieces_[index].request,
                                      apart(pattern_, Traffic::partitions, terms.first_tag + index),
                                      pieces_[index].target);
        posted_ = true;
        end_part(greeted);
    }

    Pattern pattern_;
    Ref<Greeting<p2p::ReceiveRequest>> greeting_;
    std::unique_ptr<Piece[]> pieces_;
    int piece_count_ = 0;
    bool posted_ = false;
};

template <typename Side>
void act_on_side(Call& call, RequestHandle request, const char* maker, FunctionRef<void(Side&)> action) {
    act_on(call, request, [&](Operation& operation) {
        auto* side = dynamic_cast<Side*>(&operation);
        if (!side) Call::fail(MPI_ERR_REQUEST, "request does not come from {}", maker);
        action(*side);
    });
}

int mark_ready(const char* procedure, RequestHandle request, FunctionRef<void(PartitionedSend&)> action) {
    return enter(procedure,
                 [&](Call& call) { act_on_side<PartitionedSend>(call, request, "MPI_Psend_init", action); });
}

}  // namespace

int psend_init(const void* buf, int partitions, Count count, DatatypeHandle datatype, int dest, int tag,
               CommHandle comm, InfoHandle info, RequestHandle* request) noexcept {
    return enter("MPI_Psend_init", [&](Call& call) {
        Comm& communicator = call.comm(comm);
        info_argument(info);
        const auto send = make_ref<PartitionedSend>(communicator, buf, partitions, count, datatype,
                                                    destination(communicator, dest, tag));
        launch(send, request);
        send->greet();
    });
}

int precv_init(void* buf, int partitions, Count count, DatatypeHandle datatype, int dest, int tag,
               CommHandle comm, InfoHandle info, RequestHandle* request) noexcept {
    return enter("MPI_Precv_init", [&](Call& call) {
        Comm& communicator = call.comm(comm);
        info_argument(info);
        if (dest == MPI_ANY_SOURCE) Call::fail(MPI_ERR_RANK, "source is MPI_ANY_SOURCE; it must name a rank");
        if (tag == MPI_ANY_TAG) Call::fail(MPI_ERR_TAG, "tag is MPI_ANY_TAG; it must be 0 to {}", INT_MAX);
        const auto receive = make_ref<PartitionedReceive>(communicator, buf, partitions, count, datatype,
                                                          origin(communicator, dest, tag));
        launch(receive, request);
        receive->await_greeting();
    });
}

int pready(int partition, RequestHandle request) noexcept {
    return mark_ready("MPI_Pready", request, [&](PartitionedSend& send) {
        send.check_partition(partition, "partition");
        send.dispatch(1, [&](Count) { return partition; });
    });
}

int pready_range(int partition_low, int partition_high, RequestHandle request) noexcept {
    return mark_ready("MPI_Pready_range", request, [&](PartitionedSend& send) {
        send.check_partition(partition_low, "partition_low");
        send.check_partition(partition_high, "partition_high");
        if (partition_low > partition_high)
            Call::fail(MPI_ERR_ARG, "partition_low is {}, above partition_high, {}", partition_low,
                       partition_high);
        send.dispatch(partition_high - partition_low + 1,
                      [&](Count index) { return partition_low + static_cast<int>(index); });
    });
}

int pready_list(int length, const int array_of_partitions[], RequestHandle request) noexcept {
    return mark_ready("MPI_Pready_list", request, [&](PartitionedSend& send) {
        for (const int partition :
             array_argument(array_of_partitions, "array_of_partitions", length, "length"))
            send.check_partition(partition, "an element of array_of_partitions");
        send.dispatch(length, [&](Count index) { return array_of_partitions[index]; });
    });
}

int parrived(RequestHandle request, int partition, int* flag) noexcept {
    return enter("MPI_Parrived", [&](Call& call) {
        if (request == MPI_REQUEST_NULL) {
            Call::out(flag, "flag") = 1;
            return;
        }
        act_on_side<PartitionedReceive>(call, request, "MPI_Precv_init", [&](PartitionedReceive& receive) {
            int& result = Call::out(flag, "flag");
            receive.check_partition(partition, "partition");
            if (!receive.arrived(partition)) receive.comm->messenger().services().progress.step();
            result = receive.arrived(partition);
        });
    });
}

}  // namespace hawser::api
