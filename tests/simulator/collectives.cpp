#include "collectives.hpp"

#include <numeric>

#include "check.hpp"
#include "coll/algorithms/by_level.hpp"
#include "coll/planner.hpp"
#include "datatype/builder.hpp"

namespace hawser::simulator {
namespace {

using Kind = CollectivePlan::Kind;

Bytes block_of(int operation, int from, int to, std::size_t bytes) {
    return contents(scrambled(scrambled(scrambled(operation + 1) + from) + to), bytes);
}

void append(Bytes& whole, const Bytes& part) { whole.insert(whole.end(), part.begin(), part.end()); }

datatype::Reduction sum_of_bytes() {
    constexpr datatype::Element element{datatype::TypeClass::integer, datatype::Number::uint8};
    return {*datatype::Builder::basic(element), datatype::find_kernel(datatype::Operator::sum, element)};
}

}  // namespace

void Collectives::add(const CollectivePlan& plan, FunctionRef<Duration()> next_delay) {
    const int size = cluster_.size();
    const int id = static_cast<int>(parts_.size()) / size;
    const std::size_t bytes = plan.kind == Kind::barrier ? 0 : plan.bytes;
    const int inputs = plan.kind == Kind::alltoall ? size : 1;
    const int outputs = plan.kind == Kind::alltoall || plan.kind == Kind::allgather ? size : 1;
    for (int rank = 0; rank < size; ++rank) {
        Part& part = parts_.emplace_back(Part{*this, id, rank, plan, inputs * bytes, outputs * bytes});
        Bytes input;
        for (int to = 0; to < inputs; ++to) append(input, block_of(id, rank, to, bytes));
        (plan.kind == Kind::bcast && rank == plan.root ? part.output : part.input).fill(input);
        part.collective = id % 3 == 2 && plan.kind != Kind::alltoall ? plan_by_level(part) : this->plan(part);
        part.collective.request().on_done = FunctionRef<void(p2p::Request&)>::to<&Collectives::on_done>(part);
        ++unfinished_;
        cluster_[rank].act(next_delay(), [this, &part] {
            cluster_.timeline().note("rank {} starts collective {}: kind {}, {} bytes", part.rank, part.id,
                                     static_cast<int>(part.plan.kind), part.plan.bytes);
            part.started_at = cluster_.timeline().now();
            part.collective.start();
        });
    }
}

coll::Collective Collectives::plan(Part& part) {
    coll::Collectives& world = cluster_[part.rank].collectives();
    std::byte* input = part.input.base();
    std::byte* output = part.output.base();
    const std::size_t bytes = part.plan.bytes;
    switch (part.plan.kind) {
        case Kind::barrier: return world.barrier();
        case Kind::bcast: return world.bcast(output, bytes, part.plan.root);
        case Kind::allgather: return world.allgather(input, output, bytes);
        case Kind::alltoall: return world.alltoall(input, output, bytes);
        case Kind::allreduce: break;
    }
    return coll::Planner(world, coll::Form::nonblocking)
        .allreduce({input, output, static_cast<std::int64_t>(bytes)}, sum_of_bytes());
}

// Scatters the ranks over an imagined machine of three levels, differently for each operation.
coll::Collective Collectives::plan_by_level(Part& part) {
    std::array<std::vector<int>, 3> domains;
    for (int rank = 0; rank < cluster_.size(); ++rank)
        for (int level = 0; level < std::ssize(domains); ++level)
            domains[level].push_back(static_cast<int>(scrambled(scrambled(part.id) + rank) % 8) >> level);
    coll::Collectives& world = cluster_[part.rank].collectives();
    std::vector<std::size_t> peers(cluster_.size());
    std::iota(peers.begin(), peers.end(), 0);
    const std::vector<coll::Level> levels = coll::levels_of(
        peers, std::array<std::span<const int>, 3>{domains[0], domains[1], domains[2]}, part.id % 2 != 0);

    coll::Collective collective(world.resources().take());
    const coll::Steps steps(collective.schedule(), world.local(), Lane::collective,
                            world.next_tag(coll::Form::nonblocking));
    collective.schedule().set_reduction(sum_of_bytes());
    const coll::PackedBlocks input{part.input.base(), part.plan.bytes};
    const coll::PackedBlocks output{part.output.base(), part.plan.bytes};
    switch (part.plan.kind) {
        case Kind::barrier: barrier_by_level(steps, levels); break;
        case Kind::bcast: bcast_by_level(steps, levels, output(0), part.plan.root); break;
        case Kind::allgather:
            allgather_by_level(steps, levels, input(0), output, coll::Lengths::equal);
            break;
        default:
            allreduce_by_level(steps, levels,
                               {input.base, output.base, static_cast<std::int64_t>(input.bytes)});
    }
    return collective;
}

void Collectives::on_done(Part& part, p2p::Request& request) {
    Timeline& timeline = part.owner.cluster_.timeline();
    timeline.note("rank {} finishes collective {}", part.rank, part.id);
    part.finished_at = timeline.now();
    part.fault = request.outcome.fault;
    part.input.take_back(part.input_bytes);
    part.result = part.output.take_back(part.output_bytes);
    --part.owner.unfinished_;
    timeline.after({}, [&part] { part.collective = {}; });
}

Bytes Collectives::expected(const Part& part) const {
    const auto [kind, bytes, root] = part.plan;
    if (kind == Kind::barrier) return {};
    if (kind == Kind::bcast) return block_of(part.id, root, 0, bytes);
    Bytes result(kind == Kind::allreduce ? bytes : 0);
    for (int from = 0; from < cluster_.size(); ++from) {
        const Bytes block = block_of(part.id, from, kind == Kind::alltoall ? part.rank : 0, bytes);
        if (kind != Kind::allreduce)
            append(result, block);
        else
            for (std::size_t index = 0; index < bytes; ++index)
                result[index] = std::byte(static_cast<int>(result[index]) + static_cast<int>(block[index]));
    }
    return result;
}

void Collectives::verify() const {
    Bytes right;
    Duration last_start{};
    for (const Part& part : parts_) {
        if (part.rank == 0 || part.plan.kind == Kind::alltoall) right = expected(part);
        if (part.rank == 0) {
            last_start = {};
            for (int rank = 0; rank < cluster_.size(); ++rank)
                last_start = std::max(last_start, parts_[part.id * cluster_.size() + rank].started_at);
        }
        check(part.fault == Fault::none, "collective {} failed on rank {}", part.id, part.rank);
        check(part.result == right, "collective {} gave rank {} a wrong result", part.id, part.rank);
        check(part.plan.kind != Kind::barrier || part.finished_at >= last_start,
              "rank {} left barrier {} before all had come", part.rank, part.id);
        check(part.input.untouched() && part.output.untouched(),
              "collective {} wrote out of bounds or after its end on rank {}", part.id, part.rank);
    }
}

}  // namespace hawser::simulator
