/* Usage: tool SCENE. A tool that is there before MPI starts, and after it ends. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d\n", __LINE__), abort()))
#define OK(call) REQUIRE((call) == MPI_SUCCESS)

static MPI_T_cvar_handle setting(const char* name) {
    int index, count;
    MPI_T_cvar_handle handle;
    OK(MPI_T_cvar_get_index(name, &index));
    OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
    return handle;
}

static void variables(void) {
    int limit, index, count;
    char text[1024];
    unsigned long long sends = 0;
    MPI_T_cvar_handle eager_limit = setting("eager_limit"), transports = setting("transports");
    OK(MPI_T_cvar_read(eager_limit, &limit));
    REQUIRE(limit == 2048);
    REQUIRE(MPI_T_cvar_write(eager_limit, &(int){-1}) == MPI_T_ERR_INVALID);
    REQUIRE(MPI_T_cvar_write(setting("reproducible"), &(int){2}) == MPI_T_ERR_INVALID);
    OK(MPI_T_cvar_write(eager_limit, &(int){4}));
    OK(MPI_T_cvar_write(transports, "^tcp"));

    MPI_T_pvar_session session;
    MPI_T_pvar_handle rendezvous;
    OK(MPI_T_pvar_session_create(&session));
    OK(MPI_T_pvar_get_index("sends_rendezvous", MPI_T_PVAR_CLASS_COUNTER, &index));
    OK(MPI_T_pvar_handle_alloc(session, index, NULL, &rendezvous, &count));
    OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));

    MPI_Init(NULL, NULL);
    REQUIRE(MPI_T_cvar_write(eager_limit, &limit) == MPI_T_ERR_CVAR_SET_NOT_NOW);
    OK(MPI_T_cvar_read(transports, text));
    REQUIRE(strcmp(text, "^tcp") == 0);
    for (int bytes = 4; bytes <= 6; bytes++)
        MPI_Sendrecv(text, bytes, MPI_CHAR, 0, 0, text + 8, bytes, MPI_CHAR, 0, 0, MPI_COMM_SELF,
                     MPI_STATUS_IGNORE);
    MPI_Finalize();
    OK(MPI_T_pvar_read(session, rendezvous, &sends));
    printf("%llu\n", sends);
}

/* Open MPI's ABI has no events. */
#ifndef OPEN_MPI
static MPI_Count began;
static MPI_Aint places[2];

static void on_event(MPI_T_event_instance event, MPI_T_event_registration registration,
                     MPI_T_cb_safety safety, void* label) {
    char copy[16];
    const char* text;
    unsigned long long occurrence;
    MPI_Count time, now;
    int source = -1;
    (void)registration;
    OK(MPI_T_event_read(event, 0, &occurrence));
    OK(MPI_T_event_copy(event, copy));
    REQUIRE(MPI_T_event_read(event, 2, copy) == MPI_T_ERR_INVALID_INDEX);
    memcpy(&text, copy + places[1], sizeof text);
    OK(MPI_T_event_get_source(event, &source));
    OK(MPI_T_event_get_timestamp(event, &time));
    OK(MPI_T_source_get_timestamp(source, &now));
    REQUIRE(began <= time && time <= now);
    printf("%s %s %llu %s\n", (char*)label, safety == MPI_T_CB_REQUIRE_MPI_RESTRICTED ? "restricted" : "free",
           occurrence, text);
}

static void on_dropped(MPI_Count count, MPI_T_event_registration registration, int source,
                       MPI_T_cb_safety safety, void* label) {
    (void)registration, (void)source, (void)safety;
    printf("%s dropped %lld\n", (char*)label, (long long)count);
}

static void on_freed(MPI_T_event_registration registration, MPI_T_cb_safety safety, void* label) {
    (void)registration, (void)safety;
    printf("%s freed\n", (char*)label);
}

static void check_empty(MPI_Info info) {
    int keys = -1;
    MPI_Info_get_nkeys(info, &keys);
    REQUIRE(keys == 0);
    MPI_Info_free(&info);
}

static MPI_T_event_registration listen_for(const char* name, MPI_T_cb_safety safety, char* label) {
    int index, elements = 2, sources;
    MPI_Datatype types[2];
    MPI_Info info;
    MPI_Count rate;
    MPI_T_source_order order;
    MPI_T_event_registration registration;
    OK(MPI_T_source_get_num(&sources));
    OK(MPI_T_source_get_info(sources - 1, NULL, NULL, NULL, NULL, &order, &rate, NULL, NULL));
    REQUIRE(order == MPI_T_SOURCE_UNORDERED && rate == 1000000000);
    OK(MPI_T_source_get_timestamp(0, &began));
    OK(MPI_T_event_get_index(name, &index));
    OK(MPI_T_event_get_info(index, NULL, NULL, NULL, types, places, &elements, NULL, NULL, NULL, NULL, NULL));
    REQUIRE(elements == 2 && types[0] == MPI_UNSIGNED_LONG_LONG && types[1] == MPI_AINT);
    OK(MPI_T_event_handle_alloc(index, NULL, MPI_INFO_NULL, &registration));
    OK(MPI_T_event_register_callback(registration, safety, MPI_INFO_NULL, label, on_event));
    OK(MPI_T_event_set_dropped_handler(registration, on_dropped));
    OK(MPI_T_event_handle_set_info(registration, MPI_INFO_ENV));
    OK(MPI_T_event_handle_get_info(registration, &info));
    check_empty(info);
    OK(MPI_T_event_callback_set_info(registration, safety, MPI_INFO_ENV));
    OK(MPI_T_event_callback_get_info(registration, safety, &info));
    check_empty(info);
    return registration;
}

static void events(void) {
    int rank, size, flag;
    MPI_T_event_registration patient = listen_for("peer_unreachable", MPI_T_CB_REQUIRE_NONE, "patient");
    listen_for("peer_unreachable", MPI_T_CB_REQUIRE_THREAD_SAFE, "prompt");
    listen_for("unknown_setting", MPI_T_CB_REQUIRE_NONE, "settings");
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (size > 1) REQUIRE(MPI_Send(NULL, 0, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD) != MPI_SUCCESS);
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &flag, MPI_STATUS_IGNORE);
    puts("probed");
    OK(MPI_T_event_handle_free(patient, "patient", on_freed));
    REQUIRE(MPI_T_event_handle_free(patient, NULL, NULL) == MPI_T_ERR_INVALID_HANDLE);
    MPI_Finalize();
}
#endif

int main(int argc, char** argv) {
    int provided;
    OK(MPI_T_init_thread(MPI_THREAD_SINGLE, &provided));
    if (argc > 1 && strcmp(argv[1], "variables") == 0) variables();
#ifndef OPEN_MPI
    if (argc > 1 && strcmp(argv[1], "events") == 0) events();
#endif
    return MPI_T_finalize();
}
