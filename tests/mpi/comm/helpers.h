#ifndef HAWSER_TESTS_COMM_HELPERS_H
#define HAWSER_TESTS_COMM_HELPERS_H

#include "refusal.h"

int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);
int compared(MPI_Comm first, MPI_Comm second);
int* ints(int count);

MPI_Group group_of_world_ranks(int count, const int* ranks);
/* Checks that the group is these ranks of the world, in order, and frees it. */
void check_and_free_group(MPI_Group group, int count, const int* world_ranks);
/* Checks that its peers are these ranks of the world, by its groups and by messages to every peer. */
void check_peers(MPI_Comm comm, int count, const int* world_ranks);

/* Between the even and the odd ranks of the world. */
MPI_Comm even_odd_intercomm(void);

/* The lowest rank that has this one's processor name. */
int first_rank_of_host(void);

#endif
