/* Callbacks, keyvals, error codes and the profiling interface. */
#include "harness.h"

static int predefined_attribute(int keyval) {
    int *value = NULL, found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, keyval, &value, &found);
    CHECK(found);
    return *value;
}

TEST(predefined_attributes_have_the_headers_values) {
    CHECK(predefined_attribute(MPI_TAG_UB) >= 32767);
    CHECK_EQ(predefined_attribute(MPI_HOST), MPI_PROC_NULL);
    CHECK_EQ(predefined_attribute(MPI_IO), MPI_ANY_SOURCE);
    CHECK(predefined_attribute(MPI_LASTUSEDCODE) >= MPI_ERR_LASTCODE);
}

static MPI_Comm seen_comm;
static int seen_value;

static void note_error(MPI_Comm* comm, int* code, ...) {
    seen_comm = *comm;
    seen_value = *code;
}

TEST(handlers_see_the_programs_own_handles_and_codes) {
    MPI_Errhandler handler;
    MPI_Comm comm;
    int added_class = 0, added_code = 0;
    MPI_Add_error_class(&added_class);
    MPI_Add_error_code(added_class, &added_code);
    CHECK(added_class > MPI_ERR_LASTCODE && predefined_attribute(MPI_LASTUSEDCODE) >= added_class);
    CHECK_EQ(error_class(added_code), added_class);

    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_get_errhandler(comm, &handler);
    CHECK(handler == MPI_ERRORS_ARE_FATAL);
    MPI_Comm_create_errhandler(note_error, &handler);
    MPI_Comm_set_errhandler(comm, handler);
    const int codes[] = {MPI_ERR_REQUEST, MPI_ERR_PENDING, MPI_ERR_IN_STATUS, MPI_ERR_WIN, added_code};
    for (size_t index = 0; index < sizeof codes / sizeof codes[0]; ++index) {
        MPI_Comm_call_errhandler(comm, codes[index]);
        CHECK(seen_comm == comm && seen_value == codes[index]);
    }
    const int returned = MPI_Bcast(&added_code, 1, MPI_INT, 1, comm);
    CHECK(returned == seen_value && error_class(returned) == MPI_ERR_ROOT);
    MPI_Errhandler_free(&handler);
    CHECK(handler == MPI_ERRHANDLER_NULL);
    MPI_Comm_free(&comm);
}

static int note_deletion(MPI_Comm comm, int keyval, void* value, void* state) {
    (void)value;
    (void)state;
    seen_comm = comm;
    seen_value = keyval;
    return MPI_SUCCESS;
}

TEST(attribute_callbacks_see_the_programs_own_values) {
    int copied = 0, dropped = 0, found = 0;
    void* value = NULL;
    MPI_Comm comm;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, note_deletion, &copied, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &dropped, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, copied, &copied);
    MPI_Comm_set_attr(MPI_COMM_SELF, dropped, &dropped);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Comm_get_attr(comm, copied, &value, &found);
    CHECK(found && value == &copied);
    MPI_Comm_get_attr(comm, dropped, &value, &found);
    CHECK(!found);
    MPI_Comm_free(&comm);

    MPI_Comm_delete_attr(MPI_COMM_SELF, dropped);
    MPI_Comm_delete_attr(MPI_COMM_SELF, copied);
    CHECK(seen_comm == MPI_COMM_SELF && seen_value == copied);
    MPI_Comm_free_keyval(&copied);
    MPI_Comm_free_keyval(&dropped);
    CHECK_EQ(copied, MPI_KEYVAL_INVALID);
}

static void add_if_long(void* in, void* inout, int* length, MPI_Datatype* type) {
    CHECK(*type == MPI_LONG);
    for (int index = 0; index < *length; ++index) ((long*)inout)[index] += ((long*)in)[index];
}

TEST(operations_see_the_programs_own_datatype) {
    long in[] = {1, world_rank}, out[2];
    MPI_Op op;
    MPI_Op_create(add_if_long, 1, &op);
    MPI_Allreduce(in, out, 2, MPI_LONG, op, MPI_COMM_WORLD);
    CHECK(out[0] == world_size && out[1] == world_size * (world_size - 1) / 2);
    MPI_Op_free(&op);
    CHECK(op == MPI_OP_NULL);
}

static int fill_status(void* state, MPI_Status* status) {
    (void)state;
    status->MPI_SOURCE = MPI_PROC_NULL;
    status->MPI_TAG = 8;
    MPI_Status_set_cancelled(status, 0);
    return MPI_Status_set_elements(status, MPI_INT, 6);
}

static int fail_to_free(void* state) {
    (void)state;
    return MPI_ERR_ROOT;
}

static int note_cancel(void* state, int complete) {
    *(int*)state = !complete;
    return MPI_SUCCESS;
}

TEST(generalised_requests_fill_the_programs_own_status) {
    MPI_Request request;
    MPI_Status status;
    int cancelled = 0, done = 0, count = 0;
    MPI_Grequest_start(fill_status, fail_to_free, note_cancel, &cancelled, &request);
    MPI_Cancel(&request);
    MPI_Grequest_complete(request);
    MPI_Request_get_status(request, &done, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    CHECK(cancelled && done && count == 6 && status.MPI_SOURCE == MPI_PROC_NULL && status.MPI_TAG == 8);
    CHECK_RAISES(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_ERR_ROOT);
}

static int profiled_calls;

int MPI_Type_get_extent(MPI_Datatype type, MPI_Aint* lb, MPI_Aint* extent) {
    ++profiled_calls;
    return PMPI_Type_get_extent(type, lb, extent);
}

TEST(a_profiler_sees_each_call_once) {
    MPI_Aint bounds[2];
    MPI_Count wide_bounds[2];
    profiled_calls = 0;
    CHECK_EQ(MPI_Pcontrol(1, "anything"), MPI_SUCCESS);
    MPI_Type_get_extent(MPI_INT, &bounds[0], &bounds[1]);
    MPI_Type_get_extent_x(MPI_INT, &wide_bounds[0], &wide_bounds[1]);
    CHECK(profiled_calls == 1 && bounds[1] == sizeof(int) && wide_bounds[1] == sizeof(int));
}
