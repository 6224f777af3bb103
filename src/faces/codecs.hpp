// The codecs that all faces share (see translation.hpp), over the values in the face's own abi.hpp.
#pragma once

#include <cstddef>
#include <utility>

#include "abi.hpp"

namespace hawser::face {

template <Kind K>
using NativeHandle = typename HandleCodec<K>::Native;

using MPI_Comm = NativeHandle<Kind::comm>;
using MPI_Datatype = NativeHandle<Kind::datatype>;
using MPI_Errhandler = NativeHandle<Kind::errhandler>;
using MPI_File = NativeHandle<Kind::file>;
using MPI_Group = NativeHandle<Kind::group>;
using MPI_Info = NativeHandle<Kind::info>;
using MPI_Message = NativeHandle<Kind::message>;
using MPI_Op = NativeHandle<Kind::op>;
using MPI_Request = NativeHandle<Kind::request>;
using MPI_Session = NativeHandle<Kind::session>;
using MPI_Win = NativeHandle<Kind::win>;

// An int of which some values have names. The others, such as true ranks, pass unchanged.
template <const auto& pairs>
struct NamedCodec {
    using Native = int;
    using Inside = int;
    static constexpr int unwritten = absent;

    static constexpr bool identical = [] {
        for (const Pair& pair : pairs) {
            if (pair.native != pair.inside) return false;
        }
        return true;
    }();
    // Ranks and tags are above this, and cost one comparison.
    static constexpr int highest = [] {
        int result = absent;
        for (const Pair& pair : pairs) {
            if (pair.native > result) result = pair.native;
            if (pair.inside > result) result = pair.inside;
        }
        return result;
    }();

    static int in(int value) {
        if (identical || value > highest) return value;
        int result = value;
        for (const Pair& pair : pairs) {
            if (pair.native == value && value != absent) return pair.inside;
            if (pair.inside == value) result = absent;
        }
        return result;
    }
    static int out(int value) {
        if (identical || value > highest) return value;
        for (const Pair& pair : pairs) {
            if (pair.inside == value) return pair.native;
        }
        return value;
    }
};

// An int that is a set of named bits. A bit with no name comes in as one that api/ refuses.
template <const auto& pairs>
struct FlagCodec {
    using Native = int;
    using Inside = int;
    static constexpr int unwritten = absent;
    static constexpr bool identical = NamedCodec<pairs>::identical;

    static int in(int flags) { return translate(flags, &Pair::native, &Pair::inside); }
    static int out(int flags) { return translate(flags, &Pair::inside, &Pair::native); }

private:
    static int translate(int flags, int Pair::*from, int Pair::*to) {
        if (identical || flags == 0) return flags;
        int result = 0;
        for (const Pair& pair : pairs) {
            if (flags & pair.*from) result |= pair.*to;
            flags &= ~(pair.*from);
        }
        return flags == 0 ? result : result | absent;
    }
};

// The two values change places, so that api/'s own is still refused.
struct ViewStartCodec {
    static Count in(Count start) {
        if (start == native::MPI_DISPLACEMENT_CURRENT) return api::MPI_DISPLACEMENT_CURRENT;
        return start == api::MPI_DISPLACEMENT_CURRENT ? native::MPI_DISPLACEMENT_CURRENT : start;
    }
};

using RankCodec = NamedCodec<native::rank_pairs>;
using TagCodec = NamedCodec<native::tag_pairs>;
using KeyvalCodec = NamedCodec<native::keyval_pairs>;

struct ErrorCodec {
    using Native = int;
    using Inside = int;
    static constexpr bool identical = abi == Abi::standard;
    static constexpr int unwritten = absent;

    static int in(int code) { return identical || code == api::MPI_SUCCESS ? code : failure_in(code); }
    static int out(int code) { return identical || code == api::MPI_SUCCESS ? code : failure_out(code); }

private:
    using Classes = NamedCodec<native::error_pairs>;

    // Codes that the program adds follow MPI_ERR_LASTCODE on both sides.
    [[gnu::cold, gnu::noinline]] static int failure_in(int code) {
        const Count added = Count{code} - native::MPI_ERR_LASTCODE + api::MPI_ERR_LASTCODE;
        if (code >= native::MPI_ERR_LASTCODE) return added <= INT_MAX ? static_cast<int>(added) : unknown;
        const int inside = Classes::in(code);
        return inside == absent || inside >= api::MPI_ERR_LASTCODE ? unknown : inside;
    }
    [[gnu::cold, gnu::noinline]] static int failure_out(int code) {
        if (code >= api::MPI_ERR_LASTCODE) return code - api::MPI_ERR_LASTCODE + native::MPI_ERR_LASTCODE;
        const int result = Classes::out(code);
        if (result != absent) return result;
        return code == api::MPI_ERR_ERRHANDLER ? native::MPI_ERR_ARG : native::MPI_ERR_OTHER;
    }

    static constexpr int unknown = api::MPI_ERR_UNKNOWN;
};

// A count that the program holds in an int.
struct NarrowCodec {
    using Native = int;
    using Inside = Count;
    static constexpr bool identical = false;
    static constexpr Count unwritten = INT64_MIN;

    static Count in(int count) { return count; }
    static int out(Count count) {
        return std::in_range<int>(count) ? static_cast<int>(count) : api::MPI_UNDEFINED;
    }
};

// Has no `out`: a status is stored field by field.
struct StatusCodec {
    using Native = MPI_Status;
    using Inside = Status;
    static constexpr bool identical = abi == Abi::standard;
    static constexpr Status unwritten = unwritten_status;

    static Status in(const MPI_Status& status) {
        Status result{};
        result.source = RankCodec::in(status.source);
        result.tag = TagCodec::in(status.tag);
        result.error = ErrorCodec::in(status.error);
        result.cancelled = cancelled_of(status);
        result.set_bytes(bytes_of(status));
        return result;
    }
};

// Gives the program what api/ wrote, and leaves the rest as it was.
template <typename Codec>
void store(const typename Codec::Inside& value, typename Codec::Native& target) {
    if (value != Codec::unwritten) target = Codec::out(value);
}

template <>
inline void store<StatusCodec>(const Status& value, MPI_Status& target) {
    store<RankCodec>(value.source, target.source);
    store<TagCodec>(value.tag, target.tag);
    store<ErrorCodec>(value.error, target.error);
    if (value.bytes() != unwritten_status.bytes()) set_bytes(target, value.bytes());
    if (value.cancelled != unwritten_status.cancelled) set_cancelled(target, value.cancelled != 0);
}

// Whether the program passed memory, not a null pointer or MPI_STATUS_IGNORE.
inline bool is_given(const void* pointer) { return pointer != nullptr; }
inline bool is_given(const MPI_Status* status) {
    return reinterpret_cast<std::uintptr_t>(status) > status_ignore;
}

}  // namespace hawser::face
