#include "datatype/staging.hpp"

#include <algorithm>

#include "datatype/regions.hpp"

namespace hawser::datatype {
namespace {

using memory::StagingBlock;

// The blocks that one transfer keeps the copy engine busy with.
constexpr std::size_t pipeline_depth = 4;

void start_copies(StagedPiece& piece, const Buffer& on_device, memory::Direction direction) {
    for_each_region(on_device, piece.offset, piece.bytes,
                    [&](const memory::Region& region) { piece.block.copy(region, direction); });
    piece.block.submit();
    memory::count(Counter::gpu_bytes_staged, piece.bytes);
}

}  // namespace

Download::Download(const Buffer& source, std::size_t begin, std::size_t end, std::size_t unit)
    : source_(source), next_(begin), end_(end), piece_bytes_(StagingBlock::capacity / unit * unit) {
    read_ahead(false);
}

void Download::read_ahead(bool may_overdraw) {
    while (next_ != end_ && pieces_.size() < pipeline_depth) {
        const std::size_t bytes = std::min(piece_bytes_, end_ - next_);
        StagingBlock block = StagingBlock::take();
        if (!block && may_overdraw && pieces_.empty()) block = StagingBlock::overdraw(bytes);
        if (!block) return;
        pieces_.push_back({std::move(block), next_, bytes});
        next_ += bytes;
        start_copies(pieces_.back(), source_, memory::Direction::to_host);
    }
}

const StagedPiece* Download::front(bool may_overdraw) {
    read_ahead(may_overdraw);
    return !pieces_.empty() && pieces_.front().block.landed() ? &pieces_.front() : nullptr;
}

StagedPiece Download::take() {
    StagedPiece piece = std::move(pieces_.front());
    pieces_.pop_front();
    return piece;
}

void Download::await() {
    read_ahead(true);
    if (!pieces_.empty()) pieces_.front().block.await();
}

void Upload::open_block(std::size_t offset, std::size_t bytes) {
    drop_landed();
    StagingBlock block = StagingBlock::take();
    if (!block && !sent_.empty()) {
        await();
        block = StagingBlock::take();
    }
    open_ = {block ? std::move(block) : StagingBlock::overdraw(std::min(bytes, StagingBlock::capacity)),
             offset, 0};
}

void Upload::write(std::size_t offset, const Buffer& from, std::size_t from_offset, std::size_t bytes) {
    if (offset != open_.offset + open_.bytes) send_off();
    for (std::size_t done = 0; done != bytes;) {
        if (!open_.block) open_block(offset + done, bytes - done);
        const std::size_t part = std::min(bytes - done, StagingBlock::capacity - open_.bytes);
        from.read(from_offset + done, open_.block.data() + open_.bytes, part);
        open_.bytes += part;
        done += part;
        if (open_.bytes == StagingBlock::capacity || open_.block.overdrawn()) send_off();
    }
}

void Upload::write(StagedPiece piece) {
    send_off();
    open_ = std::move(piece);
    send_off();
}

// A block beyond the budget is given back at once.
void Upload::send_off() {
    if (!open_.block) return;
    StagedPiece piece = std::exchange(open_, {});
    start_copies(piece, target_, memory::Direction::to_device);
    if (!piece.block.overdrawn()) sent_.push_back(std::move(piece));
}

void Upload::drop_landed() {
    while (!sent_.empty() && sent_.front().block.landed()) sent_.pop_front();
}

bool Upload::has_room() {
    drop_landed();
    return sent_.empty() || (sent_.size() < pipeline_depth && StagingBlock::take());
}

bool Upload::landed() {
    send_off();
    drop_landed();
    return sent_.empty();
}

void Upload::await() {
    if (!sent_.empty()) sent_.pop_front();
}

StagedCopy::StagedCopy(const Buffer& from, const Buffer& to, std::size_t bytes, std::size_t from_offset,
                       std::size_t to_offset)
    : from_(from), to_(to), bytes_(bytes), from_offset_(from_offset), to_offset_(to_offset) {
    if (from.on_device()) download_.emplace(from, from_offset, from_offset + bytes);
    if (to.on_device()) upload_.emplace(to);
}

bool StagedCopy::move_piece() {
    if (moved_ == bytes_ || (upload_ && !upload_->has_room())) return false;
    const std::size_t offset = to_offset_ + moved_;
    if (!download_) {
        const std::size_t bytes = std::min(StagingBlock::capacity, bytes_ - moved_);
        upload_->write(offset, from_, from_offset_ + moved_, bytes);
        moved_ += bytes;
        return true;
    }
    if (!download_->front()) return false;
    StagedPiece piece = download_->take();
    moved_ += piece.bytes;
    piece.offset = offset;
    upload_ ? upload_->write(std::move(piece)) : to_.write(offset, piece.block.data(), piece.bytes);
    return true;
}

bool StagedCopy::advance() {
    const bool moved = move_piece();
    done_ = moved_ == bytes_ && (!upload_ || upload_->landed());
    return moved || done_;
}

void StagedCopy::run() {
    while (!done_) {
        if (advance()) continue;
        if (download_) download_->await();
        if (upload_) upload_->await();
    }
}

}  // namespace hawser::datatype
