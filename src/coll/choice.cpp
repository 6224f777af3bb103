#include "coll/choice.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <limits>

#include "base/settings_sources.hpp"
#include "base/text.hpp"
#include "coll/slots/layout.hpp"

namespace hawser::coll {
namespace {

// In the order of their enumerations.
constexpr std::array<std::string_view, kind_count> kind_names{
    "barrier",  "bcast",  "gather",    "scatter",        "allgather",
    "alltoall", "reduce", "allreduce", "reduce_scatter", "scan"};
constexpr auto algorithm_names = std::to_array<std::string_view>(
    {"binomial", "bruck", "chain", "dissemination", "halving_doubling", "halving_gather", "linear",
     "pairwise", "pairwise_ring", "recursive_doubling", "recursive_halving", "ring", "scatter_allgather",
     "two_halvings", "two_trees"});

// A rule's bytes may be for each member, or it may be only for teams whose size is a power of two.
enum Condition : std::uint8_t { none, per_member, powers_of_two };

struct Rule {
    bool fits(std::size_t members, std::size_t bytes) const {
        if (condition == powers_of_two && !std::has_single_bit(members)) return false;
        return members <= most_members && (condition == per_member ? bytes / members : bytes) <= most_bytes;
    }

    CollectiveKind kind;
    std::size_t most_members;
    std::size_t most_bytes;
    Algorithm algorithm;
    Condition condition = none;
};

constexpr std::size_t any = std::numeric_limits<std::size_t>::max();
constexpr std::size_t kibibyte = 1024;
constexpr std::size_t mebibyte = 1024 * kibibyte;

// A kind's first rule that fits decides, and its last fits everything. Bytes are those of one
// block for gather, scatter and alltoall, and those of the whole result or vector for the others.
// These come from the model of a network in docs/scale.md, and have every algorithm.
// clang-format off
constexpr auto network_rules = std::to_array<Rule>({
    {CollectiveKind::barrier,        any, any,            Algorithm::dissemination},
    {CollectiveKind::bcast,          2,   any,            Algorithm::binomial},
    {CollectiveKind::bcast,          any, 64 * kibibyte,  Algorithm::binomial},
    {CollectiveKind::bcast,          16,  1 * mebibyte,   Algorithm::scatter_allgather},
    {CollectiveKind::bcast,          any, any,            Algorithm::two_trees},
    {CollectiveKind::gather,         6,   any,            Algorithm::linear},
    {CollectiveKind::gather,         any, latency_bytes,  Algorithm::binomial},
    {CollectiveKind::gather,         any, any,            Algorithm::linear},
    {CollectiveKind::scatter,        6,   any,            Algorithm::linear},
    {CollectiveKind::scatter,        any, latency_bytes,  Algorithm::binomial},
    {CollectiveKind::scatter,        any, any,            Algorithm::linear},
    {CollectiveKind::allgather,      3,   any,            Algorithm::ring},
    {CollectiveKind::allgather,      any, latency_bytes,  Algorithm::bruck, per_member},
    {CollectiveKind::allgather,      any, any,            Algorithm::ring},
    {CollectiveKind::alltoall,       6,   any,            Algorithm::pairwise},
    {CollectiveKind::alltoall,       any, 4 * kibibyte,   Algorithm::bruck},
    {CollectiveKind::alltoall,       any, any,            Algorithm::pairwise},
    {CollectiveKind::reduce,         2,   any,            Algorithm::binomial},
    {CollectiveKind::reduce,         any, 64 * kibibyte,  Algorithm::binomial},
    {CollectiveKind::reduce,         any, 1 * mebibyte,   Algorithm::halving_gather},
    {CollectiveKind::reduce,         any, 32 * mebibyte,  Algorithm::halving_gather, powers_of_two},
    {CollectiveKind::reduce,         any, any,            Algorithm::two_trees},
    {CollectiveKind::allreduce,      any, 32 * kibibyte,  Algorithm::recursive_doubling},
    {CollectiveKind::allreduce,      any, any,            Algorithm::halving_doubling, powers_of_two},
    {CollectiveKind::allreduce,      16,  any,            Algorithm::pairwise_ring},
    {CollectiveKind::allreduce,      any, 256 * kibibyte, Algorithm::halving_doubling},
    {CollectiveKind::allreduce,      any, 32 * kibibyte,  Algorithm::two_halvings, per_member},
    {CollectiveKind::allreduce,      any, any,            Algorithm::pairwise_ring},
    {CollectiveKind::reduce_scatter, 6,   any,            Algorithm::pairwise},
    {CollectiveKind::reduce_scatter, 16,  4 * kibibyte,   Algorithm::recursive_halving, per_member},
    {CollectiveKind::reduce_scatter, 16,  any,            Algorithm::pairwise},
    {CollectiveKind::reduce_scatter, any, 256 * kibibyte, Algorithm::recursive_halving},
    {CollectiveKind::reduce_scatter, any, 32 * kibibyte,  Algorithm::two_halvings, per_member},
    {CollectiveKind::reduce_scatter, any, any,            Algorithm::pairwise},
    {CollectiveKind::scan,           2,   any,            Algorithm::recursive_doubling},
    {CollectiveKind::scan,           any, 128 * kibibyte, Algorithm::recursive_doubling},
    {CollectiveKind::scan,           32,  any,            Algorithm::chain},
    {CollectiveKind::scan,           any, 256 * kibibyte, Algorithm::recursive_doubling},
    {CollectiveKind::scan,           any, 32 * kibibyte,  Algorithm::two_trees, per_member},
    {CollectiveKind::scan,           any, any,            Algorithm::chain},
});

// On one host a message costs little and copying is most of the time, so forwarding pays less often.
constexpr auto one_host_rules = std::to_array<Rule>({
    {CollectiveKind::barrier,        any, any,            Algorithm::dissemination},
    {CollectiveKind::bcast,          4,   any,            Algorithm::binomial},
    {CollectiveKind::bcast,          any, 256 * kibibyte, Algorithm::binomial},
    {CollectiveKind::bcast,          any, any,            Algorithm::scatter_allgather},
    {CollectiveKind::gather,         16,  any,            Algorithm::linear},
    {CollectiveKind::gather,         any, 1 * kibibyte,   Algorithm::binomial},
    {CollectiveKind::gather,         any, any,            Algorithm::linear},
    {CollectiveKind::scatter,        16,  any,            Algorithm::linear},
    {CollectiveKind::scatter,        any, 1 * kibibyte,   Algorithm::binomial},
    {CollectiveKind::scatter,        any, any,            Algorithm::linear},
    {CollectiveKind::allgather,      3,   any,            Algorithm::ring},
    {CollectiveKind::allgather,      16,  16 * kibibyte,  Algorithm::bruck},
    {CollectiveKind::allgather,      16,  any,            Algorithm::ring},
    {CollectiveKind::allgather,      any, 256 * kibibyte, Algorithm::bruck},
    {CollectiveKind::allgather,      any, any,            Algorithm::ring},
    {CollectiveKind::alltoall,       16,  any,            Algorithm::pairwise},
    {CollectiveKind::alltoall,       any, 256,            Algorithm::bruck},
    {CollectiveKind::alltoall,       any, any,            Algorithm::pairwise},
    {CollectiveKind::reduce,         3,   any,            Algorithm::binomial},
    {CollectiveKind::reduce,         any, 64 * kibibyte,  Algorithm::binomial},
    {CollectiveKind::reduce,         any, any,            Algorithm::halving_gather},
    {CollectiveKind::allreduce,      any, 16 * kibibyte,  Algorithm::recursive_doubling},
    {CollectiveKind::allreduce,      2,   any,            Algorithm::halving_doubling},
    {CollectiveKind::allreduce,      16,  any,            Algorithm::pairwise_ring},
    {CollectiveKind::allreduce,      any, any,            Algorithm::halving_doubling},
    {CollectiveKind::reduce_scatter, 8,   any,            Algorithm::pairwise},
    {CollectiveKind::reduce_scatter, any, 256 * kibibyte, Algorithm::recursive_halving},
    {CollectiveKind::reduce_scatter, any, any,            Algorithm::pairwise},
    {CollectiveKind::scan,           any, any,            Algorithm::recursive_doubling},
});

// This table comes before those two, which choose only for what it leaves to messages. A plan uses RDMA among
// all members if it can. Otherwise it goes level by level, with shared slots within a host.
//
// Slots pay where one chunk has many readers, or goes both ways, or is reduced as it is read. A block with one
// reader that goes only one way, or is large, is better off as a message, which has more ways to travel.
// With RDMA every member writes to every other, which for an allgather soon costs more than forwarding does.
enum class ByLevel : std::uint8_t { never, always, unless_reproducible };
struct PlanRule {
    std::size_t most_members_for_rdma = 0;
    ByLevel by_level = ByLevel::never;
    std::size_t most_slot_bytes_for_two = 0;
    std::size_t most_members_for_slots = 0;
    std::size_t most_slot_bytes_of_all = any;
};
constexpr std::array<PlanRule, kind_count> plan_rules{{
    /* barrier */        {any, ByLevel::always,              any,            any},
    /* bcast */          {0,   ByLevel::always,              1 * kibibyte,   any},
    /* gather */         {},
    /* scatter */        {},
    /* allgather */      {64,  ByLevel::always,              128 * kibibyte, any},
    /* alltoall */       {any, ByLevel::never,               128 * kibibyte, slots::most_paired_members, 256 * kibibyte},
    /* reduce */         {0,   ByLevel::unless_reproducible, any,            any},
    /* allreduce */      {0,   ByLevel::unless_reproducible, any,            any},
    /* reduce_scatter */ {},
    /* scan */           {},
}};
// clang-format on

using FirstRules = std::array<const Rule*, kind_count>;

constexpr FirstRules first_of_each(std::span<const Rule> table) {
    FirstRules first{};
    for (std::size_t index = table.size(); index-- > 0;)
        first[static_cast<std::size_t>(table[index].kind)] = &table[index];
    return first;
}

constexpr FirstRules first_network_rules = first_of_each(network_rules);
constexpr FirstRules first_one_host_rules = first_of_each(one_host_rules);

Error bad_setting(std::string_view problem, std::span<const std::string_view> known) {
    return {Fault::invalid,
            fmt::format("setting collectives (HAWSER_COLLECTIVES): {} {}", problem, fmt::join(known, ", ")) +
                setting_origin("collectives")};
}

}  // namespace

Result<Choice> Choice::parse(std::string_view setting, bool reproducible) {
    Choice choice;
    choice.reproducible_ = reproducible;
    for (const std::string_view pair : split(setting, ','))
        if (auto forced = choice.force(pair); !forced) return forced.error();
    for (std::size_t index = 0; index < kind_count; ++index)
        choice.slots_below_[index] = choice.forced_[index] ? 0 : SIZE_MAX;
    return choice;
}

void Choice::prefer_devices(CollectiveKind kind) {
    std::size_t& limit = slots_below_[static_cast<std::size_t>(kind)];
    limit = std::min(limit, least_bytes_on_devices);
}

Result<> Choice::force(std::string_view pair) {
    const std::vector<std::string_view> words = split(pair, ':');
    if (words.size() != 2)
        return bad_setting(fmt::format("'{}' is not collective:algorithm; the collectives are", pair),
                           kind_names);
    const std::size_t kind = std::find(kind_names.begin(), kind_names.end(), words[0]) - kind_names.begin();
    if (kind == kind_count)
        return bad_setting(fmt::format("there is no collective '{}'; there are", words[0]), kind_names);

    std::vector<std::string_view> known;
    for (const Rule& rule : network_rules) {
        if (rule.kind != static_cast<CollectiveKind>(kind)) continue;
        const std::string_view name = algorithm_names[static_cast<std::size_t>(rule.algorithm)];
        if (name == words[1]) {
            forced_[kind] = rule.algorithm;
            return {};
        }
        if (std::find(known.begin(), known.end(), name) == known.end()) known.push_back(name);
    }
    return bad_setting(fmt::format("{} has no algorithm '{}'; it has", words[0], words[1]), known);
}

Algorithm Choice::operator()(CollectiveKind kind, int members, std::size_t bytes, Spread spread) const {
    const auto index = static_cast<std::size_t>(kind);
    if (forced_[index]) return *forced_[index];
    // Scans group their operands by algorithm, so only one of them gives the same bits for any count.
    if (kind == CollectiveKind::scan && reproducible_) return Algorithm::recursive_doubling;
    const Rule* rule = (spread == Spread::one_host ? first_one_host_rules : first_network_rules)[index];
    while (!rule->fits(members, bytes)) ++rule;
    return rule->algorithm;
}

bool Choice::uses_slots(CollectiveKind kind, int members, std::size_t bytes) const {
    const auto index = static_cast<std::size_t>(kind);
    const PlanRule& rule = plan_rules[index];
    if (bytes >= slots_below_[index]) return false;
    if (members == 2) return bytes <= rule.most_slot_bytes_for_two;
    return static_cast<std::size_t>(members) <= rule.most_members_for_slots &&
           bytes <= rule.most_slot_bytes_of_all / members;
}

bool Choice::uses_rdma(CollectiveKind kind, int members) const {
    const auto index = static_cast<std::size_t>(kind);
    return !forced_[index] && static_cast<std::size_t>(members) <= plan_rules[index].most_members_for_rdma;
}

bool Choice::goes_by_level(CollectiveKind kind) const {
    const auto index = static_cast<std::size_t>(kind);
    const ByLevel rule = plan_rules[index].by_level;
    return !forced_[index] &&
           (rule == ByLevel::always || (rule == ByLevel::unless_reproducible && !reproducible_));
}

}  // namespace hawser::coll
