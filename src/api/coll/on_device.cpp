#include "api/coll/on_device.hpp"

#include "engine/engine.hpp"

namespace hawser::api {
namespace {

using coll::StridedBlocks;
using Use = HostMirrors::Use;

bool needs_mirrors(const CollectiveCall& call, CollectiveKind kind, const datatype::Buffer& block) {
    return call.comm.collectives().may_have_stage(kind, block.bytes);
}

StridedBlocks mirror_blocks(HostMirrors& mirrors, const StridedBlocks& blocks, int count, Use use) {
    if (!blocks.first.on_device()) return blocks;
    const std::size_t bytes = blocks.first.bytes;
    const StridedBlocks mirror{{mirrors.take(count * bytes), bytes}, static_cast<std::ptrdiff_t>(bytes)};
    if (!blocks.first.layout() && blocks.stride == mirror.stride)
        mirrors.add(blocks.first.first(count * bytes), mirror.first.first(count * bytes), use);
    else
        for (int block = 0; block < count; ++block) mirrors.add(blocks(block), mirror(block), use);
    return mirror;
}

}  // namespace

void run_mirrored(const CollectiveCall& call, HostMirrors& mirrors, FunctionRef<bool()> try_inline,
                  FunctionRef<coll::Collective(Planner&)> plan) {
    if (!call.blocking())
        return call.run(false, [&](Planner& planner) {
            coll::Schedule& schedule = planner.schedule();
            mirrors.copy_in(schedule);
            coll::Collective collective = plan(planner);
            mirrors.copy_out(schedule);
            return collective;
        });
    const Ref<Comm> held = &call.comm;  // Another thread may free it during a copy.
    mirrors.copy_in();
    if (!try_inline || !call.may_run_inline() || !try_inline()) call.run(false, plan);
    mirrors.copy_out();
}

std::optional<coll::DeviceReduction> device_for(const CollectiveCall& call, const datatype::Reduction& how,
                                                const datatype::Buffer& input,
                                                const datatype::Buffer& result) {
    const datatype::Buffer& vector = input.bytes > result.bytes ? input : result;
    const CollectiveKind kind = coll::kind_of(call.procedure).value_or(CollectiveKind::allreduce);
    if (!Call::engine().services().settings.gpu_kernels ||
        vector.bytes < coll::Choice::least_bytes_on_devices || needs_mirrors(call, kind, vector))
        return std::nullopt;
    return coll::DeviceReduction::find(how, input, result);
}

void bcast_on_device(CollectiveCall call, datatype::Buffer data, int root) {
    const bool sends = root == (call.comm.inter() ? coll::root_is_me : call.comm.local().rank());
    HostMirrors mirrors;
    if (needs_mirrors(call, CollectiveKind::bcast, data))
        data = mirrors.packed(data, sends ? Use::reads : Use::writes);
    run_mirrored(
        call, mirrors, [&] { return call.run_inline<CollectiveKind::bcast>(StageCall::bcast(data, root)); },
        [&](Planner& planner) { return planner.bcast(data, root); });
}

void allgather_on_device(CollectiveCall call, datatype::Buffer mine, StridedBlocks all) {
    HostMirrors mirrors;
    if (needs_mirrors(call, CollectiveKind::allgather, all.first)) {
        mine = mirrors.packed(mine, Use::reads);
        all = mirror_blocks(mirrors, all, call.comm.peers().size(), Use::writes);
    }
    run_mirrored(
        call, mirrors,
        [&] { return call.run_inline<CollectiveKind::allgather>(StageCall::allgather(mine, all)); },
        [&](Planner& planner) { return planner.allgather(mine, all, coll::Lengths::equal); });
}

void alltoall_on_device(CollectiveCall call, StridedBlocks sent, StridedBlocks received, bool in_place) {
    const int count = call.comm.peers().size();
    HostMirrors mirrors;
    if (needs_mirrors(call, CollectiveKind::alltoall, received.first)) {
        received = mirror_blocks(mirrors, received, count, in_place ? Use::updates : Use::writes);
        sent = in_place ? received : mirror_blocks(mirrors, sent, count, Use::reads);
    }
    run_mirrored(
        call, mirrors,
        [&] { return call.run_inline<CollectiveKind::alltoall>(StageCall::alltoall(sent, received)); },
        [&](Planner& planner) { return planner.alltoall(sent, received, coll::Lengths::equal, in_place); });
}

}  // namespace hawser::api
