// The compact forms of where ranks are, against plain lists.
#include "job/rank_layout.hpp"

#include <gtest/gtest.h>

#include <random>

#include "coll/hierarchy.hpp"

namespace hawser::job {
namespace {

std::vector<int> dealt(int ranks, int block, int hosts) {
    std::vector<int> host_of(ranks);
    for (int rank = 0; rank < ranks; ++rank) host_of[rank] = rank / block % hosts;
    return host_of;
}

TEST(RankLayout, is_one_run_for_the_usual_mappings) {
    for (const auto& [block, hosts] : {std::pair(128, 782), {1, 782}, {4, 782}})
        EXPECT_EQ(RankLayout::of(dealt(100'000, block, hosts)).runs.size(), 1U);
}

void expect_same_levels(const std::vector<coll::Level>& found, const std::vector<coll::Level>& listed,
                        int ranks) {
    ASSERT_EQ(found.size(), listed.size());
    for (int rank = 0; rank < ranks && !found.empty(); ++rank) {
        const int domain = listed[0].domain_of(rank);
        ASSERT_EQ(found[0].domain_of(rank), domain);
        ASSERT_EQ(found[0].place(rank), listed[0].place(rank));
        ASSERT_EQ(found[0].leaders()[domain], listed[0].firsts()[domain]);
        ASSERT_EQ(found[0].series_of(domain).size(), std::ssize(listed[0].members(domain)));
        ASSERT_EQ(found[0].series_of(domain)[found[0].place(rank)], rank);
    }
}

TEST(RankLayout, gives_every_host_and_level_that_a_list_would) {
    std::mt19937 random(3);
    const auto up_to = [&](int most) { return 1 + static_cast<int>(random() % most); };
    for (int round = 0; round < 3000; ++round) {
        std::vector<int> host_of = dealt(up_to(24), up_to(5), up_to(7));
        const int ranks = static_cast<int>(host_of.size());
        for (int changes = round % 3; changes != 0; --changes) host_of[up_to(ranks) - 1] = up_to(7) - 1;
        const RankLayout layout = RankLayout::of(host_of);
        for (int rank = 0; rank < ranks; ++rank) ASSERT_EQ(layout.host_of(rank), host_of[rank]);
        const coll::Hierarchy hierarchy(Team(make_ref<Group>(PeerId{}, ranks), 0, {}, {ContextId{}}), layout);
        expect_same_levels(hierarchy.levels, coll::level_of_hosts(host_of, false), ranks);
        expect_same_levels(hierarchy.ordered_levels, coll::level_of_hosts(host_of, true), ranks);
    }
}

}  // namespace
}  // namespace hawser::job
