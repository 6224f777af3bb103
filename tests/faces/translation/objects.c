/* Handles, enumerations and strings. */
#include <dlfcn.h>
#include <string.h>

#include "harness.h"

TEST(this_is_hawser) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0, version = 0, subversion = 0, level = -1;
    MPI_Get_library_version(text, &length);
    CHECK(strstr(text, "Hawser") != NULL);
    CHECK_EQ(length, strlen(text));
    MPI_Get_version(&version, &subversion);
    CHECK(version * 10 + subversion >= MPI_VERSION * 10 + MPI_SUBVERSION);
    MPI_Query_thread(&level);
    CHECK(level == MPI_THREAD_SINGLE || level == MPI_THREAD_FUNNELED || level == MPI_THREAD_SERIALIZED ||
          level == MPI_THREAD_MULTIPLE);
}

/* Asks as programs do that work with several ABIs. */
TEST(only_the_standard_abi_has_a_version) {
    int (*get_version)(int*, int*) =
        (int (*)(int*, int*))dlsym(dlopen(NULL, RTLD_NOW), "MPI_Abi_get_version");
    int major = 0, minor = 0;
    if (get_version) get_version(&major, &minor);
#if defined(MPI_ABI_VERSION)
    CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
#elif defined(OPEN_MPI)
    CHECK(!get_version);
#else
    CHECK(major == -1 && minor == -1);
#endif
}

#define NAMED(type) \
    { type, #type }

TEST(predefined_datatypes_go_in_and_come_back) {
    const struct {
        MPI_Datatype type;
        const char* name;
    } types[] = {
        NAMED(MPI_CHAR),      NAMED(MPI_INT),      NAMED(MPI_DOUBLE),     NAMED(MPI_BYTE),
        NAMED(MPI_FLOAT_INT), NAMED(MPI_2INT),     NAMED(MPI_DOUBLE_INT), NAMED(MPI_LONG_DOUBLE_INT),
        NAMED(MPI_AINT),      NAMED(MPI_UINT64_T), NAMED(MPI_REAL8),      NAMED(MPI_C_DOUBLE_COMPLEX)};
    enum { count = sizeof types / sizeof types[0] };
    int lengths[count], integers[count + 1], length = 0;
    MPI_Aint places[count];
    MPI_Datatype in[count], out[count + 1], whole;
    char name[MPI_MAX_OBJECT_NAME];
    for (int index = 0; index < count; ++index) {
        MPI_Type_get_name(types[index].type, name, &length);
        CHECK(strcmp(name, types[index].name) == 0);
        CHECK(MPI_Type_f2c(MPI_Type_c2f(types[index].type)) == types[index].type);
        in[index] = types[index].type;
        lengths[index] = 1;
        places[index] = index * 32;
    }
    out[count] = MPI_SHORT;
    MPI_Type_create_struct(count, lengths, places, in, &whole);
    MPI_Type_get_contents(whole, count + 1, count, count + 1, integers, places, out);
    CHECK(memcmp(in, out, sizeof in) == 0 && out[count] == MPI_SHORT);
    CHECK(MPI_Type_f2c(MPI_Type_c2f(whole)) == whole);
    MPI_Type_free(&whole);
    CHECK(whole == MPI_DATATYPE_NULL);
    MPI_Type_match_size(MPI_TYPECLASS_INTEGER, 4, &whole);
    CHECK(whole == MPI_INTEGER4 || whole == MPI_INTEGER || whole == MPI_INT);
}

TEST(distributions_go_in_and_come_back) {
    /* 19 is MPI_DISTRIBUTE_DFLT_DARG in the standard ABI, and a block size in the others. */
    const int sizes[] = {60, 4, 5}, grid[] = {2, 2, 1}, blocks[] = {19, MPI_DISTRIBUTE_DFLT_DARG, 5};
    const int kinds[] = {MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_NONE};
    int integers[16], counts[3], combiner = -1, size = 0;
    MPI_Datatype type, old;
    MPI_Type_create_darray(4, 0, 3, sizes, kinds, blocks, grid, MPI_ORDER_FORTRAN, MPI_CHAR, &type);
    MPI_Type_size(type, &size);
    CHECK_EQ(size, (blocks[0] == blocks[1] ? 30 : 38) * 2 * 5);
    MPI_Type_get_envelope(type, &counts[0], &counts[1], &counts[2], &combiner);
    CHECK_EQ(combiner, MPI_COMBINER_DARRAY);
    MPI_Type_get_contents(type, 16, 0, 1, integers, NULL, &old);
    CHECK(memcmp(integers + 6, kinds, sizeof kinds) == 0);
    CHECK(memcmp(integers + 9, blocks, sizeof blocks) == 0);
    CHECK_EQ(integers[15], MPI_ORDER_FORTRAN);
    MPI_Type_free(&type);

    MPI_Type_create_subarray(1, sizes, grid, grid, MPI_ORDER_C, MPI_CHAR, &type);
    MPI_Type_get_contents(type, 16, 0, 1, integers, NULL, &old);
    CHECK_EQ(integers[4], MPI_ORDER_C);
    MPI_Type_free(&type);
}

TEST(counts_are_narrowed) {
    MPI_Datatype huge;
    MPI_Count wide = 0;
    int narrow = 0, position = 4;
    char packed[16];
    MPI_Type_contiguous(1 << 30, MPI_DOUBLE, &huge);
    MPI_Type_size(huge, &narrow);
    MPI_Type_size_x(huge, &wide);
    CHECK(narrow == MPI_UNDEFINED && wide == (MPI_Count)8 << 30);
    MPI_Type_free(&huge);
    MPI_Pack(&wide, 1, MPI_COUNT, packed, sizeof packed, &position, MPI_COMM_WORLD);
    CHECK_EQ(position, 12);
}

TEST(groups_and_topologies_name_the_null_rank) {
    MPI_Group world;
    MPI_Comm line, graph;
    int from[] = {MPI_PROC_NULL, 0}, to[2], result = -1, before = 0, after = 0, periodic = 0, weighted = 1;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(world, 2, from, MPI_GROUP_EMPTY, to);
    CHECK(to[0] == MPI_PROC_NULL && to[1] == MPI_UNDEFINED);
    MPI_Group_free(&world);

    MPI_Cart_create(MPI_COMM_WORLD, 1, &world_size, &periodic, 0, &line);
    MPI_Topo_test(line, &result);
    CHECK_EQ(result, MPI_CART);
    MPI_Comm_compare(line, MPI_COMM_WORLD, &result);
    CHECK_EQ(result, MPI_CONGRUENT);
    MPI_Cart_shift(line, 0, world_size, &before, &after);
    CHECK(before == MPI_PROC_NULL && after == MPI_PROC_NULL);
    MPI_Comm_free(&line);

    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &world_rank, MPI_UNWEIGHTED, 1, &world_rank,
                                   MPI_UNWEIGHTED, MPI_INFO_NULL, 0, &graph);
    MPI_Dist_graph_neighbors_count(graph, &before, &after, &weighted);
    CHECK(before == 1 && after == 1 && !weighted);
    to[1] = 77;
    MPI_Dist_graph_neighbors(graph, 2, to, MPI_UNWEIGHTED, 1, &after, MPI_UNWEIGHTED);
    CHECK(to[0] == world_rank && to[1] == 77 && after == world_rank);
    MPI_Comm_free(&graph);
}

static int size_after_split(int split_type) {
    MPI_Comm part;
    int size = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, split_type, 0, MPI_INFO_NULL, &part);
    if (part == MPI_COMM_NULL) return 0;
    MPI_Comm_size(part, &size);
    MPI_Comm_free(&part);
    return size;
}

TEST(split_types_are_known) {
    CHECK_EQ(size_after_split(MPI_COMM_TYPE_SHARED), world_size);
    CHECK_EQ(size_after_split(MPI_UNDEFINED), 0);
#ifdef OPEN_MPI
    CHECK_EQ(size_after_split(OMPI_COMM_TYPE_HOST), world_size);
    CHECK_EQ(size_after_split(OMPI_COMM_TYPE_CLUSTER), world_size);
    CHECK(size_after_split(OMPI_COMM_TYPE_CORE) <= size_after_split(OMPI_COMM_TYPE_SOCKET));
#endif
}

TEST(strings_stay_within_the_headers_limits) {
    char longest[MPI_MAX_ERROR_STRING + 200] = {0}, text[sizeof longest];
    int length = 0, code = 0;
    MPI_Comm comm;
    memset(longest, 'x', sizeof longest - 1);
    memset(text, '#', sizeof text);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_set_name(comm, longest);
    MPI_Comm_get_name(comm, text, &length);
    CHECK(length == MPI_MAX_OBJECT_NAME - 1 && text[length] == '\0' && text[length + 1] == '#');
    MPI_Comm_free(&comm);

    longest[500] = '\0';
    MPI_Add_error_code(MPI_ERR_OTHER, &code);
    MPI_Add_error_string(code, longest);
    MPI_Error_string(code, text, &length);
    CHECK_EQ(length, MPI_MAX_ERROR_STRING > 500 ? 500 : MPI_MAX_ERROR_STRING - 1);
    CHECK(text[length] == '\0' && text[length + 1] == '#');
}

TEST(bad_values_are_refused_in_every_abi) {
    int size = 0;
    MPI_Comm stale, copy;
    CHECK_RAISES(MPI_Comm_size(MPI_COMM_NULL, &size), MPI_ERR_COMM);
    CHECK_RAISES(MPI_Comm_size((MPI_Comm)0, &size), MPI_ERR_COMM);
    CHECK_RAISES(MPI_Comm_size((MPI_Comm)MPI_INT, &size), MPI_ERR_COMM);
    CHECK_RAISES(MPI_Comm_dup(MPI_COMM_SELF, NULL), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Type_size(MPI_INT, NULL), MPI_ERR_ARG);
    CHECK_RAISES(MPI_Bcast(&size, 1, MPI_INT, 5, MPI_COMM_SELF), MPI_ERR_ROOT);
    for (int value = -5; value < 0; ++value) {
        if (value != MPI_PROC_NULL)
            CHECK_RAISES(MPI_Send(NULL, 0, MPI_INT, value, 0, MPI_COMM_SELF), MPI_ERR_RANK);
        if (value == MPI_ANY_TAG) continue;
        CHECK_RAISES(MPI_Iprobe(0, value, MPI_COMM_SELF, &size, MPI_STATUS_IGNORE), MPI_ERR_TAG);
    }
    MPI_Comm_dup(MPI_COMM_SELF, &stale);
    copy = stale;
    MPI_Comm_free(&copy);
    CHECK_RAISES(MPI_Comm_size(stale, &size), MPI_ERR_COMM);
}

#ifndef MPI_ABI_VERSION
TEST(fortran_conversions_keep_the_originals_values) {
    MPI_Status status = {.MPI_SOURCE = 3, .MPI_TAG = 4}, copy;
    MPI_Fint fortran[sizeof status / sizeof(MPI_Fint)];
    MPI_Status_c2f(&status, fortran);
    MPI_Status_f2c(fortran, &copy);
    CHECK(copy.MPI_SOURCE == 3 && copy.MPI_TAG == 4);
    CHECK(MPI_File_c2f(MPI_FILE_NULL) == 0 && MPI_File_f2c(0) == MPI_FILE_NULL);
#ifdef OPEN_MPI
    CHECK(MPI_Comm_f2c(0) == MPI_COMM_WORLD && MPI_Comm_c2f(MPI_COMM_NULL) == 2);
    CHECK(MPI_Type_f2c(7) == MPI_INTEGER && MPI_Op_c2f(MPI_SUM) == 3);
#endif
}

#ifndef MPI_LB /* Open MPI's header hides these, but its library keeps them for older programs. */
extern struct ompi_predefined_datatype_t ompi_mpi_lb, ompi_mpi_ub;
#define MPI_LB (&ompi_mpi_lb)
#define MPI_UB (&ompi_mpi_ub)
#endif

TEST(removed_calls_still_work) {
    int lengths[] = {1, 1, 1};
    MPI_Aint places[] = {-4, 0, 20}, value = 0;
    MPI_Datatype parts[] = {MPI_LB, MPI_INT, MPI_UB}, type, pair;
    MPI_Type_struct(3, lengths, places, parts, &type);
    MPI_Type_lb(type, &value);
    CHECK_EQ(value, -4);
    MPI_Type_ub(type, &value);
    CHECK_EQ(value, 20);
    MPI_Type_hvector(2, 1, 100, type, &pair);
    MPI_Type_extent(pair, &value);
    CHECK_EQ(value, 124);
    MPI_Address(places, &value);
    CHECK(value == (MPI_Aint)places);
    MPI_Type_free(&pair);
    MPI_Type_free(&type);
}
#endif
