/* Sessions beside the world model. tests/session/ has those that stand alone. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "harness.h"

static MPI_Session open_session(const char* key, const char* value) {
    MPI_Info info;
    MPI_Session session;
    MPI_Info_create(&info);
    if (key) MPI_Info_set(info, key, value);
    CHECK_EQ(MPI_Session_init(info, MPI_ERRORS_RETURN, &session), MPI_SUCCESS);
    MPI_Info_free(&info);
    return session;
}

static MPI_Group group_of(MPI_Session session, const char* set) {
    MPI_Group group;
    CHECK_EQ(MPI_Group_from_session_pset(session, set, &group), MPI_SUCCESS);
    return group;
}

static MPI_Comm comm_of(MPI_Group group, const char* word) {
    MPI_Comm comm;
    CHECK_EQ(MPI_Comm_create_from_group(group, word, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm), MPI_SUCCESS);
    MPI_Group_free(&group);
    return comm;
}

/* Frees the info object. A null `expected` means that the key is absent. */
static void check_hint(MPI_Info info, const char* key, const char* expected) {
    char value[256] = "";
    int length = sizeof value, found;
    MPI_Info_get_string(info, key, &length, value, &found);
    MPI_Info_free(&info);
    CHECK_EQ(found, expected != NULL);
    if (expected && strcmp(value, expected) != 0) fail_test(__FILE__, __LINE__, "%s is '%s'", key, value);
}

static int sum_over(MPI_Comm comm, int value) {
    CHECK_EQ(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_SUM, comm), MPI_SUCCESS);
    return value;
}

TEST(process_sets_have_names_sizes_and_groups) {
    MPI_Session session = open_session(NULL, NULL);
    const char* names[] = {"mpi://WORLD", "mpi://SELF", "mpix://SHARED"};
    MPI_Comm host;
    int sizes[] = {world_size, 1, 0}, count;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &sizes[2]);
    MPI_Comm_free(&host);
    MPI_Session_get_num_psets(session, MPI_INFO_NULL, &count);
    CHECK_EQ(count, 3);
    for (int n = 0; n < 3; n++) {
        char name[MPI_MAX_PSET_NAME_LEN], size_text[16];
        int length = 0, size;
        MPI_Info info;
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, NULL);
        CHECK_EQ(length, strlen(names[n]) + 1);
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, name);
        CHECK(strcmp(name, names[n]) == 0);
        MPI_Session_get_pset_info(session, name, &info);
        snprintf(size_text, sizeof size_text, "%d", sizes[n]);
        check_hint(info, "mpi_size", size_text);
        MPI_Group_size(group_of(session, name), &size);
        CHECK_EQ(size, sizes[n]);

        MPI_Comm part;
        MPI_Info_create(&info);
        MPI_Info_set(info, "mpi_pset_name", name);
        MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_RESOURCE_GUIDED, 0, info, &part);
        CHECK_EQ(sum_over(part, 1), sizes[n]);
        MPI_Comm_free(&part);
        MPI_Info_free(&info);

        length = 4;
        MPI_Session_get_nth_pset(session, MPI_INFO_NULL, n, &length, name);
        CHECK(strcmp(name, "mpi") == 0);
    }
    MPI_Group group;
    CHECK_EQ(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 3, &count, NULL), MPI_ERR_ARG);
    CHECK_EQ(MPI_Group_from_session_pset(session, "mpi://MOON", &group), MPI_ERR_ARG);
    MPI_Session_finalize(&session);
    CHECK(session == MPI_SESSION_NULL);
}

TEST(hints_are_granted_and_inherited) {
    MPI_Info info;
    MPI_Session session = open_session("thread_level", "MPI_THREAD_FUNNELED");
    MPI_Session_get_info(session, &info);
    check_hint(info, "thread_level", "MPI_THREAD_FUNNELED");
    MPI_Session_finalize(&session);

    session = open_session("mpi_memory_alloc_kinds", "cuda:device,system,mpi:alloc_mem");
    MPI_Session_get_info(session, &info);
    check_hint(info, "mpi_memory_alloc_kinds", "system,mpi:alloc_mem,mpi");
    MPI_Comm comm = comm_of(group_of(session, "mpi://world"), "hints"), copy;
    for (int known = 0; known < 2; known++) {
        MPI_Info_create(&info);
        MPI_Info_set(info, "mpi_assert_memory_alloc_kinds", known ? "system" : "system,rocm");
        MPI_Comm_dup_with_info(comm, info, &copy);
        MPI_Info_free(&info);
        MPI_Comm_get_info(copy, &info);
        check_hint(info, "mpi_assert_memory_alloc_kinds", known ? "system" : NULL);
        MPI_Comm_get_info(copy, &info);
        check_hint(info, "mpi_memory_alloc_kinds", "system,mpi:alloc_mem,mpi");
    }
    MPI_Session_finalize(&session);
    int size;
    CHECK_RAISES(MPI_Comm_size(copy, &size), MPI_ERR_COMM);

    MPI_Info_create(&info);
    MPI_Info_set(info, "thread_level", "many");
    CHECK_EQ(MPI_Session_init(info, MPI_ERRORS_RETURN, &session), MPI_ERR_INFO_VALUE);
    MPI_Info_free(&info);
}

TEST(overlapping_groups_may_share_a_word) {
    MPI_Session session = open_session(NULL, NULL);
    MPI_Group world = group_of(session, "mpi://WORLD");
    int* ranks = scratch(world_size * sizeof(int));
    for (int round = 0; round < 40; round++) {
        int count = 0, total = 0, place = -1;
        const int turn = (int)shared_random(world_size);
        for (int i = 0; i < world_size; i++) {
            const int rank = (i + turn) % world_size;
            if (shared_random(3) == 0) continue;
            if (rank == world_rank) place = count;
            ranks[count++] = rank;
            total += rank;
        }
        MPI_Group group = MPI_GROUP_EMPTY;
        if (place >= 0) MPI_Group_incl(world, count, ranks, &group);
        MPI_Comm comm = comm_of(group, "same");
        CHECK_EQ(comm == MPI_COMM_NULL, place < 0);
        if (place < 0) continue;
        int rank;
        MPI_Comm_rank(comm, &rank);
        CHECK_EQ(rank, place);
        CHECK_EQ(sum_over(comm, world_rank), total);
        MPI_Comm_free(&comm);
    }
    MPI_Session_finalize(&session);
}

TEST_WITH_RANKS(two_groups_make_an_intercommunicator, 2) {
    MPI_Session session = open_session(NULL, NULL);
    MPI_Group world = group_of(session, "mpi://WORLD"), sides[2];
    int evens[1][3] = {{0, world_size - 1, 2}}, sizes[2] = {(world_size + 1) / 2, world_size / 2};
    MPI_Group_range_incl(world, 1, evens, &sides[0]);
    MPI_Group_range_excl(world, 1, evens, &sides[1]);
    const int mine = world_rank % 2, leads = world_rank / 2 == sizes[mine] - 1;
    MPI_Comm inter;
    CHECK_EQ(MPI_Intercomm_create_from_groups(sides[mine], sizes[mine] - 1,
                                              leads ? sides[!mine] : MPI_GROUP_NULL, sizes[!mine] - 1,
                                              "halves", MPI_INFO_NULL, MPI_ERRORS_RETURN, &inter),
             MPI_SUCCESS);
    int one = 1, others = 0;
    MPI_Allreduce(&one, &others, 1, MPI_INT, MPI_SUM, inter);
    CHECK_EQ(others, sizes[!mine]);
    MPI_Comm_free(&inter);
    MPI_Intercomm_create_from_groups(world, 0, MPI_GROUP_EMPTY, 0, "", MPI_INFO_NULL, MPI_ERRORS_RETURN,
                                     &inter);
    CHECK(inter == MPI_COMM_NULL);
    CHECK_EQ(MPI_Intercomm_create_from_groups(world, world_rank, world, 0, "", MPI_INFO_NULL,
                                              MPI_ERRORS_RETURN, &inter),
             MPI_ERR_GROUP);
    MPI_Session_finalize(&session);
}

static MPI_Session blamed;
static int last_code;

static void note_error(MPI_Session* session, int* code, ...) {
    blamed = *session;
    last_code = *code;
}

TEST(errors_go_to_the_session) {
    MPI_Errhandler handler, got;
    MPI_Session session;
    MPI_Session_create_errhandler(note_error, &handler);
    CHECK_EQ(MPI_Session_init(MPI_INFO_NULL, handler, NULL), MPI_ERR_ARG);
    CHECK(blamed == MPI_SESSION_NULL && last_code == MPI_ERR_ARG);
    MPI_Session_init(MPI_INFO_NULL, handler, &session);
    MPI_Session_get_errhandler(session, &got);
    CHECK(got == handler);
    MPI_Errhandler_free(&got);
    CHECK_RAISES(MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler), MPI_ERR_ARG);
    MPI_Errhandler_free(&handler);
    CHECK_EQ(MPI_Session_call_errhandler(session, MPI_ERR_IO), MPI_SUCCESS);
    CHECK(blamed == session && last_code == MPI_ERR_IO);
    CHECK_EQ(MPI_Session_get_info(session, NULL), MPI_ERR_ARG);
    CHECK_EQ(last_code, MPI_ERR_ARG);
    MPI_Session_set_errhandler(session, MPI_ERRORS_RETURN);
    MPI_Session_call_errhandler(session, MPI_ERR_IO);
    CHECK_EQ(last_code, MPI_ERR_ARG);
    MPI_Session stale = session;
    MPI_Session_finalize(&session);
    CHECK_RAISES(MPI_Session_finalize(&stale), MPI_ERR_SESSION);
}

TEST(session_buffer_serves_its_communicators) {
    enum { BYTES = 200000 };
    MPI_Session session = open_session(NULL, NULL);
    MPI_Comm comm = comm_of(group_of(session, "mpi://SELF"), "buffers");
    char *space = scratch(BYTES), *sent = scratch(BYTES), *received = scratch(BYTES), *detached;
    int size, done;
    MPI_Count wide_size;
    MPI_Request flush;
    CHECK_EQ(MPI_Bsend(sent, BYTES, MPI_CHAR, 0, 0, comm), MPI_ERR_BUFFER);
    MPI_Session_attach_buffer(session, space, BYTES);
    CHECK_RAISES(MPI_Bsend(sent, 1, MPI_CHAR, 0, 0, MPI_COMM_SELF), MPI_ERR_BUFFER);
    sent[BYTES - 1] = 7;
    CHECK_EQ(MPI_Bsend(sent, BYTES, MPI_CHAR, 0, 0, comm), MPI_SUCCESS);
    MPI_Session_iflush_buffer(session, &flush);
    MPI_Test(&flush, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    MPI_Recv(received, BYTES, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
    CHECK_EQ(received[BYTES - 1], 7);
    MPI_Wait(&flush, MPI_STATUS_IGNORE);
    CHECK_EQ(MPI_Session_flush_buffer(session), MPI_SUCCESS);
    MPI_Session_detach_buffer_c(session, &detached, &wide_size);
    CHECK(detached == space && wide_size == BYTES);
    MPI_Session_attach_buffer_c(session, MPI_BUFFER_AUTOMATIC, 0);
    MPI_Session_detach_buffer(session, &detached, &size);
    CHECK(detached == MPI_BUFFER_AUTOMATIC);
    MPI_Session_finalize(&session);
}

TEST_WITH_RANKS(finalize_waits_for_freed_sends, 2) {
    enum { BYTES = 1 << 20 };
    MPI_Session session = open_session(NULL, NULL);
    MPI_Comm comm = comm_of(group_of(session, "mpi://WORLD"), "freed");
    char* data = scratch(BYTES);
    if (world_rank == 0) {
        MPI_Request request;
        memset(data, 5, BYTES);
        MPI_Isend(data, BYTES, MPI_CHAR, 1, 0, comm, &request);
        MPI_Request_free(&request);
    } else if (world_rank == 1) {
        MPI_Recv(data, BYTES, MPI_CHAR, 0, 0, comm, MPI_STATUS_IGNORE);
        CHECK(data[0] == 5 && data[BYTES - 1] == 5);
    }
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
    memset(data, 0, BYTES);
}

static void* use_own_session(void* word) {
    for (int round = 0; round < 5; round++) {
        MPI_Session session = open_session("thread_level", "MPI_THREAD_SINGLE");
        MPI_Comm comm = comm_of(group_of(session, "mpi://WORLD"), word);
        CHECK_EQ(sum_over(comm, *(char*)word), world_size * *(char*)word);
        MPI_Comm_free(&comm);
        MPI_Session_finalize(&session);
    }
    return NULL;
}

/* Whatever the world's thread level is. */
TEST(threads_have_sessions_of_their_own) {
    static char words[3][2] = {"a", "b", "c"};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) CHECK_EQ(pthread_create(&threads[i], NULL, use_own_session, words[i]), 0);
    for (int round = 0; round < 50; round++) CHECK_EQ(sum_over(MPI_COMM_WORLD, round), world_size * round);
    for (int i = 0; i < 3; i++) pthread_join(threads[i], NULL);
}
