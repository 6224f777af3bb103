/* What cannot share a job with other tests. Usage: scenes NAME */
#define _GNU_SOURCE
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>

static int rank, size;

static void start(int level) {
    MPI_Init_thread(NULL, NULL, level, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
}

static void fail_with(MPI_Errhandler handler) {
    MPI_Comm halo, made;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_dup(MPI_COMM_WORLD, &halo);
    MPI_Comm_set_name(halo, "halo");
    MPI_Comm_set_errhandler(halo, handler);
    if (rank == 1) printf("last words\n");
    MPI_Comm_split(halo, rank == 1 ? -2 : 0, 0, &made);
}

static void fail_without_communicator(void) {
    int number;
    start(MPI_THREAD_SINGLE);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    if (MPI_Group_size(MPI_GROUP_NULL, &number) == MPI_ERR_GROUP) puts("returned");
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_ARE_FATAL);
    MPI_Error_class(-9, &number);
}

static void use_info_and_errors(const char* when) {
    MPI_Info info;
    char value[MPI_MAX_ERROR_STRING];
    int code, length;
    MPI_Info_dup(MPI_INFO_ENV, &info);
    MPI_Info_get(info, "argv", sizeof value - 1, value, &length);
    MPI_Info_free(&info);
    printf("%s ", value);
    MPI_Add_error_class(&code);
    MPI_Add_error_string(code, when);
    MPI_Error_string(code, value, &length);
    puts(value);
}

static int announce(MPI_Comm comm, int keyval, void* word, void* extra) {
    int finalized;
    (void)comm, (void)extra;
    MPI_Finalized(&finalized);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0 && !finalized) puts(word);
    return MPI_Comm_free_keyval(&keyval);
}

static void set_announced(MPI_Comm comm, char* word) {
    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, announce, &keyval, NULL);
    MPI_Comm_set_attr(comm, keyval, word);
}

typedef struct {
    pthread_t thread;
    MPI_Comm comm;
    int number, right;
} Worker;

static void* duplicate_often(void* argument) {
    Worker* worker = argument;
    MPI_Group everyone;
    MPI_Comm_group(MPI_COMM_WORLD, &everyone);
    for (int round = 0; round < 100; round++) {
        MPI_Comm made;
        int sum;
        if (round % 4 == 0)
            MPI_Comm_create_group(MPI_COMM_WORLD, everyone, worker->number, &made);
        else
            MPI_Comm_dup(worker->comm, &made);
        MPI_Allreduce(&worker->number, &sum, 1, MPI_INT, MPI_SUM, made);
        worker->right += sum == worker->number * size;
        MPI_Comm_free(&made);
    }
    MPI_Group_free(&everyone);
    return NULL;
}

static void duplicate_in_threads(void) {
    enum { THREADS = 8 };
    Worker workers[THREADS] = {0};
    int right = 0;
    for (int i = 0; i < THREADS; i++) {
        workers[i].number = i;
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].comm);
        pthread_create(&workers[i].thread, NULL, duplicate_often, &workers[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(workers[i].thread, NULL);
        right += workers[i].right;
    }
    printf("%d\n", right);
}

static void print_split(int split_type, const char* resource) {
    MPI_Comm part;
    MPI_Info info;
    char used[64] = "none";
    int members = 0, flag;
    MPI_Info_create(&info);
    if (resource) MPI_Info_set(info, "mpi_hw_resource_type", resource);
    MPI_Comm_split_type(MPI_COMM_WORLD, split_type, 0, info, &part);
    if (part != MPI_COMM_NULL) MPI_Comm_size(part, &members);
    MPI_Info_get(info, "mpi_hw_resource_type", sizeof used - 1, used, &flag);
    printf(" %s=%d", used, members);
}

/* Ranks 0 and 1 share the first CPU, rank 2 has the second, and rank 3 spans both. */
static void split_by_hardware(void) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    if (rank != 2) CPU_SET(0, &cpus);
    if (rank >= 2) CPU_SET(1, &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) MPI_Abort(MPI_COMM_WORLD, 1);
    printf("%d:", rank);
    print_split(MPI_COMM_TYPE_HW_GUIDED, "hwloc://Package");
    print_split(MPI_COMM_TYPE_RESOURCE_GUIDED, "core");
    print_split(MPI_COMM_TYPE_HW_GUIDED, "teapot");
    print_split(MPI_COMM_TYPE_HW_UNGUIDED, NULL);
    printf("\n");
}

int main(int argc, char** argv) {
    const char* scene = argv[argc - 1];
    if (!strcmp(scene, "fatal")) {
        fail_with(MPI_ERRORS_ARE_FATAL);
    } else if (!strcmp(scene, "abort")) {
        fail_with(MPI_ERRORS_ABORT);
    } else if (!strcmp(scene, "stray")) {
        fail_without_communicator();
    } else if (!strcmp(scene, "early")) {
        MPI_Error_class(-9, &rank);
    } else if (!strcmp(scene, "outside")) {
        use_info_and_errors("before");
        start(MPI_THREAD_SINGLE);
        MPI_Finalize();
        use_info_and_errors("after");
        return 0;
    } else if (!strcmp(scene, "finalize")) {
        start(MPI_THREAD_SINGLE);
        set_announced(MPI_COMM_SELF, "second");
        set_announced(MPI_COMM_WORLD, "third");
        set_announced(MPI_COMM_SELF, "first");
    } else if (!strcmp(scene, "threads")) {
        start(MPI_THREAD_MULTIPLE);
        duplicate_in_threads();
    } else {
        start(MPI_THREAD_SINGLE);
        split_by_hardware();
    }
    return MPI_Finalize();
}
