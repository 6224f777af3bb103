// Checks on the arguments that collectives share.
#pragma once

#include "api/comm/comm.hpp"
#include "api/core/arguments.hpp"
#include "api/datatype/type_object.hpp"
#include "coll/planner.hpp"

namespace hawser::api {

// What the procedure calls the arguments of one direction.
struct Side {
    BufferNames names;
    const char* counts;
    const char* displacements;
    const char* types;
};
inline constexpr Side send_side{{"sendbuf", "sendcount", "sendtype"}, "sendcounts", "sdispls", "sendtypes"};
inline constexpr Side receive_side{
    {"recvbuf", "recvcount", "recvtype"}, "recvcounts", "rdispls", "recvtypes"};

namespace detail {

[[gnu::cold]] int intercommunicator_root(const Comm& comm, int root);
[[noreturn, gnu::cold]] void fail_on_aliasing();
[[noreturn, gnu::cold]] void fail_on_total(Count count, int blocks, const char* argument);

}  // namespace detail

// The root of a call, and this rank's part in it.
struct Root {
    Root(const Comm& comm, int root) : rank(root) {
        if (static_cast<unsigned>(root) >= static_cast<unsigned>(comm.peers().size())) [[unlikely]]
            rank = detail::intercommunicator_root(comm, root);
        is_me = comm.inter() ? rank == coll::root_is_me : rank == comm.local().rank();
    }

    // Whether this rank has a block of its own, which the root's group of an intercommunicator has not.
    bool has_block() const { return rank >= 0; }

    int rank;  // As coll/ takes it.
    bool is_me;
};

// An intercommunicator has no such thing, so there the checks on a buffer go on to refuse it.
inline bool in_place(const Comm& comm, const void* buffer) { return buffer == MPI_IN_PLACE && !comm.inter(); }

inline void check_address(const void* buffer, Count count, const datatype::Datatype& type,
                          const char* argument) {
    if (buffer == MPI_BOTTOM || buffer == MPI_IN_PLACE) [[unlikely]]
        detail::check_special_address(buffer, count, type, argument);
    datatype::check_for_overrun(buffer, count, type, argument);
}

// The count of so many blocks together.
inline Count total_count(Count count, int blocks, const datatype::Datatype& type, const char* argument) {
    check_count(count, type, argument);
    Count total = 0;
    if (__builtin_mul_overflow(count, blocks, &total) || total > type.max_count()) [[unlikely]]
        detail::fail_on_total(count, blocks, argument);
    return total;
}

// The three ways to describe a buffer with a block for each of several ranks. Each is made from its
// `Given`, the program's arguments, and then serves as coll::Blocks while the call lasts.

class EqualBlocks {
public:
    static constexpr coll::Lengths lengths = coll::Lengths::equal;
    struct Given {
        const void* buffer;
        Count count;
        DatatypeHandle type;
    };

    EqualBlocks() = default;
    [[gnu::always_inline]] EqualBlocks(const Given& given, int blocks, const Side& side)
        : base_(given.buffer), count_(given.count), type_(&committed_type(given.type, side.names.type)) {
        const Count total = total_count(count_, blocks, *type_, side.names.count);
        check_address(base_, total, *type_, side.names.buffer);
        memory_ = type_->memory_at(base_, total);
    }

    datatype::Buffer operator()(int block) const {
        return type_->buffer(datatype::displaced(base_, block * count_ * type_->extent()), count_, memory_);
    }

private:
    const void* base_ = nullptr;
    Count count_ = 0;
    const datatype::Datatype* type_ = nullptr;
    datatype::MemoryKind memory_{};
};

class VariedBlocks {
public:
    static constexpr coll::Lengths lengths = coll::Lengths::varied;
    struct Given {
        const void* buffer;
        Counts counts;
        Counts displacements;  // In extents.
        DatatypeHandle type;
        const char* displacements_name = nullptr;  // If not the side's own.
    };

    VariedBlocks() = default;
    VariedBlocks(const Given& given, int blocks, const Side& side);

    datatype::Buffer operator()(int block) const {
        const Count count = given_.counts[block];
        if (count == 0) return {};
        return type_->program_buffer(
            datatype::displaced(given_.buffer, given_.displacements[block] * type_->extent()), count);
    }

private:
    Given given_{};
    const datatype::Datatype* type_ = nullptr;
};

class TypedBlocks {
public:
    static constexpr coll::Lengths lengths = coll::Lengths::varied;
    struct Given {
        const void* buffer;
        Counts counts;
        Counts displacements;  // In bytes.
        Handles<Kind::datatype> types;
    };

    TypedBlocks() = default;
    TypedBlocks(const Given& given, int blocks, const Side& side);

    datatype::Buffer operator()(int block) const;

private:
    Given given_{};
};

template <typename Blocks>
inline constexpr bool equal_lengths = Blocks::lengths == coll::Lengths::equal;

// The terms of a call with such blocks, of which `block` is one.
template <typename Blocks>
Terms terms_for(const datatype::Buffer& block, int root = Terms{}.root) {
    return {root, equal_lengths<Blocks> ? static_cast<std::int64_t>(block.bytes) : Terms{}.bytes};
}

// One entry of an array of counts.
Count checked_count(Counts counts, int index, const datatype::Datatype& type, const char* argument);

}  // namespace hawser::api
