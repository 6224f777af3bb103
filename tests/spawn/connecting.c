/* The second word is a service's name, or for `join` a socket's number. */
#include <signal.h>
#include <unistd.h>

#include "scene.h"

static char port[MPI_MAX_PORT_NAME];

static void publish(void) {
    if (world_rank != 0) return;
    MPI_Open_port(MPI_INFO_NULL, port);
    CHECK(strlen(port) < 256);
    MPI_Publish_name(words[2], MPI_INFO_NULL, port);
    puts(port);
    fflush(stdout);
}

/* Two clients of two ranks each call, one after the other, and come to know each other. */
static void server(void) {
    MPI_Comm first, second, all;
    publish();
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &first);
    MPI_Intercomm_merge(first, 0, &all);
    int is_first = 1;
    MPI_Bcast(&is_first, 1, MPI_INT, world_rank == 0 ? MPI_ROOT : MPI_PROC_NULL, first);
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, all, &second);
    MPI_Comm_free(&all);
    MPI_Intercomm_merge(second, 0, &all);
    is_first = 0;
    MPI_Bcast(&is_first, 1, MPI_INT, world_rank == 0 ? MPI_ROOT : MPI_PROC_NULL, second);
    exercise(all);
    MPI_Comm_disconnect(&first);
    if (world_rank != 0) return;
    MPI_Unpublish_name(words[2], MPI_INFO_NULL, port);
    MPI_Close_port(port);
}

/* A third word is the port's name, for a client that cannot look it up. */
static void client(void) {
    MPI_Comm first, second, all;
    int is_first;
    if (!words[3]) MPI_Lookup_name(words[2], MPI_INFO_NULL, port);
    MPI_Comm_connect(words[3] ? words[3] : port, MPI_INFO_NULL, world_size - 1, MPI_COMM_WORLD, &first);
    MPI_Intercomm_merge(first, 1, &all);
    MPI_Bcast(&is_first, 1, MPI_INT, 0, first);
    if (is_first) {
        MPI_Comm_accept(NULL, MPI_INFO_NULL, 0, all, &second);
        MPI_Comm_free(&all);
        MPI_Intercomm_merge(second, 0, &all);
        MPI_Bcast(&is_first, 1, MPI_INT, MPI_PROC_NULL, second);
        exercise(all);
        MPI_Comm_disconnect(&first);
    } else {
        exercise(all);
    }
}

static void doomed_server(void) {
    MPI_Comm inter;
    publish();
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter);
    raise(SIGKILL);
}

static void bereaved_client(void) {
    MPI_Comm inter;
    return_errors();
    CHECK(MPI_Lookup_name(words[2], MPI_INFO_NULL, port) == MPI_SUCCESS);
    CHECK(MPI_Comm_connect(port, MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter) == MPI_SUCCESS);
    CHECK(MPI_Recv(NULL, 0, MPI_INT, 0, 0, inter, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    CHECK(class_of(MPI_Lookup_name(words[2], MPI_INFO_NULL, port)) == MPI_ERR_NAME);
}

static void names(void) {
    const char* name = words[2];
    return_errors();
    CHECK(class_of(MPI_Lookup_name(name, MPI_INFO_NULL, port)) == MPI_ERR_NAME);
    CHECK(class_of(MPI_Unpublish_name(name, MPI_INFO_NULL, "a")) == MPI_ERR_SERVICE);
    CHECK(class_of(MPI_Publish_name("", MPI_INFO_NULL, "a")) == MPI_ERR_SERVICE);
    CHECK(class_of(MPI_Publish_name(name, MPI_INFO_NULL, "")) == MPI_ERR_PORT);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0) CHECK(MPI_Publish_name(name, MPI_INFO_NULL, "a") == MPI_SUCCESS);
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(MPI_Lookup_name(name, MPI_INFO_NULL, port) == MPI_SUCCESS && strcmp(port, "a") == 0);
    CHECK(class_of(MPI_Publish_name(name, MPI_INFO_NULL, "b")) == MPI_ERR_SERVICE);
    CHECK(class_of(MPI_Unpublish_name(name, MPI_INFO_NULL, "b")) == MPI_ERR_SERVICE);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank != world_size - 1) return;
    CHECK(MPI_Unpublish_name(name, MPI_INFO_NULL, "a") == MPI_SUCCESS);
    CHECK(class_of(MPI_Lookup_name(name, MPI_INFO_NULL, port)) == MPI_ERR_NAME);
    CHECK(MPI_Publish_name(name, MPI_INFO_NULL, "left behind") == MPI_SUCCESS);
}

static void refuse_connection(const char* name, MPI_Info info, const char* part) {
    MPI_Comm inter;
    int code = MPI_Comm_connect(name, info, 0, MPI_COMM_WORLD, &inter);
    CHECK(class_of(code) == MPI_ERR_PORT && inter == MPI_COMM_NULL && says(code, part));
}

static void bad_ports(void) {
    MPI_Comm inter;
    MPI_Info brief = info_of("timeout", "1");
    return_errors();
    refuse_connection("somewhere:27", MPI_INFO_NULL, "is not a name");
    refuse_connection("hawser:AAAA", MPI_INFO_NULL, "is not a name");
    CHECK(class_of(MPI_Close_port("somewhere:27")) == MPI_ERR_PORT);
    CHECK(class_of(MPI_Comm_accept("somewhere:27", MPI_INFO_NULL, 0, MPI_COMM_WORLD, &inter)) ==
          MPI_ERR_PORT);
    CHECK(class_of(MPI_Comm_join(-1, &inter)) == MPI_ERR_ARG);
    MPI_Open_port(MPI_INFO_NULL, port);
    refuse_connection(port, brief, "nobody accepted");
    /* The caller that gave up is not accepted afterwards. */
    int code = MPI_Comm_accept(port, brief, 0, MPI_COMM_WORLD, &inter);
    CHECK(class_of(code) == MPI_ERR_PORT && says(code, "nobody connected"));
    char forged[MPI_MAX_PORT_NAME];
    memcpy(forged, port, sizeof forged);
    forged[8] = forged[8] == 'A' ? 'B' : 'A';
    refuse_connection(forged, MPI_INFO_NULL, "closed or out of reach");
    MPI_Close_port(port);
    refuse_connection(port, MPI_INFO_NULL, "closed or out of reach");
    MPI_Info_free(&brief);
}

static void join(void) {
    MPI_Comm inter;
    int socket = atoi(words[2]);
    char mark = 0;
    MPI_Comm_join(socket, &inter);
    CHECK(write(socket, "x", 1) == 1 && read(socket, &mark, 1) == 1 && mark == 'x');
    exercise_both(inter, 1);
    MPI_Comm_disconnect(&inter);
}

int main(int count, char** given) {
    const struct scene scenes[] = {{"server", server},
                                   {"client", client},
                                   {"doomed_server", doomed_server},
                                   {"bereaved_client", bereaved_client},
                                   {"names", names},
                                   {"bad_ports", bad_ports},
                                   {"join", join},
                                   {NULL, NULL}};
    return play(count, given, scenes);
}
