/* What only the faces of MPICH and Open MPI have. */
#include <dlfcn.h>
#include <string.h>

#include "handles.h"

#ifndef MPI_ABI_VERSION

/* The original libraries are too old to link these, so they are found when the program starts. */
#define LATER __attribute__((weak))
#ifdef OPEN_MPI
typedef struct ompi_instance_t* MPI_Session;
LATER int MPI_Session_init(MPI_Info, MPI_Errhandler, MPI_Session*);
LATER int MPI_Session_set_info(MPI_Session, MPI_Info);
LATER int MPI_Session_finalize(MPI_Session*);
LATER MPI_Fint MPI_Session_c2f(MPI_Session);
LATER MPI_Session MPI_Session_f2c(MPI_Fint);
LATER int MPIX_Query_rocm_support(void);
#else
LATER int MPIX_Query_hip_support(void);
LATER int MPIX_Query_ze_support(void);
#endif
LATER int MPIX_Query_cuda_support(void);

/* MPICH's header makes most of these macros. The brackets reach the functions. */
#ifdef MPICH
#define DECLARE(Kind)                             \
    LATER MPI_Fint(MPI_##Kind##_c2f)(MPI_##Kind); \
    LATER MPI_##Kind(MPI_##Kind##_f2c)(MPI_Fint)
DECLARE(Comm);
DECLARE(Group);
DECLARE(Info);
DECLARE(Request);
DECLARE(Message);
DECLARE(Errhandler);
DECLARE(Op);
DECLARE(Win);
DECLARE(Session);
#endif
#define ROUND_TRIP(Kind, handle) CHECK((MPI_##Kind##_f2c)((MPI_##Kind##_c2f)(handle)) == (handle))

TEST(every_kind_of_handle_goes_to_fortran_and_back) {
    Handles live = make_handles();
    MPI_Session session;
    CHECK_EQ(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session), MPI_SUCCESS);
    FOR_EACH_HANDLE(ROUND_TRIP, live);
    ROUND_TRIP(Session, session);
#ifdef OPEN_MPI
    CHECK_EQ(MPI_Session_set_info(session, live.info), MPI_SUCCESS);
#endif
    CHECK_EQ(MPI_Session_finalize(&session), MPI_SUCCESS);
    free_handles(&live);
}

TEST(no_gpu_is_supported) {
    CHECK(!MPIX_Query_cuda_support());
#ifdef OPEN_MPI
    CHECK(!MPIX_Query_rocm_support());
#else
    int supported = -1;
    MPIX_GPU_query_support(MPIX_GPU_SUPPORT_CUDA, &supported);
    CHECK(!supported && !MPIX_Query_hip_support() && !MPIX_Query_ze_support());
#endif
}

#ifdef OPEN_MPI
static MPI_Datatype datatype_named(const char* symbol) { return dlsym(dlopen(NULL, RTLD_NOW), symbol); }

TEST(open_mpi_5s_short_floats_have_half_precision) {
    const unsigned short one = 0x3c00, two = 0x4000, three = 0x4200;
    const unsigned short terms[2] = {one, two};
    unsigned short sums[2] = {two, one};
    MPI_Reduce_local(terms, sums, 1, datatype_named("ompi_mpi_short_float"), MPI_SUM);
    CHECK(sums[0] == three && sums[1] == one);
    sums[0] = one;
    MPI_Reduce_local(terms, sums, 1, datatype_named("ompi_mpi_c_short_float_complex"), MPI_SUM);
    CHECK(sums[0] == two && sums[1] == three);
}
#else
LATER int MPIX_Isend_enqueue(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
LATER int MPIX_Irecv_enqueue(void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);
LATER int MPIX_Waitall_enqueue(int, MPI_Request*, MPI_Status*);

TEST(nothing_is_enqueued_on_a_gpu_stream) {
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Status status;
    CHECK_RAISES(MPIX_Isend_enqueue(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request),
                 MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_RAISES(MPIX_Irecv_enqueue(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD, &request),
                 MPI_ERR_UNSUPPORTED_OPERATION);
    CHECK_RAISES(MPIX_Waitall_enqueue(1, &request, &status), MPI_ERR_UNSUPPORTED_OPERATION);
}
#endif

static int raised;

static void note_code(MPI_Comm* comm, int* code, ...) {
    (void)comm;
    raised = *code;
}

TEST(removed_handler_and_index_calls_still_work) {
    MPI_Errhandler handler, got;
    MPI_Errhandler_create(note_code, &handler);
    MPI_Errhandler_set(MPI_COMM_SELF, handler);
    MPI_Errhandler_get(MPI_COMM_SELF, &got);
    MPI_Comm_call_errhandler(MPI_COMM_SELF, MPI_ERR_IO);
    CHECK(got == handler && raised == MPI_ERR_IO);
    MPI_Errhandler_free(&got);
    MPI_Errhandler_free(&handler);
    return_errors(0);

    MPI_Datatype type;
    MPI_Aint extent;
    MPI_Type_hindexed(2, (int[]){1, 2}, (MPI_Aint[]){0, 40}, MPI_INT, &type);
    MPI_Type_extent(type, &extent);
    CHECK_EQ(extent, 48);
    MPI_Type_free(&type);
}

#ifdef MPICH
LATER int MPI_Status_c2f08(const MPI_Status*, MPI_F08_status*);
LATER int MPI_Status_f082c(const MPI_F08_status*, MPI_Status*);
LATER int MPI_Status_f2f08(const MPI_Fint*, MPI_F08_status*);
LATER int MPI_Status_f082f(const MPI_F08_status*, MPI_Fint*);

TEST(status_passes_through_both_fortran_forms) {
    MPI_Status status = {.MPI_SOURCE = 3, .MPI_TAG = 4}, back = {0};
    MPI_F08_status first, second;
    MPI_Fint old[MPI_F_STATUS_SIZE];
    MPI_Status_c2f08(&status, &first);
    MPI_Status_f082f(&first, old);
    MPI_Status_f2f08(old, &second);
    MPI_Status_f082c(&second, &back);
    CHECK(first.MPI_SOURCE == 3 && old[MPI_F_TAG] == 4 && back.MPI_SOURCE == 3 && back.MPI_TAG == 4);
}

TEST(added_errors_are_deleted_by_mpichs_names) {
    char text[MPI_MAX_ERROR_STRING];
    int added_class, code, length;
    MPI_Add_error_class(&added_class);
    MPI_Add_error_code(added_class, &code);
    MPI_Add_error_string(code, "frayed");
    MPIX_Delete_error_string(code);
    MPI_Error_string(code, text, &length);
    CHECK(strstr(text, "frayed") == NULL);
    MPIX_Delete_error_code(code);
    CHECK_RAISES(MPI_Error_class(code, &length), MPI_ERR_ARG);
    MPIX_Delete_error_class(added_class);
    CHECK_RAISES(MPI_Error_class(added_class, &length), MPI_ERR_ARG);
}
#endif
#endif
