// The line with which a program is turned away: "hawser: 'NAME' cannot run on Hawser: WHY".
#pragma once

#define HAWSER_REFUSAL "' cannot run on Hawser: "
#define HAWSER_REBUILD "; rebuild it with Hawser's mpicc, mpicxx or mpifort"
#define HAWSER_STATIC_MPI "another MPI is linked into it statically" HAWSER_REBUILD

// The loader's own, for a library or symbol that it cannot find.
enum { refusal_status = 127 };
