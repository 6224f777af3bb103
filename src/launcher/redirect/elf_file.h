// Reads a 64-bit ELF file, trusting nothing in it. Both the auditor and mpirun use this.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

struct ElfFile {
    const char* bytes;
    size_t size;
};

// Any other file, or none, gives one with no bytes, in which nothing is found.
struct ElfFile elf_open(const char* path);
void elf_close(struct ElfFile file);

// The name in the dynamic section's entry of this tag and index, such as the second DT_NEEDED, or NULL.
const char* elf_name(struct ElfFile file, long tag, size_t index);

enum OwnMpi { own_mpi_none, own_mpi_stubs, own_mpi_whole };

// Whether a program has had an MPI, or stand-ins for one, linked into it.
enum OwnMpi elf_own_mpi(struct ElfFile file);

#ifdef __cplusplus
}
#endif
