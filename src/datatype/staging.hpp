// Moves a device buffer's packed bytes through staging blocks, several at a time, so that the copy engine
// works on one block while the processor or the network works on another. Destroying any of these waits for
// its copies. The buffers' datatypes must outlive them.
#pragma once

#include <list>
#include <optional>

#include "datatype/buffer.hpp"
#include "memory/staging_block.hpp"

namespace hawser::datatype {

// A stretch of a buffer's packed form, in a block.
struct StagedPiece {
    Buffer buffer() const { return {block.data(), bytes}; }

    memory::StagingBlock block;
    std::size_t offset = 0;
    std::size_t bytes = 0;
};

// Reads ahead from a device. It starts at once, as far as the budget allows.
class Download {
public:
    // Every piece but the last is a whole number of units.
    Download(const Buffer& source, std::size_t begin, std::size_t end, std::size_t unit = 1);

    bool finished() const { return next_ == end_ && pieces_.empty(); }
    // The next piece if it has landed, and else null. `may_overdraw` says that no block of the caller's own
    // will come back to the budget, so that waiting for one might never end.
    const StagedPiece* front(bool may_overdraw = true);
    // Removes the piece that front() has given.
    StagedPiece take();
    // Blocks until front() has something.
    void await();

private:
    void read_ahead(bool may_overdraw);

    Buffer source_;
    std::size_t next_;
    std::size_t end_;
    std::size_t piece_bytes_;
    std::list<StagedPiece> pieces_;
};

// Writes behind to a device. It takes stretches in any order, and joins those that follow one another.
class Upload {
public:
    explicit Upload(const Buffer& target) : target_(target) {}

    // Copies `bytes` of a host buffer from `from_offset`, to go to `offset` in the target. It waits for the
    // device only when the budget is spent.
    void write(std::size_t offset, const Buffer& from, std::size_t from_offset, std::size_t bytes);
    // Passes on a piece that is in a block already.
    void write(StagedPiece piece);
    // Whether a write of one block would neither wait nor run far ahead of the device.
    bool has_room();
    // Sends off what it has gathered. True once the target has all that was written.
    bool landed();
    // Blocks until the oldest copy has ended, if there is one.
    void await();

private:
    void send_off();
    void drop_landed();
    void open_block(std::size_t offset, std::size_t bytes);

    Buffer target_;
    StagedPiece open_;
    std::list<StagedPiece> sent_;
};

// A copy between two buffers, of which at least one is on a device. Offsets are in their packed forms.
class StagedCopy {
public:
    StagedCopy(const Buffer& from, const Buffer& to, std::size_t bytes, std::size_t from_offset = 0,
               std::size_t to_offset = 0);

    // Does a little of what can be done without waiting. True if it got anywhere.
    bool advance();
    bool done() const { return done_; }
    // Blocks until it is done.
    void run();

private:
    bool move_piece();

    Buffer from_;
    Buffer to_;
    std::size_t bytes_;
    std::size_t from_offset_;
    std::size_t to_offset_;
    std::size_t moved_ = 0;
    bool done_ = false;
    std::optional<Download> download_;
    std::optional<Upload> upload_;
};

}  // namespace hawser::datatype
