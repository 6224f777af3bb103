// The collectives that need a device's buffers mirrored on the host: reductions, and those that may be a
// stage. A member chooses its plan as if its buffers were the host's, so members need not agree on kinds of
// memory. The other collectives are made of messages and copies, which take device buffers as they are.
#pragma once

#include <optional>

#include "api/coll/forms.hpp"
#include "api/datatype/host_mirrors.hpp"

namespace hawser::api {

// Ends a call that has been recorded, as CollectiveCall::run() does, with the mirrors' copies around it.
// `try_inline`, if there is one, is the call's CollectiveCall::run_inline().
void run_mirrored(const CollectiveCall& call, HostMirrors& mirrors, FunctionRef<bool()> try_inline,
                  FunctionRef<coll::Collective(Planner&)> plan);

// The device on which this rank can do its part of a reduction, with no mirrors, if there is one.
std::optional<coll::DeviceReduction> device_for(const CollectiveCall& call, const datatype::Reduction& how,
                                                const datatype::Buffer& input,
                                                const datatype::Buffer& result);

// Each ends a call that has been recorded, and has blocks of equal length.
[[gnu::noinline]] void bcast_on_device(CollectiveCall call, datatype::Buffer data, int root);
[[gnu::noinline]] void allgather_on_device(CollectiveCall call, datatype::Buffer mine,
                                           coll::StridedBlocks all);
[[gnu::noinline]] void alltoall_on_device(CollectiveCall call, coll::StridedBlocks sent,
                                          coll::StridedBlocks received, bool in_place);

}  // namespace hawser::api
