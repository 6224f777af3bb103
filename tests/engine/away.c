/* Usage: away WHAT FOLDER. Rank 0 starts something large, and stays outside MPI until rank 1 has finished
 * its side and said so in a file. With `nothing`, it checks that small and blocking calls start no thread.
 * With `idle`, it checks that the library's thread leaves a rank alone that has nothing pending. */
#include <dirent.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { COUNT = 2 << 20 };
static int sent[COUNT], received[COUNT];

static int threads(void) {
    int count = 0;
    DIR* tasks = opendir("/proc/self/task");
    for (const struct dirent* entry; tasks && (entry = readdir(tasks));) count += entry->d_name[0] != '.';
    if (tasks) closedir(tasks);
    return count;
}

/* How often the threads that the program did not start have gone to sleep. */
static long naps_of_other_threads(void) {
    long naps = 0;
    DIR* tasks = opendir("/proc/self/task");
    for (const struct dirent* entry; tasks && (entry = readdir(tasks));) {
        char line[300];
        if (atoi(entry->d_name) == 0 || atoi(entry->d_name) == getpid()) continue;
        snprintf(line, sizeof line, "/proc/self/task/%s/status", entry->d_name);
        FILE* status = fopen(line, "r");
        for (long count = 0; status && fgets(line, sizeof line, status);)
            if (sscanf(line, "voluntary_ctxt_switches: %ld", &count) == 1) naps += count;
        if (status) fclose(status);
    }
    if (tasks) closedir(tasks);
    return naps;
}

static int has_quiet_half_second(void) {
    for (int attempt = 0; attempt < 20; attempt++) {
        const long before = naps_of_other_threads();
        usleep(500 * 1000);
        if (naps_of_other_threads() == before) return before > 0;
    }
    return 0;
}

int main(int argc, char** argv) {
    int rank = 0;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc != 3 || chdir(argv[2]) != 0) return 2;
    const char* what = argv[1];
    for (int i = 0; i < COUNT; i++) sent[i] = i;

    if (strcmp(what, "nothing") == 0) {
        const int before = threads();
        MPI_Iallreduce(sent, received, 8, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Isend(sent, 8, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
        MPI_Recv(received, 8, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Sendrecv_replace(sent, COUNT, MPI_INT, 1 - rank, 0, 1 - rank, 0, MPI_COMM_WORLD,
                             MPI_STATUS_IGNORE);
        MPI_Allreduce(sent, received, COUNT, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
        if (threads() != before) return 3;
    } else {
        if (strcmp(what, "idle") == 0) {
            MPI_Iallreduce(sent, received, COUNT, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            if (!has_quiet_half_second()) return 4;
            MPI_Barrier(MPI_COMM_WORLD);
        }
        /* So that nothing is over within rank 0's call, and its thread has come to rest. */
        if (rank == 1) usleep(100 * 1000);
        const int sender = strcmp(what, "receive") == 0;
        if (strcmp(what, "allreduce") == 0) {
            MPI_Iallreduce(sent, received, COUNT, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
        } else if (rank == sender) {
            memcpy(received, sent, sizeof sent);
            MPI_Isend(sent, COUNT, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
        } else {
            MPI_Irecv(received, COUNT, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, &request);
        }
        while (rank == 0 && access("finished", F_OK) != 0) usleep(2000);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (rank == 1) fclose(fopen("finished", "w"));
    }
    puts(memcmp(sent, received, sizeof sent) == 0 ? "right" : "wrong");
    return MPI_Finalize();
}
