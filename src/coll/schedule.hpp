// The steps of one member in one collective operation, and the executor that runs them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "coll/device_steps.hpp"
#include "coll/medium.hpp"
#include "coll/resources.hpp"

namespace hawser::coll {

// Steps start in order. Messages then proceed together until the next wait, or the end; a copy or
// reduction is over before the following step starts. So is a stage (see medium.hpp), after which the
// steps of its fallback are skipped, unless it was declined.
//
// A fault does not stop the steps, so nobody is left waiting. But no step has an empty message, and
// after a fault every message is sent empty, which tells its receiver that the data is bad. A stage
// says so in its header.
//
// Each message is labelled with its sender's procedure, and with the cause if its data is bad.
class Schedule final : private Task {
public:
    struct Step {
        enum class Kind : std::uint8_t { send, receive, copy, reduce, stage, wait };
        struct Send {
            Address address;
            datatype::Buffer data;
        };
        struct Receive {
            Pattern pattern;
            datatype::Buffer data;
        };
        struct Copy {
            datatype::Buffer from;
            datatype::Buffer to;
        };
        struct Reduce {
            const std::byte* left;
            const std::byte* right;
            std::byte* out;
            std::int64_t count;
        };

        Step() : kind(Kind::wait) {}
        explicit Step(const Send& step) : kind(Kind::send), send(step) {}
        explicit Step(const Receive& step) : kind(Kind::receive), receive(step) {}
        explicit Step(const Copy& step) : kind(Kind::copy), copy(step) {}
        explicit Step(const Reduce& step) : kind(Kind::reduce), reduce(step) {}
        explicit Step(Stage& step) : kind(Kind::stage), stage(&step) {}

        Kind kind;
        union {
            Send send;
            Receive receive;
            Copy copy;
            Reduce reduce;
            Stage* stage;
        };
    };

    explicit Schedule(Resources& resources);

    void add_send(const Address& address, const datatype::Buffer& data);
    void add_receive(const Pattern& pattern, const datatype::Buffer& data);
    void add_copy(const datatype::Buffer& from, const datatype::Buffer& to);
    // `out` may be either operand. If it is `left`, then `right` may be overwritten too.
    void add_reduce(const std::byte* left, const std::byte* right, std::byte* out, std::int64_t count);
    void add_wait();
    void add_stage(Medium& medium, const StageCall& call, int tag, FunctionRef<void()> write_fallback);

    // For one that only moves blocks straight to their owners: a fault then spoils no other block,
    // and a block may be shorter than its room.
    void keep_faults_local() { faults_spread_ = false; }
    void set_procedure(Procedure procedure) { procedure_ = procedure; }
    // Its stages take their call's number from this. A persistent one counts its starts, in media of its own.
    void follow_call(std::uint64_t number) { call_number_ = number; }
    Media& own(std::unique_ptr<Media> media) { return *(media_ = std::move(media)); }
    Procedure procedure() const { return procedure_; }
    void set_reduction(datatype::Reduction reduction) { reduction_ = std::move(reduction); }
    const datatype::Reduction& reduction() const { return reduction_; }
    // Before any step is written.
    void reduce_on(const DeviceReduction& device) {
        device_steps_.reduce_on(device);
        uses_device_ = true;
    }
    // Where the reduction's operands are, and room there for a vector of so many elements.
    datatype::MemoryKind vector_memory() const {
        return device_steps_.holds_vectors() ? datatype::MemoryKind::device : datatype::MemoryKind::host;
    }
    std::byte* take_vector(std::int64_t count) {
        return device_steps_.holds_vectors() ? device_steps_.take_scratch(count * reduction_.type().size())
                                             : scratch_.take_elements(reduction_.type(), count);
    }
    Scratch& scratch() { return scratch_; }
    const Choice& choice() const { return resources_.choice(); }

    p2p::Request& request() { return request_; }
    void start();
    void await();
    const std::vector<Step>& steps() const { return steps_; }
    // What it sends and receives in all.
    std::size_t bytes_moved() const;
    bool uses_device() const { return uses_device_; }
    void describe(p2p::Awaited& awaited) const;

    // Returns it to its pool: at once, or when the messages that it has in flight are done.
    void release();
    void clear();

private:
    struct Incoming {
        p2p::ReceiveRequest request;
        std::size_t expected;
    };

    bool run() override;
    // Letting go of a datatype can call its attributes' delete functions.
    bool runs_user_code() const override { return released_ || reduction_.runs_user_code(); }
    void advance();
    bool round_over();
    void perform(const Step::Send& step);
    void perform(const Step::Receive& step);
    bool perform(const Step::Copy& step);
    void on_device_step_end();
    bool perform(const Step::Reduce& step);
    void reduce_on_host(const Step::Reduce& step);
    bool pass(Stage& stage);
    const Stage* current_stage() const {
        return waiting_ && next_ < steps_.size() && steps_[next_].kind == Step::Kind::stage
                   ? steps_[next_].stage
                   : nullptr;
    }
    void on_message_done(p2p::Request& /*request*/) { note_arrival(); }
    void on_stage_end(Stage& /*stage*/) { note_arrival(); }
    void note_arrival();
    void note_received(const Incoming& incoming);
    [[gnu::cold]] void note_unusual(const Incoming& incoming);
    void note(const p2p::Outcome& outcome, std::size_t expected);
    bool data_is_bad() const { return request_.outcome.fault != Fault::none && faults_spread_; }
    void hold(const datatype::Buffer& data);

    Scratch scratch_;
    Resources& resources_;
    p2p::Messenger& messenger_;
    p2p::Request request_;

    std::vector<Step> steps_;
    std::vector<datatype::TypeRef> types_;  // The program may free its own while this runs.
    datatype::Reduction reduction_;
    bool faults_spread_ = true;
    Procedure procedure_ = Procedure::internal;

    // The first `stage_count_` are in use, in their steps' order.
    std::vector<std::unique_ptr<Stage>> stages_;
    std::size_t stage_count_ = 0;
    std::uint64_t call_number_ = 0;
    std::unique_ptr<Media> media_;

    // Enough for the largest round, the steps between two waits, so that running allocates nothing.
    std::vector<std::unique_ptr<p2p::SendRequest>> sends_;
    std::vector<std::unique_ptr<Incoming>> receives_;
    // Of the round that is being written, and later of the one that is being run.
    std::size_t round_sends_ = 0;
    std::size_t round_receives_ = 0;

    std::size_t next_ = 0;
    std::size_t in_flight_ = 0;
    bool waiting_ = false;
    bool released_ = false;
    bool uses_device_ = false;
    bool driven_ = false;  // By the thread that awaits it, and not from the progress loop.

    DeviceSteps device_steps_;
};

}  // namespace hawser::coll
