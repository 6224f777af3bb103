/* Each family of calls, on memory that only the driver can reach. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "memories.h"

enum { COUNT = 300007 };

static int* numbers(Memory memory, int count, int first) {
    int* values = scratch(count * sizeof(int));
    for (int i = 0; i < count; i++) values[i] = first + i;
    char* start = allocate(memory, count * sizeof(int));
    copy(start, values, count * sizeof(int));
    return (int*)start;
}

static int rank_sum(void) { return world_size * (world_size - 1) / 2; }

/* The stand-in can be told to refuse waits, and the tests named nonblocking_ must then still pass. */
TEST(nonblocking_messages_keep_their_order) {
    enum { MESSAGES = 2 * SIZES };
    MPI_Request requests[2 * MESSAGES];
    char* ins[MESSAGES];
    for (int i = 0; i < MESSAGES; i++) {
        const int bytes = sizes[i * 7 % SIZES];
        ins[i] = allocate(i % 3 ? DEVICE : PAGEABLE, bytes + 1);
        MPI_Isend(patterned(i % 2 ? PAGEABLE : DEVICE, bytes + 1, i), bytes, MPI_BYTE, right(), 0, WORLD,
                  &requests[i]);
    }
    for (int i = 0; i < MESSAGES; i++)
        MPI_Irecv(ins[i], sizes[i * 7 % SIZES], MPI_BYTE, left(), 0, WORLD, &requests[MESSAGES + i]);
    MPI_Waitall(2 * MESSAGES, requests, MPI_STATUSES_IGNORE);
    for (int i = 0; i < MESSAGES; i++) CHECK(has_pattern(ins[i], sizes[i * 7 % SIZES], i));
}

TEST(nonblocking_collectives_take_any_mix) {
    const Memory memory = world_rank % 2 ? PINNED : DEVICE;
    int *mine = numbers(memory, COUNT, world_rank), *sums = numbers(DEVICE, COUNT, 0);
    int *all = numbers(MANAGED, COUNT * world_size, 0), *spread = numbers(memory, COUNT, world_rank);
    MPI_Request requests[3];
    MPI_Iallreduce(mine, sums, COUNT, MPI_INT, MPI_SUM, WORLD, &requests[0]);
    MPI_Igather(mine, COUNT, MPI_INT, all, COUNT, MPI_INT, 0, WORLD, &requests[1]);
    MPI_Ibcast(spread, COUNT, MPI_INT, world_size - 1, WORLD, &requests[2]);
    MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
    sums = fetched(sums, COUNT * sizeof(int));
    spread = fetched(spread, COUNT * sizeof(int));
    for (int i = 0; i < COUNT; i++)
        CHECK(sums[i] == i * world_size + rank_sum() && spread[i] == i + world_size - 1);
    for (int i = 0; world_rank == 0 && i < COUNT * world_size; i++) CHECK_EQ(all[i], i % COUNT + i / COUNT);
}

TEST_WITH_RANKS(nonblocking_send_leaves_while_its_sender_computes, 2) {
    char path[64];
    int owner = getpid();
    MPI_Bcast(&owner, 1, MPI_INT, 0, WORLD);
    snprintf(path, sizeof path, "received-%d", owner);
    char* data = patterned(DEVICE, 8, world_rank);
    if (world_rank == 0) {
        MPI_Request request;
        MPI_Isend(data, 8, MPI_BYTE, 1, 0, WORLD, &request);
        for (int naps = 0; unlink(path) != 0; naps++) {
            CHECK(naps < 60000);
            nanosleep(&(struct timespec){0, 1000000}, NULL);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (world_rank == 1) {
        MPI_Recv(data, 8, MPI_BYTE, 0, 0, WORLD, MPI_STATUS_IGNORE);
        CHECK(has_pattern(data, 8, 0));
        FILE* sign = fopen(path, "w");
        CHECK(sign && fclose(sign) == 0);
    }
}

TEST(strided_message_leaves_its_gaps_alone) {
    MPI_Datatype thirds, backwards;
    MPI_Type_vector(COUNT, 1, 3, MPI_INT, &thirds);
    MPI_Type_vector(100, 1, -1, MPI_INT, &backwards);
    MPI_Type_commit(&thirds);
    MPI_Type_commit(&backwards);
    int *out = numbers(DEVICE, 3 * COUNT, world_rank), *in = numbers(MAPPED, 3 * COUNT, -7);
    MPI_Sendrecv(out, 1, thirds, right(), 0, in + 1, 1, thirds, left(), 0, WORLD, MPI_STATUS_IGNORE);
    const int* got = fetched(in, 3 * COUNT * sizeof(int));
    for (int i = 0; i < 3 * COUNT; i++) CHECK_EQ(got[i], i % 3 == 1 ? left() + i - 1 : i - 7);

    int position = 0;
    MPI_Pack(out + 99, 1, backwards, in, 100 * sizeof(int), &position, WORLD);
    got = fetched(in, 100 * sizeof(int));
    for (int i = 0; i < 100; i++) CHECK_EQ(got[i], world_rank + 99 - i);
    MPI_Type_free(&thirds);
    MPI_Type_free(&backwards);
}

TEST(type_may_join_objects_in_different_kinds_of_memory) {
    int lengths[MEMORIES];
    MPI_Aint addresses[MEMORIES];
    for (Memory kind = 0; kind < MEMORIES; kind++) {
        lengths[kind] = 1024;
        MPI_Get_address(numbers(kind, 1024, world_rank + 1024 * (int)kind), &addresses[kind]);
    }
    MPI_Datatype joined;
    MPI_Type_create_hindexed(MEMORIES, lengths, addresses, MPI_INT, &joined);
    MPI_Type_commit(&joined);
    MPI_Sendrecv_replace(MPI_BOTTOM, 1, joined, right(), 0, left(), 0, WORLD, MPI_STATUS_IGNORE);
    for (Memory kind = 0; kind < MEMORIES; kind++) {
        const int* got = fetched(pointer_to(addresses[kind]), 1024 * sizeof(int));
        for (int i = 0; i < 1024; i++) CHECK_EQ(got[i], left() + 1024 * (int)kind + i);
    }
    MPI_Type_free(&joined);
}

TEST(nonblocking_accesses_reach_a_window_on_a_device) {
    int *exposed = numbers(DEVICE, COUNT, 0), *mine = numbers(POOLED, COUNT, world_rank);
    int* before = numbers(DEVICE, COUNT, 0);
    MPI_Win win;
    MPI_Win_create(exposed, COUNT * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &win);
    MPI_Win_fence(0, win);
    MPI_Put(mine, COUNT, MPI_INT, right(), 0, COUNT, MPI_INT, win);
    MPI_Win_fence(0, win);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, left(), 0, win);
    MPI_Accumulate(mine, COUNT, MPI_INT, left(), 0, COUNT, MPI_INT, MPI_SUM, win);
    MPI_Win_flush(left(), win);
    MPI_Get(before, COUNT, MPI_INT, left(), 0, COUNT, MPI_INT, win);
    MPI_Win_unlock(left(), win);
    MPI_Win_free(&win);
    const int *own = fetched(exposed, COUNT * sizeof(int)), *theirs = fetched(before, COUNT * sizeof(int));
    const int second_left = (left() + world_size - 1) % world_size;
    for (int i = 0; i < COUNT; i++)
        CHECK(own[i] == 2 * i + left() + right() && theirs[i] == 2 * i + second_left + world_rank);
}

TEST(nonblocking_updates_of_a_device_are_atomic_and_in_order) {
    enum { ROUNDS = 10 };
    int *counter = numbers(DEVICE, 2, 0), *one = numbers(DEVICE, 1, 1), *values = numbers(DEVICE, ROUNDS, 7);
    int *tickets = numbers(DEVICE, ROUNDS, 0), *last = numbers(DEVICE, 1, 0);
    MPI_Win win;
    MPI_Win_create(counter, 2 * sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &win);
    MPI_Win_lock_all(0, win);
    for (int i = 0; i < ROUNDS; i++) {
        MPI_Fetch_and_op(one, &tickets[i], MPI_INT, 0, 0, MPI_SUM, win);
        MPI_Accumulate(&values[i], 1, MPI_INT, right(), 1, 1, MPI_INT, MPI_REPLACE, win);
    }
    MPI_Fetch_and_op(NULL, last, MPI_INT, right(), 1, MPI_NO_OP, win);
    MPI_Win_unlock_all(win);
    MPI_Win_free(&win);
    CHECK_EQ(*(int*)fetched(last, sizeof(int)), 7 + ROUNDS - 1);
    tickets = fetched(tickets, ROUNDS * sizeof(int));
    int* drawn = numbers(PAGEABLE, ROUNDS * world_size, 0);
    memset(drawn, 0, sizeof(int) * ROUNDS * world_size);
    for (int i = 0; i < ROUNDS; i++) {
        CHECK(tickets[i] >= (i ? tickets[i - 1] + 1 : 0) && tickets[i] < ROUNDS * world_size);
        drawn[tickets[i]] = 1;
    }
    MPI_Allreduce(MPI_IN_PLACE, drawn, ROUNDS * world_size, MPI_INT, MPI_SUM, WORLD);
    for (int i = 0; i < ROUNDS * world_size; i++) CHECK_EQ(drawn[i], 1);
}

/* Long puts from the host's memory may be striped, and arrive in any order. */
static void put_from_the_host(int count) {
    int *exposed = numbers(DEVICE, count, 0), *mine = numbers(PAGEABLE, count, 1 + world_rank);
    MPI_Group everyone;
    MPI_Comm_group(WORLD, &everyone);
    MPI_Win win;
    MPI_Win_create(exposed, count * (MPI_Aint)sizeof(int), sizeof(int), MPI_INFO_NULL, WORLD, &win);
    for (int way = 0; way < 3; way++) {
        for (int i = 0; i < count; i++) mine[i] += 1;
        if (way == 0) MPI_Win_fence(0, win);
        if (way == 1) MPI_Win_lock(MPI_LOCK_SHARED, right(), MPI_MODE_NOCHECK, win);
        if (way == 2) MPI_Win_post(everyone, 0, win), MPI_Win_start(everyone, 0, win);
        MPI_Put(mine, count, MPI_INT, right(), 0, count, MPI_INT, win);
        if (way == 0) MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
        if (way == 1) MPI_Win_unlock(right(), win), MPI_Barrier(WORLD);
        if (way == 2) MPI_Win_complete(win), MPI_Win_wait(win);
        const int* got = fetched(exposed, count * sizeof(int));
        for (int i = 0; i < count; i++) CHECK_EQ(got[i], i + left() + way + 2);
        MPI_Barrier(WORLD);
    }
    MPI_Win_free(&win);
    MPI_Group_free(&everyone);
}

TEST_WITH_RANKS(nonblocking_put_is_on_the_device_when_its_epoch_ends, 2) { put_from_the_host(COUNT); }

TEST(put_may_be_longer_than_what_its_target_queues) { put_from_the_host(3 << 20); }

TEST(files_are_written_from_a_device_and_read_into_one) {
    MPI_File file;
    MPI_File_open(WORLD, "from-a-device", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    for (int external = 0; external < 2; external++) {
        int* back = numbers(DEVICE, COUNT, -1);
        MPI_Request request;
        MPI_File_set_view(file, 0, MPI_INT, MPI_INT, external ? "external32" : "native", MPI_INFO_NULL);
        MPI_File_write_at_all(file, (MPI_Offset)world_rank * COUNT, numbers(DEVICE, COUNT, world_rank), COUNT,
                              MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_sync(file);
        MPI_Barrier(WORLD);
        MPI_File_sync(file);
        CHECK_EQ(MPI_File_iread_at(file, (MPI_Offset)left() * COUNT, back, COUNT, MPI_INT, &request),
                 MPI_SUCCESS);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        back = fetched(back, COUNT * sizeof(int));
        for (int i = 0; i < COUNT; i++) CHECK_EQ(back[i], left() + i);
    }
    MPI_File_close(&file);
}
