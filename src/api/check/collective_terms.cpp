#include "api/check/collective_terms.hpp"

#include <algorithm>

#include "api/coll/arguments.hpp"
#include "api/datatype/op_object.hpp"

namespace hawser::api::checking {
namespace {

using coll::CollectiveKind;
using coll::Procedure;
using Shares = std::vector<CollectiveNote::Share>;

class TermsReader {
public:
    TermsReader(const Arguments& arguments, const Signatures& signatures, Work& work)
        : arguments_(arguments), signatures_(signatures), work_(work) {}

    CollectiveNote::Terms read() {
        const std::optional<CollectiveKind> kind = coll::kind_of(arguments_.collective);
        if (!kind) {
            read_neighbourhood();
            return terms_;
        }
        switch (*kind) {
            case CollectiveKind::bcast: read_bcast(); break;
            case CollectiveKind::gather: read_rooted(sent_, terms_.given, received_, terms_.expected); break;
            case CollectiveKind::scatter: read_rooted(received_, terms_.expected, sent_, terms_.given); break;
            case CollectiveKind::allgather: read_allgather(); break;
            case CollectiveKind::alltoall: read_alltoall(); break;
            case CollectiveKind::barrier: break;
            default: read_reduction(); break;
        }
        // The call itself refuses buffers that start together, or else takes them for MPI_IN_PLACE.
        if (sent_.address == received_.address && arguments_.collective != Procedure::bcast)
            std::erase_if(work_.regions, [](const Region& region) { return !region.written; });
        return terms_;
    }

private:
    static Region block(const Data& data, int index) {
        const bool varies = data.counts || data.displacements;
        if (varies && !(data.counts && data.displacements && (data.types || data.type.bits != 0)))
            Call::fail(MPI_ERR_ARG, "an array is a null pointer");
        const Count count = varies ? data.counts[index] : data.count;
        if (count == 0) return Region::of(data.name, nullptr, 0, MPI_DATATYPE_NULL, false);
        const DatatypeHandle type = data.types ? data.types[index] : data.type;
        const auto unit = static_cast<std::uint64_t>(data.types ? 1 : committed_type(type, "").extent());
        const std::uint64_t units =
            varies ? data.displacements[index] : static_cast<std::uint64_t>(count) * index;
        return Region::of(data.name,
                          datatype::displaced(data.address, static_cast<std::int64_t>(units * unit)), count,
                          type, data.use != Use::read);
    }

    // Blocks that follow one another make one region, so that it is seen if they run past their variable.
    void add(const Region& next) {
        if (!work_.regions.empty() && next.buffer.bytes != 0)
            if (Region& last = work_.regions.back();
                last.name == next.name && last.type.get() == next.type.get() &&
                last.origin() + last.count * last.type->type().extent() == next.origin()) {
                last = Region::of(last.name, last.address, last.count + next.count, last.type->handle,
                                  last.written);
                return;
            }
        work_.add(next);
    }

    void take_one(const Region& region, Shares& shares) {
        work_.add(region);
        shares.push_back({every_rank, signatures_.of(region)});
    }

    // A block for each of the peers.
    void take_all(const Data& data, Shares& shares) {
        const Team& peers = comm_.peers();
        if (!data.counts && !data.displacements) {
            const Region first = Region::of(data);
            shares.push_back({every_rank, signatures_.of(first)});
            if (first.type)
                work_.add(Region::of(data.name, data.address,
                                     total_count(data.count, peers.size(), first.type->type(), ""), data.type,
                                     first.written));
            return;
        }
        for (int rank = 0; rank < peers.size(); ++rank) {
            const Region region = block(data, rank);
            add(region);
            shares.push_back({job_rank(peers.group()[rank]), signatures_.of(region)});
        }
    }

    Root take_root() {
        const Root root(comm_, arguments_.root);
        if (root.rank == coll::root_is_beside_me) return root;
        terms_.root = job_rank(root.is_me ? comm_.local().group()[rank_] : comm_.peers().group()[root.rank]);
        terms_.root_argument = root.has_block() ? std::to_string(root.rank) : "MPI_ROOT";
        return root;
    }

    void read_bcast() {
        const Root root = take_root();
        if (root.rank != coll::root_is_beside_me)
            take_one(Region::of(sent_.name, sent_.address, sent_.count, sent_.type, !root.is_me),
                     root.is_me ? terms_.given : terms_.expected);
    }

    void read_rooted(const Data& own, Shares& own_shares, const Data& roots, Shares& roots_shares) {
        const Root root = take_root();
        if (root.has_block() && !(root.is_me && own.address == MPI_IN_PLACE))
            take_one(Region::of(own), own_shares);
        if (root.is_me) take_all(roots, roots_shares);
    }

    void read_allgather() {
        if (in_place(comm_, sent_.address))
            terms_.given.push_back({every_rank, signatures_.of(block(received_, rank_))});
        else
            take_one(Region::of(sent_), terms_.given);
        take_all(received_, terms_.expected);
    }

    void read_alltoall() {
        take_all(received_, terms_.expected);
        if (in_place(comm_, sent_.address))
            terms_.given = terms_.expected;
        else
            take_all(sent_, terms_.given);
    }

    void read_reduction() {
        const Procedure procedure = arguments_.collective;
        bool gives = true;
        bool gets = procedure != Procedure::exscan || rank_ != 0;
        if (procedure == Procedure::reduce) {
            const Root root = take_root();
            gives = root.has_block();
            gets = root.is_me;
            if (!gives && !gets) return;
        }
        Count whole = sent_.count;
        Count result = whole;
        if (procedure == Procedure::reduce_scatter_block)
            whole = total_count(result, comm_.local().size(), committed_type(sent_.type, ""), "");
        if (procedure == Procedure::reduce_scatter) {
            check_array(sent_.counts, 1, "");
            whole = 0;
            for (int rank = 0; rank < comm_.local().size(); ++rank)
                if (__builtin_add_overflow(whole, sent_.counts[rank], &whole))
                    Call::fail(MPI_ERR_COUNT, "too many");
            result = sent_.counts[rank_];
        }
        const bool replacing = gives && in_place(comm_, sent_.address);
        if (gives && !replacing) work_.add(Region::of(sent_.name, sent_.address, whole, sent_.type, false));
        if (gets || replacing)
            work_.add(
                Region::of(received_.name, received_.address, replacing ? whole : result, sent_.type, true));

        const datatype::Datatype& type = committed_type(sent_.type, "");
        check_count(whole, type, "");
        terms_.given = terms_.expected = {{every_rank, signatures_.of(type, whole)}};
        const OpObject& op = Call::object(arguments_.op, "op");
        terms_.op = op.name ? op.name : "an operation of the program's";
    }

    void read_neighbourhood() {
        const comm::Topology* topology = comm_.topology();
        if (!topology) Call::fail(MPI_ERR_TOPOLOGY, "comm has no topology");
        const bool same_to_all = arguments_.collective == Procedure::neighbor_allgather ||
                                 arguments_.collective == Procedure::neighbor_allgatherv;
        take_neighbours(sent_, topology->destinations(), same_to_all, terms_.given);
        take_neighbours(received_, topology->sources(), false, terms_.expected);
    }

    // Blocks are compared only where there is a single edge between two ranks.
    void take_neighbours(const Data& data, std::span<const int> neighbours, bool same_to_all,
                         Shares& shares) {
        bool added = false;
        for (int index = 0; index < std::ssize(neighbours); ++index) {
            const int neighbour = neighbours[index];
            if (neighbour == comm::no_rank) continue;
            const Region region = block(data, same_to_all ? 0 : index);
            if (!std::exchange(added, true) || !same_to_all) add(region);
            if (std::ranges::count(neighbours, neighbour) == 1)
                shares.push_back({job_rank(comm_.local().group()[neighbour]), signatures_.of(region)});
        }
    }

    const Arguments& arguments_;
    const Signatures& signatures_;
    Work& work_;
    const Comm& comm_ = *work_.comm;
    const int rank_ = comm_.local().rank();
    const Data& sent_ = arguments_.data[0];
    const Data& received_ = arguments_.data[1];
    CollectiveNote::Terms terms_;
};

}  // namespace

CollectiveNote::Terms collective_terms(const Arguments& arguments, const Signatures& signatures, Work& work) {
    CollectiveNote::Terms terms = TermsReader(arguments, signatures, work).read();
    for (Shares* shares : {&terms.given, &terms.expected})
        std::ranges::sort(*shares, {}, &CollectiveNote::Share::rank);
    return terms;
}

}  // namespace hawser::api::checking
