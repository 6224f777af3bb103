#include <string.h>
#include <unistd.h>

#include "harness.h"

TEST(the_library_names_itself_and_its_host) {
    char text[MPI_MAX_LIBRARY_VERSION_STRING], host[256];
    int length, major, minor, flag;
    MPI_Info info;
    MPI_Get_library_version(text, &length);
    CHECK(strncmp(text, "Hawser ", 7) == 0 && length == (int)strlen(text));
    MPI_Get_version(&major, &minor);
    CHECK(major == MPI_VERSION && minor == MPI_SUBVERSION);
    MPI_Abi_get_version(&major, &minor);
    CHECK(major == MPI_ABI_VERSION && minor == MPI_ABI_SUBVERSION);
    MPI_Abi_get_info(&info);
    MPI_Info_get(info, "mpi_count_size", 8, text, &flag);
    CHECK(flag && strcmp(text, "8") == 0);
    MPI_Info_free(&info);
    MPI_Get_processor_name(text, &length);
    CHECK(gethostname(host, sizeof host) == 0 && strcmp(text, host) == 0);
}

TEST(mpi_is_running_and_starts_only_once) {
    int initialized, finalized, main_thread;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    MPI_Is_thread_main(&main_thread);
    CHECK(initialized && !finalized && main_thread);
    CHECK_RAISES(MPI_Init(NULL, NULL), MPI_ERR_OTHER);
}

TEST(the_clock_counts_seconds) {
    const double start = MPI_Wtime();
    usleep(20000);
    CHECK(MPI_Wtime() - start >= 0.02 && MPI_Wtime() - start < 19);
    CHECK(MPI_Wtick() > 0 && MPI_Wtick() <= 0.01);
}

TEST(allocated_memory_is_aligned_and_freed_once) {
    char* memory;
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "8192");
    MPI_Alloc_mem(100, info, &memory);
    CHECK_EQ((uintptr_t)memory % 8192, 0);
    memset(memory, 1, 100);
    MPI_Free_mem(memory);
    CHECK_RAISES(MPI_Free_mem(memory), MPI_ERR_BASE);
    CHECK_RAISES(MPI_Alloc_mem((MPI_Aint)1 << 60, MPI_INFO_NULL, &memory), MPI_ERR_NO_MEM);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "24");
    CHECK_RAISES(MPI_Alloc_mem(100, info, &memory), MPI_ERR_INFO_VALUE);
    MPI_Info_free(&info);
}
