#include <limits.h>

#include "helpers.h"

typedef struct {
    int count;
    int* ranks;
} Model;

static Model empty_model(void) { return (Model){0, ints(world_size)}; }

static Model random_model(void) {
    Model model = empty_model();
    for (int rank = 0; rank < world_size; rank++) {
        const int place = (int)shared_random(rank + 1);
        model.ranks[rank] = model.ranks[place];
        model.ranks[place] = rank;
    }
    model.count = (int)shared_random(world_size + 1);
    return model;
}

static int has(Model model, int rank) {
    for (int i = 0; i < model.count; i++)
        if (model.ranks[i] == rank) return 1;
    return 0;
}

static Model appended(Model result, Model source, Model other, int if_in_other) {
    for (int i = 0; i < source.count; i++)
        if (has(other, source.ranks[i]) == if_in_other) result.ranks[result.count++] = source.ranks[i];
    return result;
}

static void check_group(MPI_Group group, Model model) {
    check_and_free_group(group, model.count, model.ranks);
}

static Model whole_world(void) {
    Model model = empty_model();
    for (; model.count < world_size; model.count++) model.ranks[model.count] = model.count;
    return model;
}

TEST(group_algebra_matches_a_model) {
    for (int round = 0; round < 300; round++) {
        const Model a = random_model(), b = random_model();
        MPI_Group first = group_of_world_ranks(a.count, a.ranks), made;
        MPI_Group second = group_of_world_ranks(b.count, b.ranks);
        MPI_Group_union(first, second, &made);
        check_group(made, appended(appended(empty_model(), a, a, 1), b, a, 0));
        MPI_Group_difference(first, second, &made);
        check_group(made, appended(empty_model(), a, b, 0));
        MPI_Group_intersection(first, second, &made);
        const Model both = appended(empty_model(), a, b, 1);
        check_group(made, both);

        int result, expected = MPI_UNEQUAL;
        if (both.count == a.count && both.count == b.count)
            expected = memcmp(a.ranks, b.ranks, sizeof(int) * a.count) == 0 ? MPI_IDENT : MPI_SIMILAR;
        MPI_Group_compare(first, second, &result);
        CHECK_EQ(result, expected);
        check_group(first, a);
        check_group(second, b);
    }
}

TEST(group_ranges_and_exclusions_match_a_model) {
    MPI_Group world, made;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    for (int round = 0; round < 200; round++) {
        const int first = (int)shared_random(world_size), last = (int)shared_random(world_size);
        const int stride = (1 + (int)shared_random(3)) * (first <= last ? 1 : -1);
        int range[1][3] = {{first, last, stride}};
        Model chosen = empty_model();
        for (int step = 0; step <= (last - first) / stride; step++)
            chosen.ranks[chosen.count++] = first + step * stride;
        const Model others = appended(empty_model(), whole_world(), chosen, 0);
        MPI_Group_range_incl(world, 1, range, &made);
        check_group(made, chosen);
        MPI_Group_range_excl(world, 1, range, &made);
        check_group(made, others);
        MPI_Group_excl(world, chosen.count, chosen.ranks, &made);
        check_group(made, others);
    }
    MPI_Group_free(&world);
}

TEST(group_translation_keeps_proc_null_and_marks_outsiders) {
    MPI_Group world;
    int given[] = {MPI_PROC_NULL, 0}, translated[2];
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(world, 2, given, MPI_GROUP_EMPTY, translated);
    CHECK_EQ(translated[0], MPI_PROC_NULL);
    CHECK_EQ(translated[1], MPI_UNDEFINED);
    MPI_Group_free(&world);
}

TEST(group_calls_refuse_bad_input) {
    MPI_Group world, made;
    int twice[] = {0, 0}, number;
    int still[1][3] = {{0, 0, 0}}, away[1][3] = {{0, 1, -1}}, endless[1][3] = {{0, INT_MAX, 1}};
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    CHECK_REFUSED(MPI_Group_incl(world, 1, &world_size, &made), MPI_ERR_RANK,
                  "MPI_Group_incl: ranks[0] names rank %d; it must be 0 to %d", world_size, world_size - 1);
    CHECK_REFUSED(MPI_Group_excl(world, 2, twice, &made), MPI_ERR_RANK, "ranks[1] names rank 0 again");
    CHECK_REFUSED(MPI_Group_incl(world, -1, twice, &made), MPI_ERR_ARG, "n is -1");
    CHECK_REFUSED(MPI_Group_incl(world, 1, NULL, &made), MPI_ERR_ARG, "ranks is a null pointer");
    CHECK_REFUSED(MPI_Group_range_incl(world, 1, still, &made), MPI_ERR_ARG, "stride 0");
    CHECK_REFUSED(MPI_Group_range_incl(world, 1, away, &made), MPI_ERR_ARG, "stride -1");
    CHECK_REFUSED(MPI_Group_range_excl(world, 1, endless, &made), MPI_ERR_RANK, "rank %d", world_size);
    CHECK_REFUSED(MPI_Group_translate_ranks(world, 1, &world_size, world, &number), MPI_ERR_RANK,
                  "ranks1[0]");
    CHECK_REFUSED(MPI_Group_union(world, MPI_GROUP_NULL, &made), MPI_ERR_GROUP, "group2");
    MPI_Group stale = world;
    MPI_Group_free(&world);
    CHECK_REFUSED(MPI_Group_size(stale, &number), MPI_ERR_GROUP, "group");
    CHECK_REFUSED(MPI_Group_free(&stale), MPI_ERR_GROUP, "group");
}
