// An LD_AUDIT library that adds the kernel's list of a rank's mappings to a file after every load, and
// so misses neither a library that is closed again nor a rank that is killed.
#define _GNU_SOURCE
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

unsigned la_version(unsigned newest) { return newest; }

void la_activity(uintptr_t* cookie, unsigned activity) {
    (void)cookie;
    if (activity != LA_ACT_CONSISTENT) return;
    char line[4096];
    snprintf(line, sizeof line, "%s/maps.%s", getenv("WITNESS_FOLDER"), getenv("HAWSER_JOB_RANK"));
    FILE* record = fopen(line, "a");
    FILE* maps = fopen("/proc/self/maps", "r");
    if (!record || !maps) abort();
    while (fgets(line, sizeof line, maps))
        if (strstr(line, " r-xp ") && strchr(line, '/')) fputs(strchr(line, '/'), record);
    fclose(maps);
    fclose(record);
}
