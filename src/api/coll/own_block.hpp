// What gathers and scatters tolerate in the arguments for a rank's own block.
#pragma once

#include <vector>

#include "api/coll/arguments.hpp"
#include "api/language/tolerances.hpp"
#include "datatype/device_buffers.hpp"

namespace hawser::api {

// Where it is tolerated, a type that the program forgot to commit is committed here.
inline void commit_recvtype(DatatypeHandle handle) {
    TypeObject* type = runtime.handles.find(handle);
    if (type && !type->committed && tolerated(tolerance::uncommitted_recvtype)) [[unlikely]]
        type->committed = true;
}

inline bool is_aliased(const datatype::Buffer& one, const datatype::Buffer& other) {
    return one.overlays(other) && one.bytes != 0 && other.bytes != 0;
}

// `given` may be the rank's block `own` of the other buffer only where that is taken for MPI_IN_PLACE.
inline void check_own_block(const datatype::Buffer& given, const datatype::Buffer& own) {
    if (is_aliased(given, own) && !tolerated(tolerance::aliased_block)) [[unlikely]]
        detail::fail_on_aliasing();
}

// For a gather that is given one address for both buffers. Rank 0's block would overwrite what this rank is
// to send, so that is moved to the rank's own block first, which a persistent request cannot do.
// Returns what the rank then sends.
[[gnu::cold]] inline datatype::Buffer move_to_own_block(const datatype::Buffer& sent,
                                                        const datatype::Buffer& first,
                                                        const datatype::Buffer& own, bool persistent) {
    if (!is_aliased(sent, first) || sent.overlays(own) || sent.bytes != own.bytes ||
        !tolerated(tolerance::aliased_block))
        return sent;
    if (persistent) detail::fail_on_aliasing();
    std::vector<std::byte> packed(sent.bytes);  // The two may overlap.
    copy_unlocked(runtime.lock, sent, {packed.data(), packed.size()}, packed.size());
    copy_unlocked(runtime.lock, {packed.data(), packed.size()}, own, packed.size());
    return own;
}

}  // namespace hawser::api
