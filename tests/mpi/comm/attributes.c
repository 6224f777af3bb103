#include <limits.h>

#include "helpers.h"

/* A keyval's extra state. Attributes are letters, and those deleted are logged. */
typedef struct {
    char deleted[16];
    int copy_code, delete_code;
} Log;

static char letters[] = "abcdef";

static int copy_next_letter(MPI_Comm comm, int keyval, void* extra, void* in, void* out, int* flag) {
    void* current;
    MPI_Comm_get_attr(comm, keyval, &current, flag);
    CHECK(*flag && current == in);
    *(char**)out = (char*)in + 1;
    return ((Log*)extra)->copy_code;
}

static int log_deletion(MPI_Comm comm, int keyval, void* value, void* extra) {
    Log* log = extra;
    CHECK(size_of(comm) > 0 && keyval != MPI_KEYVAL_INVALID);
    if (log->delete_code == MPI_SUCCESS) log->deleted[strlen(log->deleted)] = *(char*)value;
    return log->delete_code;
}

static int logged_keyval(MPI_Comm_copy_attr_function* copy, Log* log) {
    int keyval;
    MPI_Comm_create_keyval(copy, log_deletion, &keyval, log);
    return keyval;
}

static void* attribute(MPI_Comm comm, int keyval) {
    void* value;
    int flag;
    MPI_Comm_get_attr(comm, keyval, &value, &flag);
    return flag ? value : NULL;
}

TEST(attributes_are_copied_by_their_callbacks_and_deleted_last_first) {
    Log log = {0};
    int keys[] = {logged_keyval(copy_next_letter, &log), logged_keyval(MPI_COMM_DUP_FN, &log),
                  logged_keyval(MPI_COMM_NULL_COPY_FN, &log)};
    MPI_Comm comm, copy;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int i = 0; i < 3; i++) MPI_Comm_set_attr(comm, keys[i], &letters[i]);
    MPI_Comm_idup(comm, &copy, &request);
    MPI_Comm_set_attr(comm, keys[0], &letters[3]);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(attribute(copy, keys[0]) == &letters[1] && attribute(copy, keys[1]) == &letters[1]);
    CHECK(!attribute(copy, keys[2]));
    MPI_Comm_delete_attr(copy, keys[0]);
    CHECK(!attribute(copy, keys[0]));
    MPI_Comm_free(&copy);
    CHECK(strcmp(log.deleted, "abb") == 0);

    const int stale = keys[0];
    for (int i = 0; i < 3; i++) MPI_Comm_free_keyval(&keys[i]);
    CHECK_EQ(keys[0], MPI_KEYVAL_INVALID);
    CHECK(attribute(comm, stale) == &letters[3]);
    MPI_Comm_free(&comm);
    CHECK(strcmp(log.deleted, "abbdcb") == 0);
    CHECK_REFUSED(MPI_Comm_set_attr(MPI_COMM_WORLD, stale, NULL), MPI_ERR_KEYVAL, "keyval is %d", stale);
}

TEST(a_failing_callback_fails_its_call_and_loses_nothing) {
    Log sound = {0}, faulty = {.copy_code = MPI_ERR_QUOTA, .delete_code = -5};
    int first = logged_keyval(copy_next_letter, &sound), second = logged_keyval(copy_next_letter, &faulty);
    MPI_Comm comm, copy;
    MPI_Request request;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_attr(comm, first, &letters[0]);
    MPI_Comm_set_attr(comm, second, &letters[2]);
    CHECK_REFUSED_ON(comm, MPI_Comm_dup(comm, &copy), MPI_ERR_QUOTA, "copy callback of keyval %d", second);
    CHECK(copy == MPI_COMM_NULL && strcmp(sound.deleted, "b") == 0);
    CHECK_REFUSED_ON(comm, MPI_Comm_idup(comm, &copy, &request), MPI_ERR_QUOTA, "copy callback");
    CHECK(copy == MPI_COMM_NULL && request == MPI_REQUEST_NULL);
    CHECK_REFUSED_ON(comm, MPI_Comm_set_attr(comm, second, NULL), MPI_ERR_OTHER, "delete callback");
    CHECK_REFUSED_ON(comm, MPI_Comm_delete_attr(comm, second), MPI_ERR_OTHER, "delete callback");
    CHECK_REFUSED_ON(comm, MPI_Comm_free(&comm), MPI_ERR_OTHER, "delete callback");
    CHECK(attribute(comm, first) == &letters[0] && attribute(comm, second) == &letters[2]);
    faulty.delete_code = MPI_SUCCESS;
    MPI_Comm_free(&comm);
    CHECK(strcmp(faulty.deleted, "c") == 0);
    MPI_Comm_free_keyval(&first);
    MPI_Comm_free_keyval(&second);
}

static int free_inner(MPI_Comm comm, int keyval, void* inner, void* extra) {
    ++*(int*)extra;
    MPI_Comm_delete_attr(comm, keyval);
    MPI_Comm_free_keyval(&keyval);
    MPI_Barrier(comm);
    return MPI_Comm_free(inner);
}

TEST(a_delete_callback_may_communicate_and_free_things) {
    MPI_Comm outer, inner;
    int keyval, calls = 0;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_inner, &keyval, &calls);
    MPI_Comm_dup(MPI_COMM_WORLD, &outer);
    MPI_Comm_dup(outer, &inner);
    MPI_Comm_set_attr(outer, keyval, &inner);
    MPI_Comm_free(&outer);
    CHECK(inner == MPI_COMM_NULL && calls == 1);
}

static int job_is_on_one_host(void) {
    MPI_Comm host;
    int size = 0;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &size);
    MPI_Comm_free(&host);
    return size == world_size;
}

TEST(predefined_attributes_describe_the_job) {
    const int expected[][2] = {{MPI_TAG_UB, INT_MAX},    {MPI_HOST, MPI_PROC_NULL},
                               {MPI_IO, MPI_ANY_SOURCE}, {MPI_WTIME_IS_GLOBAL, job_is_on_one_host()},
                               {MPI_APPNUM, 0},          {MPI_LASTUSEDCODE, MPI_ERR_LASTCODE}};
    for (size_t i = 0; i < sizeof expected / sizeof *expected; i++) {
        int keyval = expected[i][0];
        const int* value = attribute(MPI_COMM_WORLD, keyval);
        CHECK(value && attribute(MPI_COMM_SELF, keyval));
        CHECK_EQ(*value, expected[i][1]);
        CHECK_RAISES(MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, NULL), MPI_ERR_KEYVAL);
        CHECK_RAISES(MPI_Comm_delete_attr(MPI_COMM_WORLD, keyval), MPI_ERR_KEYVAL);
        CHECK_RAISES(MPI_Comm_free_keyval(&keyval), MPI_ERR_KEYVAL);
    }
}

TEST(the_universe_has_room_for_the_job) {
    const int* size = attribute(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE);
    CHECK(size && *size >= world_size);
    CHECK_RAISES(MPI_Comm_set_attr(MPI_COMM_WORLD, MPI_UNIVERSE_SIZE, NULL), MPI_ERR_KEYVAL);
}

TEST(keyvals_belong_to_one_kind_of_object) {
    int keyval, flag;
    void* value;
    MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, &keyval, NULL);
    CHECK_REFUSED(MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, NULL), MPI_ERR_KEYVAL, "another kind of object");
    MPI_Type_free_keyval(&keyval);
    CHECK_REFUSED(MPI_Comm_get_attr(MPI_COMM_WORLD, keyval, &value, &flag), MPI_ERR_KEYVAL,
                  "MPI_KEYVAL_INVALID");
}
