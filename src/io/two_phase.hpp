// A collective access. The members exchange the spans of their data, and then either each does its own part,
// or aggregators do it for them a window at a time.
//
// The file is cut into windows of `cb_buffer_size`, which are dealt to the aggregators in turn: one
// for each is a round. A rank takes part only in the rounds that concern it, in ascending order.
#pragma once

#include <vector>

#include "coll/collectives.hpp"
#include "coll/steps.hpp"
#include "io/aggregation_buffer.hpp"
#include "io/transfer.hpp"

namespace hawser::io {

class TwoPhase final : public Transfer {
public:
    // Members must make theirs in the same order. It refers to `collectives` and `aggregators`.
    TwoPhase(coll::Collectives& collectives, std::span<const int> aggregators, bool one_host,
             Storage& storage, Access access);

private:
    struct Summary {
        Range span;
        std::int64_t bytes;
        std::int64_t blocks;
        std::int64_t must_be_independent;
    };

    void begin() override;
    void choose();
    bool worth_aggregating() const;
    void agree(Agreement& agreement);
    void conclude();

    void cut_into_pieces();
    bool may_concern(const Summary& summary, std::size_t place) const;
    void exchange_counts();
    void exchange_pieces();
    void reserve_memory();

    void prepare_round();
    void open_round();
    void serve_window();
    void return_data();
    void unpack_round();

    void exchange_steps(FunctionRef<void(const coll::Steps&)> write, Action then);
    bool writing() const { return access_.direction == Direction::write; }
    int rank() const { return collectives_.local().rank(); }
    std::int64_t round_of(const Piece& piece) const { return piece.window / std::ssize(aggregators_); }
    std::size_t place_of(const Piece& piece) const { return piece.window % aggregators_.size(); }
    std::byte* data_of(const Piece& piece) const;

    coll::Collectives& collectives_;
    const std::span<const int> aggregators_;
    const bool one_host_;
    const int tag_;

    Summary summary_{};
    std::vector<Summary> summaries_;
    Range span_{INT64_MAX, 0};  // The offsets that take in every member's data.
    coll::Collective comparing_;
    Agreement before_rounds_;
    Agreement at_end_;

    std::vector<Piece> pieces_;
    std::vector<std::vector<Piece>> outgoing_;  // The same pieces, by their aggregator's place.
    std::vector<std::int64_t> outgoing_counts_;
    std::vector<std::int64_t> incoming_counts_;  // By rank. Empty unless this one aggregates.
    std::vector<Piece> incoming_;                // By window, and then by rank.

    std::span<const Piece> later_pieces_;
    std::span<const Piece> later_incoming_;
    std::span<const Piece> round_pieces_;
    std::span<const Piece> round_incoming_;
    std::vector<BlockRun> runs_;  // Those of the round's pieces, one after another.
    std::vector<BlockRun> piece_runs_;
    Staging packed_;  // Their data, if it has gaps in memory.
    AggregationBuffer window_;
};

}  // namespace hawser::io
