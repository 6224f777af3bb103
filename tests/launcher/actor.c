// An MPI program that acts out its arguments in order. "2:exit=3" is for rank 2 alone.
#define _GNU_SOURCE
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int rank;
static int size;

static void report(void) {
    int sum = 0;
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("rank %d of %d, sum %d\n", rank, size, sum);
}

static void report_application(void) {
    int* number = NULL;
    int found = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_APPNUM, &number, &found);
    printf("rank %d is application %d\n", rank, found ? *number : -1);
}

static void send_to_self(int bytes) {
    char* buffer = calloc(2, bytes);
    MPI_Sendrecv(buffer, bytes, MPI_BYTE, rank, 0, buffer + bytes, bytes, MPI_BYTE, rank, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    free(buffer);
}

static void meet_everyone(void) {
    int* numbers = calloc(size, sizeof(int) << 12);
    MPI_Alltoall(MPI_IN_PLACE, 0, MPI_INT, numbers, 1 << 12, MPI_INT, MPI_COMM_WORLD);
    free(numbers);
}

static void crash(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    raise(SIGSEGV);
}

static void fork_and_exit(void) {
    const pid_t child = fork();
    if (child == 0) exit(0);
    waitpid(child, NULL, 0);
}

static void act(const char* verb, const char* text) {
    const int number = (int)strtol(text, NULL, 10);
    if (strcmp(verb, "report") == 0) report();
    if (strcmp(verb, "application") == 0) report_application();
    if (strcmp(verb, "barrier") == 0) MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(verb, "alltoall") == 0) meet_everyone();
    if (strcmp(verb, "send") == 0) send_to_self(number);
    if (strcmp(verb, "finalize") == 0) MPI_Finalize();
    if (strcmp(verb, "abort") == 0) MPI_Abort(MPI_COMM_WORLD, number);
    if (strcmp(verb, "exit") == 0) exit(number);
    if (strcmp(verb, "crash") == 0) crash();
    if (strcmp(verb, "fork") == 0) fork_and_exit();
    if (strcmp(verb, "sleep") == 0) usleep(1000 * number);
    if (strcmp(verb, "print") == 0) fputs(text, stdout);
    if (strcmp(verb, "system") == 0 && system(text) != 0) exit(99);
}

int main(int count, char** words) {
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i < count; ++i) {
        char* verb = words[i];
        const long only = strtol(words[i], &verb, 10);
        if (*verb == ':' && only != rank) continue;
        char* text = strchrnul(verb, '=');
        if (*text) *text++ = '\0';
        act(verb + (*verb == ':'), text);
    }
    int finalized = 0;
    MPI_Finalized(&finalized);
    return finalized ? 0 : MPI_Finalize();
}
