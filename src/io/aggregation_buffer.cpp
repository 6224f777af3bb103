#include "io/aggregation_buffer.hpp"

#include <fmt/format.h>

#include <cerrno>

namespace hawser::io {

void AggregationBuffer::reserve(std::int64_t span_bytes, std::int64_t runs, std::int64_t foreign_bytes) {
    image_.reserve(span_bytes);
    runs_.resize(runs);
    data_.reserve(foreign_bytes);
}

void AggregationBuffer::clear() {
    shares_.clear();
    runs_used_ = 0;
    data_used_ = 0;
}

const AggregationBuffer::Share& AggregationBuffer::add(const Piece& piece, std::byte* data) {
    const auto runs = std::span(runs_).subspan(runs_used_, piece.runs);
    runs_used_ += runs.size();
    if (!data) data = data_.data() + std::exchange(data_used_, data_used_ + piece.bytes);
    shares_.push_back({piece, runs, data});
    return shares_.back();
}

FileError AggregationBuffer::serve(Storage& storage, const Access& access, Range range, IfLocked if_locked) {
    for (const Share& share : shares_)
        if (!plausible(share.runs, range, share.piece.bytes))
            return {Fault::mismatch, 0,
                    fmt::format("rank {} is in another collective call", share.piece.rank)};
    const Range span = span_of(all_runs());
    const Storage::RangeLock lock(storage, span, access.direction, access.sieves_writes(), if_locked);
    if (lock.error()) return lock.error();
    image_.reserve(span.size());
    return access.direction == Direction::write ? write(storage, span, access.sieves_writes())
                                                : read(storage, span);
}

// Gaps are left alone, unless every writer locks: another rank may be writing them just now.
FileError AggregationBuffer::write(Storage& storage, Range span, bool may_sieve) {
    for (const Share& share : shares_) scatter(share.runs, share.data, image_.data(), span.begin);
    std::vector<BlockRun> covered;
    for (const Range& part : covered_by(all_runs(), span)) append(covered, {part.begin, part.size(), 1, 0});
    if (blocks_in(covered) == 1) return storage.write(span.begin, image_.data(), span.size()).error;
    std::byte* const end = gather(covered, image_.data(), span.begin, packed_.reserve(span.size()));
    return write_blocks(storage, covered, {packed_.data(), end}, may_sieve, image_).error;
}

FileError AggregationBuffer::read(Storage& storage, Range span) {
    for (const Range& part : worth_sieving(all_runs()) ? std::vector{span} : covered_by(all_runs(), span)) {
        Moved moved = storage.read(part.begin, image_.data() + (part.begin - span.begin), part.size());
        if (moved.error) return std::move(moved.error);
        if (moved.bytes < part.size()) return error_of_errno(EIO, "the file shrank while it was being read");
    }
    for (const Share& share : shares_) gather(share.runs, image_.data(), span.begin, share.data);
    return {};
}

}  // namespace hawser::io
