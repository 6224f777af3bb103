#include "coll/schedule.hpp"

#include <cstdlib>

namespace hawser::coll {

using datatype::Buffer;
using datatype::displaced;

namespace {

// An idle schedule keeps room for this many, and not for the largest that it has ever had.
constexpr std::size_t most_idle_steps = 4096;

// Above its rank, a message's source has its sender's Procedure, and then any cause of failure.
constexpr int label_bits = 5;
constexpr int procedure_shift = p2p::rank_bits;
constexpr int cause_shift = procedure_shift + label_bits;
static_assert(first_fault_cause + static_cast<int>(Fault::revoked) < 1 << label_bits);

bool continues(const Buffer& first, const Buffer& second) {
    return first.plain() && second.plain() && std::cmp_equal(first.distance_to(second), first.bytes);
}

}  // namespace

Schedule::Schedule(Resources& resources)
    : scratch_(resources.scratch_pool()),
      resources_(resources),
      messenger_(resources.messenger()),
      device_steps_(messenger_.services().progress,
                    FunctionRef<void()>::to<&Schedule::on_device_step_end>(*this)) {}

void Schedule::hold(const Buffer& data) {
    if (data.plain()) return;
    uses_device_ |= data.on_device();
    if (data.layout() && (types_.empty() || types_.back().get() != data.layout()))
        types_.emplace_back(data.layout());
}

void Schedule::add_send(const Address& address, const Buffer& data) {
    if (data.bytes == 0) return;
    if (round_sends_++ == sends_.size()) [[unlikely]] {
        sends_.push_back(std::make_unique<p2p::SendRequest>());
        sends_.back()->on_done = FunctionRef<void(p2p::Request&)>::to<&Schedule::on_message_done>(*this);
    }
    hold(data);
    steps_.emplace_back(Step::Send{address, data});
}

void Schedule::add_receive(const Pattern& pattern, const Buffer& data) {
    if (data.bytes == 0) return;
    if (round_receives_++ == receives_.size()) [[unlikely]] {
        receives_.push_back(std::make_unique<Incoming>());
        receives_.back()->request.on_done =
            FunctionRef<void(p2p::Request&)>::to<&Schedule::on_message_done>(*this);
    }
    hold(data);
    steps_.emplace_back(Step::Receive{pattern, data});
}

void Schedule::add_copy(const Buffer& from, const Buffer& to) {
    if (from.bytes == to.bytes) {
        if (from.bytes == 0 || from.overlays(to)) return;
        // Neighbouring blocks become one copy, unless its two ends would overlap.
        if (!steps_.empty() && steps_.back().kind == Step::Kind::copy) {
            Step::Copy& last = steps_.back().copy;
            if (last.from.bytes == last.to.bytes && continues(last.from, from) && continues(last.to, to) &&
                static_cast<std::size_t>(std::abs(from.distance_to(to))) >= last.to.bytes + to.bytes) {
                last.from.bytes = last.to.bytes += to.bytes;
                return;
            }
        }
    }
    hold(from);
    hold(to);
    steps_.emplace_back(Step::Copy{from, to});
}

void Schedule::add_reduce(const std::byte* left, const std::byte* right, std::byte* out, std::int64_t count) {
    if (count != 0 && reduction_.type().size() != 0)
        steps_.emplace_back(Step::Reduce{left, right, out, count});
}

void Schedule::add_wait() {
    if (round_sends_ + round_receives_ == 0) return;
    round_sends_ = round_receives_ = 0;
    steps_.emplace_back();
}

void Schedule::add_stage(Medium& medium, const StageCall& call, int tag, FunctionRef<void()> write_fallback) {
    if (stage_count_ == stages_.size()) [[unlikely]] {
        stages_.push_back(std::make_unique<Stage>());
        stages_.back()->on_end = FunctionRef<void(Stage&)>::to<&Schedule::on_stage_end>(*this);
        stages_.back()->describe_schedule = FunctionRef<void(p2p::Awaited&)>::to<&Schedule::describe>(*this);
    }
    Stage& stage = *stages_[stage_count_++];
    stage.medium = &medium;
    stage.call = call;
    stage.header = {call.bytes(), kind_of(procedure_).value_or(call.kind),
                    static_cast<std::uint8_t>(call.root)};
    stage.tag = tag;
    hold(call.sent.first);
    hold(call.received.first);
    add_wait();
    steps_.emplace_back(stage);
    if (!medium.established()) {
        write_fallback();
        round_sends_ = round_receives_ = 0;
        steps_.emplace_back();  // This wait also keeps a later copy from joining the fallback's last.
    }
    stage.last_fallback_step = steps_.size() - 1;
}

void Schedule::start() {
    request_.begin();
    next_ = round_sends_ = round_receives_ = 0;
    ++call_number_;
    whole_or_fatal([&] {
        for (std::size_t index = 0; index < stage_count_; ++index) {
            stages_[index]->number = call_number_;
            stages_[index]->medium->enqueue(*stages_[index]);
        }
        advance();
    });
}

// The program's operation may block, which must hold up no thread but the one that called for it.
void Schedule::await() {
    const auto needs = [&](p2p::Awaited& awaited) { describe(awaited); };
    if (!reduction_.runs_user_code()) return messenger_.wait_until([&] { return request_.done(); }, needs);
    while (!request_.done()) {
        driven_ = true;
        messenger_.wait_until([&] { return waiting_ ? in_flight_ == 0 : !device_steps_.running(); }, needs);
        driven_ = waiting_ = false;
        whole_or_fatal([&] { advance(); });
    }
}

std::size_t Schedule::bytes_moved() const {
    std::size_t bytes = 0;
    for (const Step& step : steps_) {
        if (step.kind == Step::Kind::send) bytes += step.send.data.bytes;
        if (step.kind == Step::Kind::receive) bytes += step.receive.data.bytes;
        if (step.kind == Step::Kind::stage) bytes += step.stage->medium->bytes_moved(step.stage->call);
    }
    return bytes;
}

void Schedule::describe(p2p::Awaited& awaited) const {
    if (!waiting_) return;
    awaited.add_stage(next_);
    if (const Stage* stage = current_stage()) stage->medium->describe(awaited);
    for (std::size_t index = 0; index < round_receives_; ++index) awaited.add(receives_[index]->request);
    for (std::size_t index = 0; index < round_sends_; ++index) awaited.add(*sends_[index]);
}

void Schedule::advance() {
    for (const std::size_t end = steps_.size(); next_ < end; ++next_) {
        const Step& step = steps_[next_];
        switch (step.kind) {
            case Step::Kind::send: perform(step.send); break;
            case Step::Kind::receive: perform(step.receive); break;
            case Step::Kind::copy:
                if (!perform(step.copy)) return;
                break;
            case Step::Kind::reduce:
                if (!perform(step.reduce)) return;
                break;
            case Step::Kind::stage:
                if (!pass(*step.stage)) return;
                break;
            case Step::Kind::wait:
                if (!round_over()) return;
        }
    }
    if (!round_over()) return;
    const bool one_stage_did_all = stage_count_ != 0 && steps_.front().kind == Step::Kind::stage &&
                                   stages_.front()->state == Stage::State::done &&
                                   stages_.front()->last_fallback_step + 1 == steps_.size();
    if (!one_stage_did_all) messenger_.services().counters.add(Counter::collectives_scheduled);
    request_.finish();
}

// False while the stage runs. Its end brings the schedule back here, as a message's does.
bool Schedule::pass(Stage& stage) {
    if (stage.state == Stage::State::queued) {
        stage.header.cause =
            data_is_bad() || request_.outcome.fault == Fault::revoked ? cause_of(request_.outcome) : 0;
        ++in_flight_;
        stage.medium->start(stage);
    }
    if (!round_over()) return false;
    if (stage.state == Stage::State::declined) return true;
    note(stage.outcome, 0);
    while (next_ < stage.last_fallback_step)
        if (const Step& skipped = steps_[++next_]; skipped.kind == Step::Kind::stage)
            skipped.stage->medium->withdraw(*skipped.stage);
    return true;
}

// Whether the round's messages are all done. If not, the last to finish brings the schedule back here.
bool Schedule::round_over() {
    waiting_ = in_flight_ != 0;
    if (waiting_) return false;
    for (std::size_t index = 0; index < round_receives_; ++index) note_received(*receives_[index]);
    for (std::size_t index = 0; index < round_sends_; ++index) note(sends_[index]->outcome, 0);
    round_sends_ = round_receives_ = 0;
    return true;
}

void Schedule::note_arrival() {
    if (--in_flight_ == 0 && waiting_ && !driven_) messenger_.services().progress.defer(*this);
}

bool Schedule::run() {
    waiting_ = false;
    if (released_)
        resources_.give_back(*this);
    else
        advance();
    return true;
}

void Schedule::note_received(const Incoming& incoming) {
    const p2p::Outcome& outcome = incoming.request.outcome;
    if (outcome.source >> procedure_shift != static_cast<int>(procedure_) || outcome.fault != Fault::none ||
        outcome.bytes != incoming.expected) [[unlikely]]
        note_unusual(incoming);
}

void Schedule::note_unusual(const Incoming& incoming) {
    p2p::Outcome outcome = incoming.request.outcome;
    // Either no message came, or it came in the lane that has no labels.
    if (outcome.source < 1 << p2p::rank_bits) return note(outcome, incoming.expected);
    const auto senders = static_cast<Procedure>(
        std::min(outcome.source >> procedure_shift & ((1 << label_bits) - 1), first_fault_cause - 1));
    const auto cause = static_cast<std::uint8_t>(outcome.source >> cause_shift);
    outcome.source &= (1 << p2p::rank_bits) - 1;
    if (!alike(senders, procedure_))
        outcome = {.source = outcome.source,
                   .fault = Fault::mismatch,
                   .other_procedure = static_cast<std::uint8_t>(senders)};
    else if (cause != 0)
        outcome = relayed_failure(cause, outcome.source, incoming.expected);
    note(outcome, incoming.expected);
}

// A mismatch has what was expected in `bytes`, and what came in `offered`.
void Schedule::note(const p2p::Outcome& outcome, std::size_t expected) {
    const bool fell_short = outcome.bytes < expected && faults_spread_;
    if ((outcome.fault == Fault::none && !fell_short) || request_.outcome.fault != Fault::none) [[likely]]
        return;
    request_.outcome = outcome;
    request_.outcome.tag = any_tag;
    if (outcome.fault != Fault::none) return;
    // In the lane without labels, an empty message has no cause. Where ranks may die, a death is assumed.
    const bool lost =
        outcome.bytes == 0 && outcome.source != any_source && messenger_.services().settings.fault_tolerance;
    request_.outcome.fault = lost ? Fault::peer_failed : Fault::mismatch;
    request_.outcome.bytes = expected;
}

void Schedule::perform(const Step::Send& step) {
    const Buffer data = data_is_bad() ? Buffer{} : step.data;
    Address address = step.address;
    if (address.lane != Lane::creation) {
        address.source |= static_cast<int>(procedure_) << procedure_shift;
        if (data_is_bad()) address.source |= cause_of(request_.outcome) << cause_shift;
    }
    if (messenger_.try_send(address, data)) return;
    ++in_flight_;
    messenger_.send(*sends_[round_sends_++], address, data);
}

void Schedule::perform(const Step::Receive& step) {
    // Only making the channel finds out that nothing reaches a peer, whose message would never come.
    messenger_.router().channel(step.pattern.peer);
    Incoming& incoming = *receives_[round_receives_++];
    incoming.expected = step.data.bytes;
    ++in_flight_;
    messenger_.receive(incoming.request, step.pattern, step.data);
}

// False if a device is doing it, here and for a reduction. Its end brings the schedule back to the next step.
bool Schedule::perform(const Step::Copy& step) {
    const std::size_t bytes = std::min(step.from.bytes, step.to.bytes);
    if (step.from.bytes != step.to.bytes)
        note({.bytes = bytes,
              .offered = step.from.bytes,
              .fault = bytes < step.from.bytes ? Fault::truncated : Fault::none},
             step.to.bytes);
    if (step.from.on_device() || step.to.on_device()) [[unlikely]] {
        device_steps_.copy(step.from, step.to, bytes);
        return false;
    }
    datatype::copy(step.from, step.to, bytes);
    return true;
}

void Schedule::on_device_step_end() {
    ++next_;
    if (!driven_) messenger_.services().progress.defer(*this);
}

bool Schedule::perform(const Step::Reduce& step) {
    if (data_is_bad()) return true;
    if (device_steps_.holds_vectors()) [[unlikely]] {
        const std::size_t bytes = step.count * reduction_.type().size();
        messenger_.services().counters.add(Counter::gpu_bytes_reduced, bytes);
        device_steps_.reduce(step.left, step.right, step.out, bytes / reduction_.element_bytes());
        return false;
    }
    reduce_on_host(step);
    return true;
}

void Schedule::reduce_on_host(const Step::Reduce& step) {
    const datatype::Datatype& type = reduction_.type();
    if (const datatype::Kernel kernel = reduction_.kernel()) {
        const std::int64_t start = type.true_lower_bound();
        return kernel(displaced(step.left, start), displaced(step.right, start), displaced(step.out, start),
                      step.count * type.size() / reduction_.element_bytes());
    }
    // Anything else can leave its result only in its right operand.
    const Buffer right = type.buffer(step.right, step.count);
    const Buffer out = type.buffer(step.out, step.count);
    if (step.out == step.left) {
        reduction_.apply(step.left, const_cast<std::byte*>(step.right), step.count);
        datatype::copy(right, out, out.bytes);
    } else {
        if (step.out != step.right) datatype::copy(right, out, out.bytes);
        reduction_.apply(step.left, step.out, step.count);
    }
}

void Schedule::release() {
    driven_ = false;
    // Only MPI_Finalize releases one that is unfinished. Its stages must not outlive their media.
    if (uses_device_ && !waiting_ && !request_.done()) [[unlikely]] {
        device_steps_.abandon();
        Task::unlink();
        waiting_ = in_flight_ != 0;
    }
    if (const Stage* stage = current_stage(); stage && stage->linked()) {
        in_flight_ = 0;
        waiting_ = false;
    }
    for (std::size_t index = 0; index < stage_count_; ++index)
        if (stages_[index]->linked()) stages_[index]->medium->withdraw(*stages_[index]);
    media_.reset();
    if (waiting_)
        released_ = true;
    else
        resources_.give_back(*this);
}

void Schedule::clear() {
    steps_.clear();
    if (steps_.capacity() > most_idle_steps) steps_ = std::vector<Step>();
    stage_count_ = call_number_ = 0;
    scratch_.clear();
    types_.clear();
    reduction_ = {};
    request_ = {};
    round_sends_ = round_receives_ = 0;
    faults_spread_ = true;
    procedure_ = Procedure::internal;
    released_ = false;
    if (std::exchange(uses_device_, false)) device_steps_.clear();
}

}  // namespace hawser::coll
