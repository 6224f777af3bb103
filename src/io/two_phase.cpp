#include "io/two_phase.hpp"

#include <algorithm>
#include <new>

#include "datatype/builder.hpp"

namespace hawser::io {
namespace {

using datatype::Buffer;
using datatype::Wide;

// Blocks of this size gain nothing from being joined. Between hosts, a shared file system locks
// whole stripes, which makes smaller ones costly.
constexpr std::int64_t large_block_on_one_host = 32 << 10;
constexpr std::int64_t large_block_between_hosts = 1 << 20;

template <typename T>
Buffer bytes_of(const T* first, std::size_t count = 1) {
    return Buffer(first, count * sizeof(T));
}

// Takes from the start of `pieces` those that `belongs` holds for.
template <typename Predicate>
std::span<const Piece> take_while(std::span<const Piece>& pieces, Predicate belongs) {
    const auto end = std::find_if_not(pieces.begin(), pieces.end(), belongs);
    return {std::exchange(pieces, {end, pieces.end()}).begin(), end};
}

}  // namespace

TwoPhase::TwoPhase(coll::Collectives& collectives, std::span<const int> aggregators, bool one_host,
                   Storage& storage, Access access)
    : Transfer(collectives.resources().messenger(), storage, std::move(access)),
      collectives_(collectives),
      aggregators_(aggregators),
      one_host_(one_host),
      tag_(collectives.next_tag(coll::Form::nonblocking)),
      summaries_(collectives.local().size()),
      comparing_(collectives.allgather(&summary_, summaries_.data(), sizeof summary_)),
      before_rounds_(collectives),
      at_end_(collectives) {}

void TwoPhase::exchange_steps(FunctionRef<void(const coll::Steps&)> write, Action then) {
    coll::Collective messages(collectives_.resources().take());
    messages.schedule().keep_faults_local();
    write(coll::Steps(messages.schedule(), collectives_.local(), Lane::collective, tag_));
    exchange(std::move(messages), std::move(then));
}

void TwoPhase::begin() {
    const Range positions = access_.positions();
    if (positions.size() != 0) summary_.span = access_.layout.span_of(positions);
    summary_.bytes = positions.size();
    summary_.blocks = access_.layout.blocks_in(positions.size());
    summary_.must_be_independent =
        access_.atomic || !storage_.regular() || !access_.layout.ordered(positions);
    exchange(std::move(comparing_), [this] { choose(); });
}

void TwoPhase::choose() {
    if (exchange_failed_) return;
    for (const Summary& each : summaries_)
        if (each.bytes != 0)
            span_ = {std::min(span_.begin, each.span.begin), std::max(span_.end, each.span.end)};
    if (worth_aggregating()) return work_then([this] { cut_into_pieces(); }, [this] { exchange_counts(); });
    // A failed write concerns everyone, and a failed read only its reader.
    work_then([this] { move_own_part(); }, writing() ? Action([this] { conclude(); }) : Action());
}

// From what all members know, so all choose alike.
bool TwoPhase::worth_aggregating() const {
    const Switch wish = writing() ? access_.hints.collective_write : access_.hints.collective_read;
    std::vector<Range> spans;
    Wide bytes = 0;
    Wide blocks = 0;
    for (const Summary& summary : summaries_) {
        if (summary.must_be_independent) return false;
        if (summary.bytes != 0) spans.push_back(summary.span);
        bytes += summary.bytes;
        blocks += summary.blocks;
    }
    if (wish != Switch::automatic) return wish == Switch::enable;
    if (spans.empty() || bytes >= blocks * (one_host_ ? large_block_on_one_host : large_block_between_hosts))
        return false;

    std::ranges::sort(spans, {}, &Range::begin);
    const auto overlap = [](Range one, Range next) { return next.begin < one.end; };
    // Where many want the same bytes, an aggregator would hold a copy for each.
    return std::ranges::adjacent_find(spans, overlap) != spans.end() && bytes <= 2 * Wide{span_.size()};
}

void TwoPhase::agree(Agreement& agreement) {
    exchange(agreement.vote(moved_.error), [this, &agreement] {
        exchange(agreement.explain(!exchange_failed_), [this, &agreement] {
            moved_.error.keep_first(agreement.error());
            // Once others have handled it, nobody knows how much of a rank's data got through.
            if (moved_.error && !pieces_.empty()) moved_.bytes = 0;
            if (!moved_.error && &agreement == &before_rounds_) open_round();
        });
    });
}

void TwoPhase::conclude() {
    // The program may be long in completing its request.
    window_ = {};
    packed_ = {};
    runs_ = std::vector<BlockRun>();
    agree(at_end_);
}

void TwoPhase::cut_into_pieces() {
    outgoing_.resize(aggregators_.size());
    const Layout& layout = access_.layout;
    const std::int64_t window_bytes = access_.hints.collective_buffer;
    Range left = access_.positions();
    if (writing()) {
        storage_.fetch_size_limit();
    } else {
        Moved size = storage_.size();
        moved_.error.keep_first(std::move(size.error));
        left.end = layout.position_at(size.bytes, left);
    }
    while (left.size() != 0) {
        const std::int64_t window = layout.offset_of(left.begin) / window_bytes;
        const auto window_end =
            static_cast<std::int64_t>(std::min<Wide>(Wide{window + 1} * window_bytes, INT64_MAX));
        const Range positions{left.begin, layout.position_at(window_end, left)};
        layout.find_runs(positions, piece_runs_);
        pieces_.push_back(
            {window, left.begin, positions.size(), static_cast<int>(piece_runs_.size()), rank()});
        outgoing_[place_of(pieces_.back())].push_back(pieces_.back());
        moved_.bytes += positions.size();
        left.begin = positions.end;
    }
}

// Whether a window of the aggregator at that place lies within a rank's span.
bool TwoPhase::may_concern(const Summary& summary, std::size_t place) const {
    if (summary.bytes == 0) return false;
    const auto count = std::ssize(aggregators_);
    const std::int64_t first = summary.span.begin / access_.hints.collective_buffer;
    const std::int64_t last = (summary.span.end - 1) / access_.hints.collective_buffer;
    return (static_cast<std::int64_t>(place) + count - first % count) % count <= last - first;
}

void TwoPhase::exchange_counts() {
    outgoing_.resize(aggregators_.size());
    for (const std::vector<Piece>& pieces : outgoing_) outgoing_counts_.push_back(std::ssize(pieces));
    const auto own_place =
        static_cast<std::size_t>(std::ranges::find(aggregators_, rank()) - aggregators_.begin());
    if (own_place != aggregators_.size()) incoming_counts_.resize(summaries_.size());
    exchange_steps(
        [&](const coll::Steps& steps) {
            for (int from = 0; from < std::ssize(incoming_counts_); ++from)
                if (may_concern(summaries_[from], own_place))
                    steps.receive(from, bytes_of(&incoming_counts_[from]));
            for (std::size_t place = 0; place < aggregators_.size(); ++place)
                if (may_concern(summary_, place))
                    steps.send(aggregators_[place], bytes_of(&outgoing_counts_[place]));
        },
        [this] { exchange_pieces(); });
}

void TwoPhase::exchange_pieces() {
    std::size_t total = 0;
    for (std::size_t from = 0; from < incoming_counts_.size(); ++from) {
        incoming_counts_[from] = std::clamp<std::int64_t>(incoming_counts_[from], 0, summaries_[from].bytes);
        total += incoming_counts_[from];
    }
    incoming_.resize(total);
    exchange_steps(
        [&](const coll::Steps& steps) {
            const Piece* next = incoming_.data();
            for (int from = 0; from < std::ssize(incoming_counts_); next += incoming_counts_[from++])
                steps.receive(from, bytes_of(next, incoming_counts_[from]));
            for (std::size_t place = 0; place < aggregators_.size(); ++place)
                steps.send(aggregators_[place], bytes_of(outgoing_[place].data(), outgoing_[place].size()));
        },
        [this] { work_then([this] { reserve_memory(); }, [this] { agree(before_rounds_); }); });
}

// Takes all that the rounds need before the members agree to begin, so that a shortage fails the call
// everywhere.
void TwoPhase::reserve_memory() {
    if (moved_.error) return;
    const std::int64_t window_bytes = access_.hints.collective_buffer;
    auto piece = incoming_.begin();
    for (int from = 0; from < std::ssize(incoming_counts_); ++from)
        for (std::int64_t left = incoming_counts_[from]; left != 0; --left, ++piece)
            if (piece->rank != from || piece->window < 0 || piece->window > INT64_MAX / window_bytes ||
                piece->runs < 1 || piece->runs > piece->bytes || piece->bytes > window_bytes)
                return moved_.error.keep_first(
                    {Fault::mismatch, 0, "another rank is in another collective call"});
    std::ranges::stable_sort(incoming_, {}, &Piece::window);

    const auto most_in_a_round = [&](const std::vector<Piece>& pieces, auto amount) {
        std::int64_t most = 0;
        std::int64_t sum = 0;
        for (std::size_t index = 0; index < pieces.size(); ++index) {
            if (index != 0 && round_of(pieces[index]) != round_of(pieces[index - 1])) sum = 0;
            most = std::max(most, sum += std::invoke(amount, pieces[index]));
        }
        return most;
    };
    const auto foreign_bytes = [&](const Piece& each) { return each.rank == rank() ? 0 : each.bytes; };
    if (!incoming_.empty())
        window_.reserve(std::min(window_bytes, span_.size()), most_in_a_round(incoming_, &Piece::runs),
                        most_in_a_round(incoming_, foreign_bytes));
    runs_.reserve(most_in_a_round(pieces_, &Piece::runs));
    if (!access_.memory.plain()) packed_.reserve(most_in_a_round(pieces_, &Piece::bytes));
    later_pieces_ = pieces_;
    later_incoming_ = incoming_;
    prepare_round();
}

std::byte* TwoPhase::data_of(const Piece& piece) const {
    if (access_.memory.plain()) return host_address(access_.memory) + (piece.position - access_.position);
    return packed_.data() + (piece.position - round_pieces_.front().position);
}

// Finds the next round that concerns this rank, and gets its own part of that ready.
void TwoPhase::prepare_round() {
    std::int64_t round = INT64_MAX;
    if (!later_pieces_.empty()) round = round_of(later_pieces_.front());
    if (!later_incoming_.empty()) round = std::min(round, round_of(later_incoming_.front()));
    const auto in_round = [&](const Piece& piece) { return round_of(piece) == round; };
    round_pieces_ = take_while(later_pieces_, in_round);
    round_incoming_ = take_while(later_incoming_, in_round);

    runs_.clear();
    for (const Piece& piece : round_pieces_) {
        access_.layout.find_runs({piece.position, piece.position + piece.bytes}, piece_runs_);
        runs_.insert(runs_.end(), piece_runs_.begin(), piece_runs_.end());
        if (writing() && !access_.memory.plain())
            access_.memory.read(piece.position - access_.position, data_of(piece), piece.bytes);
    }
}

// Tells the aggregators where this rank's data lies and, if it is being written, hands it over.
void TwoPhase::open_round() {
    if (round_pieces_.empty() && round_incoming_.empty()) return conclude();
    const auto write_steps = [&](const coll::Steps& steps) {
        const BlockRun* own_runs = nullptr;
        std::byte* own_data = nullptr;
        const BlockRun* runs = runs_.data();
        for (const Piece& piece : round_pieces_) {
            if (const int aggregator = aggregators_[place_of(piece)]; aggregator != rank()) {
                steps.send(aggregator, bytes_of(runs, piece.runs));
                if (writing()) steps.send(aggregator, Buffer(data_of(piece), piece.bytes));
            } else {
                own_runs = runs;
                own_data = data_of(piece);
            }
            runs += piece.runs;
        }
        window_.clear();
        for (const Piece& piece : round_incoming_) {
            if (piece.rank == rank()) {
                std::copy_n(own_runs, piece.runs, window_.add(piece, own_data).runs.begin());
                continue;
            }
            const AggregationBuffer::Share& share = window_.add(piece);
            steps.receive(piece.rank, bytes_of(share.runs.data(), share.runs.size()));
            if (writing()) steps.receive(piece.rank, Buffer(share.data, piece.bytes));
        }
    };
    exchange_steps(write_steps, [this] {
        if (!writing()) return work_then([this] { serve_window(); }, [this] { return_data(); });
        work_then(
            [this] {
                serve_window();
                if (!moved_.error.busy) prepare_round();
            },
            [this] { open_round(); });
    });
}

// After a failure the messages still flow, so that nobody is left waiting.
void TwoPhase::serve_window() {
    if (round_incoming_.empty() || moved_.error) return;
    const std::int64_t window_bytes = access_.hints.collective_buffer;
    const std::int64_t begin = round_incoming_.front().window * window_bytes;
    const Range range{begin, begin + std::min(window_bytes, INT64_MAX - begin)};
    try {
        moved_.error = window_.serve(storage_, access_, range, if_locked());
    } catch (const std::bad_alloc&) {
        moved_.error = {Fault::no_memory, 0, "out of memory"};
    }
}

void TwoPhase::return_data() {
    const auto write_steps = [&](const coll::Steps& steps) {
        for (const Piece& piece : round_pieces_)
            if (const int aggregator = aggregators_[place_of(piece)]; aggregator != rank())
                steps.receive(aggregator, Buffer(data_of(piece), piece.bytes));
        for (const AggregationBuffer::Share& share : window_.shares())
            if (share.piece.rank != rank())
                steps.send(share.piece.rank, Buffer(share.data, share.piece.bytes));
    };
    exchange_steps(write_steps, [this] { work_then([this] { unpack_round(); }, [this] { open_round(); }); });
}

void TwoPhase::unpack_round() {
    if (!access_.memory.plain()) {
        for (const Piece& piece : round_pieces_)
            access_.memory.write(piece.position - access_.position, data_of(piece), piece.bytes);
    }
    prepare_round();
}

}  // namespace hawser::io
