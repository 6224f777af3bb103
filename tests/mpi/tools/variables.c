/* The tool interface while MPI runs. tests/tools/ has what needs a job of its own. */
#include <pthread.h>
#include <string.h>

#include "harness.h"

#define OK(call) CHECK_EQ(call, MPI_SUCCESS)

static void begin(void) {
    int provided;
    OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
    CHECK_EQ(provided, MPI_THREAD_MULTIPLE);
}

TEST(initialisations_nest) {
    int count;
    CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
    begin();
    begin();
    OK(MPI_T_finalize());
    OK(MPI_T_cvar_get_num(&count));
    CHECK_EQ(MPI_T_cvar_get_num(NULL), MPI_T_ERR_INVALID);
    OK(MPI_T_finalize());
    CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
}

TEST(control_variables_describe_themselves) {
    int count, found;
    begin();
    MPI_T_cvar_get_num(&count);
    for (int index = 0; index < count; index++) {
        char name[64], value[1024];
        int length = sizeof name, help = 0, verbosity, bind, scope, elements;
        MPI_Datatype type;
        MPI_T_enum names;
        MPI_T_cvar_handle handle;
        OK(MPI_T_cvar_get_info(index, name, &length, &verbosity, &type, &names, NULL, &help, &bind, &scope));
        CHECK(length == (int)strlen(name) + 1 && help > 10);
        CHECK(bind == MPI_T_BIND_NO_OBJECT && scope == MPI_T_SCOPE_READONLY);
        OK(MPI_T_cvar_get_index(name, &found));
        CHECK_EQ(found, index);
        OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &elements));
        CHECK_EQ(elements, type == MPI_CHAR ? sizeof value : 1);
        OK(MPI_T_cvar_read(handle, value));
        CHECK_EQ(MPI_T_cvar_write(handle, value), MPI_T_ERR_CVAR_SET_NEVER);
        MPI_T_cvar_handle stale = handle;
        OK(MPI_T_cvar_handle_free(&handle));
        CHECK(handle == MPI_T_CVAR_HANDLE_NULL);
        CHECK_EQ(MPI_T_cvar_read(stale, value), MPI_T_ERR_INVALID_HANDLE);
    }
    CHECK_EQ(MPI_T_cvar_get_index("colour", &found), MPI_T_ERR_INVALID_NAME);
    CHECK_EQ(MPI_T_cvar_get_info(count, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
             MPI_T_ERR_INVALID_INDEX);
    MPI_T_finalize();
}

TEST(switches_have_an_enumeration) {
    char name[8];
    int index, items, value, length = 4;
    MPI_T_enum names;
    begin();
    MPI_T_cvar_get_index("reproducible", &index);
    MPI_T_cvar_get_info(index, NULL, NULL, NULL, NULL, &names, NULL, NULL, NULL, NULL);
    OK(MPI_T_enum_get_info(names, &items, name, &length));
    CHECK(items == 2 && strcmp(name, "swi") == 0);
    OK(MPI_T_enum_get_item(names, 1, &value, name, &length));
    CHECK(value == 1 && strcmp(name, "on") == 0);
    CHECK_EQ(MPI_T_enum_get_item(names, 2, &value, name, &length), MPI_T_ERR_INVALID_INDEX);
    CHECK_EQ(MPI_T_enum_get_info(MPI_T_ENUM_NULL, &items, name, &length), MPI_T_ERR_INVALID_HANDLE);
    MPI_T_finalize();
}

TEST(categories_hold_everything_once) {
    int categories, totals[4] = {0}, expected[4], root, changes = -1;
    begin();
    MPI_T_category_get_num(&categories);
    MPI_T_cvar_get_num(&expected[0]);
    MPI_T_pvar_get_num(&expected[1]);
    MPI_T_event_get_num(&expected[2]);
    expected[3] = categories - 1;
    for (int category = 0; category < categories; category++) {
        int counts[4], members[4][2] = {{-1, -1}, {-1, -1}, {-1, -1}, {-1, -1}};
        OK(MPI_T_category_get_info(category, NULL, NULL, NULL, NULL, &counts[0], &counts[1], &counts[3]));
        OK(MPI_T_category_get_num_events(category, &counts[2]));
        OK(MPI_T_category_get_cvars(category, 1, members[0]));
        OK(MPI_T_category_get_pvars(category, 1, members[1]));
        OK(MPI_T_category_get_events(category, 1, members[2]));
        OK(MPI_T_category_get_categories(category, 1, members[3]));
        for (int kind = 0; kind < 4; kind++) {
            totals[kind] += counts[kind];
            CHECK(members[kind][0] == (counts[kind] ? 0 : -1) && members[kind][1] == -1);
        }
    }
    for (int kind = 0; kind < 4; kind++) CHECK_EQ(totals[kind], expected[kind]);
    OK(MPI_T_category_get_index("hawser", &root));
    CHECK_EQ(root, categories - 1);
    OK(MPI_T_category_changed(&changes));
    CHECK_EQ(changes, 0);
    MPI_T_finalize();
}

static void make_rendezvous(int times) {
    for (int i = 0; i < times; i++) {
        MPI_Request request;
        MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &request);
        MPI_Ssend(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static MPI_T_pvar_handle meter(MPI_T_pvar_session session) {
    int index, elements;
    MPI_T_pvar_handle handle;
    OK(MPI_T_pvar_get_index("sends_rendezvous", MPI_T_PVAR_CLASS_COUNTER, &index));
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &elements));
    CHECK_EQ(elements, 1);
    return handle;
}

static unsigned long long reading(MPI_T_pvar_session session, MPI_T_pvar_handle handle) {
    unsigned long long value;
    OK(MPI_T_pvar_read(session, handle, &value));
    return value;
}

TEST(performance_variables_follow_a_model) {
    MPI_T_pvar_session sessions[2];
    MPI_T_pvar_handle handles[2];
    unsigned long long model[2] = {0, 0}, value;
    int running[2] = {0, 0};
    begin();
    for (int i = 0; i < 2; i++) {
        OK(MPI_T_pvar_session_create(&sessions[i]));
        handles[i] = meter(sessions[i]);
    }
    for (int step = 0; step < 300; step++) {
        const int i = (int)shared_random(2), action = (int)shared_random(6), sends = (int)shared_random(4);
        MPI_T_pvar_handle target = shared_random(2) ? handles[i] : MPI_T_PVAR_ALL_HANDLES;
        if (action < 2) OK(MPI_T_pvar_start(sessions[i], target));
        if (action == 2) OK(MPI_T_pvar_stop(sessions[i], target));
        if (action <= 2) running[i] = action < 2;
        if (action == 3) OK(MPI_T_pvar_reset(sessions[i], target));
        if (action == 4) {
            OK(MPI_T_pvar_readreset(sessions[i], handles[i], &value));
            CHECK_EQ(value, model[i]);
        }
        if (action > 2) model[i] = action == 5 ? step : 0;
        if (action == 5) OK(MPI_T_pvar_write(sessions[i], handles[i], &model[i]));
        make_rendezvous(sends);
        for (int j = 0; j < 2; j++)
            CHECK_EQ(reading(sessions[j], handles[j]), model[j] += running[j] ? sends : 0);
    }
    CHECK_EQ(MPI_T_pvar_read(sessions[0], handles[1], &value), MPI_T_ERR_INVALID_HANDLE);
    CHECK_EQ(MPI_T_pvar_read(sessions[0], MPI_T_PVAR_ALL_HANDLES, &value), MPI_T_ERR_INVALID_HANDLE);
    OK(MPI_T_pvar_handle_free(sessions[0], &handles[0]));
    OK(MPI_T_pvar_session_free(&sessions[1]));
    CHECK_EQ(MPI_T_pvar_start(sessions[1], handles[1]), MPI_T_ERR_INVALID_SESSION);

    int index, variable_class, readonly, continuous;
    MPI_Datatype type;
    CHECK_EQ(MPI_T_pvar_get_index("bytes_sent_shm", MPI_T_PVAR_CLASS_TIMER, &index), MPI_T_ERR_INVALID_NAME);
    OK(MPI_T_pvar_get_index("bytes_sent_shm", MPI_T_PVAR_CLASS_AGGREGATE, &index));
    OK(MPI_T_pvar_get_info(index, NULL, NULL, NULL, &variable_class, &type, NULL, NULL, NULL, NULL, &readonly,
                           &continuous, NULL));
    CHECK(variable_class == MPI_T_PVAR_CLASS_AGGREGATE && type == MPI_UNSIGNED_LONG_LONG && !readonly &&
          !continuous);
    MPI_T_finalize();
}

enum { WATCHED_SENDS = 200 };

static void* watch(void* barrier) {
    MPI_T_pvar_session session;
    begin();
    MPI_T_pvar_session_create(&session);
    MPI_T_pvar_handle handle = meter(session);
    MPI_T_pvar_start(session, handle);
    pthread_barrier_wait(barrier);
    for (int look = 0; look < 50; look++) CHECK(reading(session, handle) <= WATCHED_SENDS);
    pthread_barrier_wait(barrier);
    CHECK_EQ(reading(session, handle), WATCHED_SENDS);
    MPI_T_finalize();
    return NULL;
}

TEST(other_threads_watch_at_any_thread_level) {
    pthread_t threads[2];
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, 3);
    for (int i = 0; i < 2; i++) CHECK_EQ(pthread_create(&threads[i], NULL, watch, &barrier), 0);
    pthread_barrier_wait(&barrier);
    make_rendezvous(WATCHED_SENDS);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&barrier);
}
