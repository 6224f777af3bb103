// The collective operations of one communicator.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "coll/collective.hpp"
#include "coll/hierarchy.hpp"

namespace hawser::coll {

struct Media;

// On an intercommunicator, the root's group passes these and the other group the root's rank.
inline constexpr int root_is_me = -1;
inline constexpr int root_is_beside_me = -2;

// An operation is among all members. On an intercommunicator, what one group gives, the other gets.
// Members must plan their operations in the same order. Those planned here are made of messages alone,
// so members may then start them in any order.
//
//     coll::Collective exchange = collectives.allgather(&mine, all.data(), sizeof mine);
//     if (exchange.run().fault != Fault::none) ...      // Or start(), and watch request().
class Collectives {
public:
    // It refers to all three. `remote` is null but for an intercommunicator.
    Collectives(Resources& resources, const Team& local, const Team* remote = nullptr);
    ~Collectives();

    // For the layers above, on raw bytes. `bytes` is the length of one member's block.
    Collective barrier();
    Collective bcast(void* data, std::size_t bytes, int root);
    Collective allgather(const void* mine, void* all, std::size_t bytes);
    Collective alltoall(const void* sent, void* received, std::size_t bytes);
    Collective alltoallv(Blocks sent, Blocks received);
    // A record from every member of both groups. An intracommunicator leaves `remote` alone.
    Collective allgather_both(const void* mine, void* local, void* remote, std::size_t bytes);
    // Among some ranks of the local group, this one included, who alone take part. Records come in
    // the order of `ranks`. It is outside the common order: `tag` tells concurrent ones apart.
    Collective allgather_among(std::span<const int> ranks, int tag, const void* mine, void* all,
                               std::size_t bytes);

    // Runs a blocking call of an intracommunicator with no schedule, if its plan would be one stage that can
    // start now. If it returns null, the call must be planned.
    template <CollectiveKind Kind>
    const p2p::Outcome* run_inline(const StageCall& call);

    // False only if the plan of such a call is sure to have no stage. `bytes` is one member's part.
    bool may_have_stage(CollectiveKind kind, std::size_t bytes);

    // Null in a job on one host, and for an intercommunicator.
    const Hierarchy* hierarchy();
    // Not for an intercommunicator.
    Media& media() { return media_ ? *media_ : make_media(); }

    Resources& resources() const { return resources_; }
    const Team& local() const { return local_; }
    const Team* remote() const { return remote_; }

    // The tag of the next operation in the common order.
    int next_tag(Form form);
    // How many tags have been given out in that order.
    std::uint64_t calls() const { return calls_; }
    // A persistent operation's tag is never used again: only its own rank knows when it is freed.
    static constexpr std::uint32_t persistent_tags = 1U << 30;
    bool has_persistent_tags() const { return persistent_planned_ < persistent_tags; }

private:
    [[gnu::noinline]] Media& make_media();
    // It takes a copy, so that the caller's has no address and can stay in registers.
    [[gnu::noinline]] const p2p::Outcome* run_by_rdma(StageCall call);

    std::unique_ptr<Media> media_;
    std::unique_ptr<const Hierarchy> hierarchy_;
    std::uint64_t calls_ = 0;
    Resources& resources_;
    const Team& local_;
    const Team* remote_;
    std::array<std::uint32_t, 2> planned_{};  // Blocking and nonblocking operations.
    std::uint32_t persistent_planned_ = 0;
};

}  // namespace hawser::coll
