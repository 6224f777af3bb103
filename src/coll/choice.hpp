// Which media, levels and algorithms a collective uses.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "base/result.hpp"

namespace hawser::coll {

// Collectives that share their algorithms, such as allgather and allgatherv, are one kind.
enum class CollectiveKind : std::uint8_t {
    barrier,
    bcast,
    gather,
    scatter,
    allgather,
    alltoall,
    reduce,
    allreduce,
    reduce_scatter,
    scan,
};
inline constexpr std::size_t kind_count = static_cast<std::size_t>(CollectiveKind::scan) + 1;

enum class Algorithm : std::uint8_t {
    binomial,
    bruck,
    chain,
    dissemination,
    halving_doubling,
    halving_gather,
    linear,
    pairwise,
    pairwise_ring,
    recursive_doubling,
    recursive_halving,
    ring,
    scatter_allgather,
    two_halvings,
    two_trees,
};

// A team is `across_hosts` only if all of its members know that it is.
enum class Spread : bool { one_host, across_hosts };

// What a fast network carries in the time that one message costs: 100 Gbit/s for 2 µs.
inline constexpr std::size_t latency_bytes = 25 << 10;

class Choice {
public:
    // From the `collectives` and `reproducible` settings.
    static Result<Choice> parse(std::string_view setting, bool reproducible);

    // From this size on, calls of this kind are made of messages, which can go from device to device.
    static constexpr std::size_t least_bytes_on_devices = 1 << 20;
    void prefer_devices(CollectiveKind kind);

    // Every member must pass the same values. The table in choice.cpp says what `bytes` counts.
    Algorithm operator()(CollectiveKind kind, int members, std::size_t bytes, Spread spread) const;
    // Whether members that have shared slots use them. `bytes` is one member's part.
    bool uses_slots(CollectiveKind kind, int members, std::size_t bytes) const;
    // Whether members that can write into each other's memory by RDMA do so.
    bool uses_rdma(CollectiveKind kind, int members) const;
    // Whether a team that has a hierarchy works level by level.
    bool goes_by_level(CollectiveKind kind) const;

private:
    Result<> force(std::string_view pair);

    std::array<std::optional<Algorithm>, kind_count> forced_;
    std::array<std::size_t, kind_count> slots_below_{};  // 0 for a kind that is forced.
    bool reproducible_ = false;
};

}  // namespace hawser::coll
