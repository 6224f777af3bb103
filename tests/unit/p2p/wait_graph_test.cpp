#include "p2p/wait_graph.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace hawser::p2p {
namespace {

constexpr unsigned ranks = 6;
constexpr Stall present = 2;

PeerId peer(unsigned rank) { return static_cast<PeerId>(rank); }

// Some ranks have not reported, and some edges are from an earlier stall.
WaitGraph random_graph(std::mt19937& random) {
    WaitGraph graph;
    for (unsigned rank = 0; rank < ranks; ++rank) {
        if (random() % 6 == 0) continue;
        WaitReport& report = graph[peer(rank)] = {present, std::vector<WaitReport::Need>(1 + random() % 2)};
        for (WaitReport::Need& need : report.needs)
            for (auto helpers = 1 + random() % 2; helpers > 0; --helpers)
                need.push_back({peer(random() % ranks), Want::message, present - (random() % 10 == 0)});
    }
    return graph;
}

// The definition: each rank of the set has a need that nobody outside it can meet.
bool closed(const WaitGraph& graph, unsigned set) {
    const auto inside = [&](const WaitReport::Edge& edge) {
        return (set >> index_of(edge.helper) & 1U) != 0 && edge.stall == present;
    };
    for (unsigned rank = 0; rank < ranks; ++rank) {
        if ((set >> rank & 1U) == 0) continue;
        const auto found = graph.find(peer(rank));
        if (found == graph.end() ||
            std::none_of(found->second.needs.begin(), found->second.needs.end(),
                         [&](const auto& need) { return std::all_of(need.begin(), need.end(), inside); }))
            return false;
    }
    return true;
}

TEST(WaitGraphs, a_deadlock_is_found_exactly_when_some_set_waits_only_for_itself) {
    int deadlocks = 0;
    for (unsigned seed = 0; seed < 2000; ++seed) {
        std::mt19937 random(seed);
        const WaitGraph graph = random_graph(random);
        bool expected = false;
        for (unsigned set = 1; set < 1U << ranks; set += 2) expected |= closed(graph, set);
        unsigned found = 0;
        for (const auto& entry : deadlock_of(peer(0), graph)) found |= 1U << index_of(entry.first);
        ASSERT_EQ(found != 0, expected) << "seed " << seed;
        ASSERT_TRUE(closed(graph, found)) << "seed " << seed;
        deadlocks += expected;
    }
    EXPECT_GT(deadlocks, 100);
    EXPECT_LT(deadlocks, 1900);
}

}  // namespace
}  // namespace hawser::p2p
