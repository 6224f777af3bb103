/* The small procedures that stand for a cast or a field, and the old names of the attribute calls. */
#include "handles.h"

#define ROUND_TRIP(Kind, handle) CHECK(MPI_##Kind##_fromint(MPI_##Kind##_toint(handle)) == (handle))

TEST(handles_become_integers_and_come_back) {
    Handles live = make_handles();
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session);
    FOR_EACH_HANDLE(ROUND_TRIP, live);
    ROUND_TRIP(Session, session);
    ROUND_TRIP(Type, MPI_DOUBLE);
    CHECK_EQ(MPI_Comm_toint(MPI_COMM_WORLD), 0x101);
    MPI_Session_finalize(&session);
    free_handles(&live);
}

TEST(status_fields_have_accessors) {
    MPI_Status status;
    int source, tag, error;
    MPI_Status_set_source(&status, 4);
    MPI_Status_set_tag(&status, 5);
    MPI_Status_set_error(&status, MPI_ERR_TAG);
    CHECK(status.MPI_SOURCE == 4 && status.MPI_TAG == 5 && status.MPI_ERROR == MPI_ERR_TAG);
    MPI_Status_get_source(&status, &source);
    MPI_Status_get_tag(&status, &tag);
    MPI_Status_get_error(&status, &error);
    CHECK(source == 4 && tag == 5 && error == MPI_ERR_TAG);
}

TEST(addresses_subtract) {
    int pair[2] = {0};
    MPI_Aint first, second;
    MPI_Get_address(&pair[0], &first);
    MPI_Get_address(&pair[1], &second);
    CHECK_EQ(MPI_Aint_diff(first, second), -(MPI_Aint)sizeof(int));
}

static int count_deletion(MPI_Comm comm, int keyval, void* value, void* deletions) {
    (void)comm, (void)keyval, (void)value;
    ++*(int*)deletions;
    return MPI_SUCCESS;
}

TEST(deprecated_attribute_calls_work) {
    int keyval, deletions = 0, found, *value = NULL;
    MPI_Comm copy;
    MPI_Keyval_create(MPI_DUP_FN, count_deletion, &keyval, &deletions);
    MPI_Attr_put(MPI_COMM_SELF, keyval, &found);
    MPI_Comm_dup(MPI_COMM_SELF, &copy);
    MPI_Attr_get(copy, keyval, &value, &found);
    CHECK(found && value == &found);
    MPI_Attr_delete(MPI_COMM_SELF, keyval);
    MPI_Attr_get(MPI_COMM_SELF, keyval, &value, &found);
    MPI_Keyval_free(&keyval);
    MPI_Comm_free(&copy);
    CHECK(!found && deletions == 2 && keyval == MPI_KEYVAL_INVALID);
}
