#include "elf_file.h"

#include <elf.h>
#include <fcntl.h>
#include <stdint.h>
#include <sys/mman.h>

#include "kernel.h"
#include "text.h"

// No program with a whole MPI in it is smaller.
enum { least_bytes_with_mpi = 1 << 20 };

// NULL unless the file has that many bytes there.
static const void* piece(struct ElfFile file, uint64_t offset, uint64_t bytes) {
    return file.bytes && offset <= file.size && bytes <= file.size - offset ? file.bytes + offset : NULL;
}

static const void* table(struct ElfFile file, uint64_t offset, uint64_t bytes) {
    return offset % 8 == 0 ? piece(file, offset, bytes) : NULL;
}

static const char* text_at(struct ElfFile file, uint64_t offset) {
    for (uint64_t end = offset; end < file.size; ++end)
        if (!file.bytes[end]) return file.bytes + offset;
    return "";
}

static const Elf64_Ehdr* header_of(struct ElfFile file) { return table(file, 0, sizeof(Elf64_Ehdr)); }

struct ElfFile elf_open(const char* path) {
    struct ElfFile file = {NULL, 0};
    const long descriptor =
        call_kernel(SYS_openat, current_folder, (long)path, O_RDONLY | O_CLOEXEC | O_NONBLOCK, 0, 0);
    if (descriptor < 0) return file;
    const long size = call_kernel(SYS_lseek, descriptor, 0, SEEK_END, 0, 0);
    const long start = call_kernel(SYS_mmap, 0, size, PROT_READ, MAP_PRIVATE, descriptor);
    call_kernel(SYS_close, descriptor, 0, 0, 0, 0);
    if (start < 0) return file;
    const struct ElfFile mapped = {(const char*)start, (size_t)size};
    const Elf64_Ehdr* header = header_of(mapped);
    if (header && after(mapped.bytes, ELFMAG) && header->e_ident[EI_CLASS] == ELFCLASS64) return mapped;
    elf_close(mapped);
    return file;
}

void elf_close(struct ElfFile file) {
    if (file.bytes) call_kernel(SYS_munmap, (long)file.bytes, (long)file.size, 0, 0, 0);
}

static const Elf64_Phdr* segment_of(struct ElfFile file, size_t index) {
    const Elf64_Ehdr* header = header_of(file);
    if (!header || index >= header->e_phnum) return NULL;
    return table(file, header->e_phoff + index * sizeof(Elf64_Phdr), sizeof(Elf64_Phdr));
}

static const Elf64_Shdr* section_of(struct ElfFile file, size_t index) {
    const Elf64_Ehdr* header = header_of(file);
    if (!header || index >= header->e_shnum) return NULL;
    return table(file, header->e_shoff + index * sizeof(Elf64_Shdr), sizeof(Elf64_Shdr));
}

static uint64_t offset_of(struct ElfFile file, uint64_t address) {
    const Elf64_Phdr* segment = NULL;
    for (size_t i = 0; (segment = segment_of(file, i)); ++i)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return address - segment->p_vaddr + segment->p_offset;
    return file.size;
}

static const Elf64_Dyn* dynamic_entry(struct ElfFile file, long tag, size_t index) {
    const Elf64_Phdr* segment = NULL;
    for (size_t i = 0; (segment = segment_of(file, i)) && segment->p_type != PT_DYNAMIC; ++i) continue;
    const Elf64_Dyn* entries = segment ? table(file, segment->p_offset, segment->p_filesz) : NULL;
    for (size_t i = 0; entries && i < segment->p_filesz / sizeof *entries; ++i)
        if (entries[i].d_tag == tag && index-- == 0) return &entries[i];
    return NULL;
}

const char* elf_name(struct ElfFile file, long tag, size_t index) {
    const Elf64_Dyn* strings = dynamic_entry(file, DT_STRTAB, 0);
    const Elf64_Dyn* entry = dynamic_entry(file, tag, index);
    return strings && entry ? text_at(file, offset_of(file, strings->d_un.d_ptr) + entry->d_un.d_val) : NULL;
}

struct Findings {
    bool has_all_symbols;
    bool imports_mpi;
    bool defines_init;
    bool defines_profiled_init;
};

static void read_symbols(struct ElfFile file, const Elf64_Shdr* section, struct Findings* found) {
    const Elf64_Shdr* strings = section_of(file, section->sh_link);
    const Elf64_Sym* symbols = table(file, section->sh_offset, section->sh_size);
    const char* names = strings ? piece(file, strings->sh_offset, strings->sh_size) : NULL;
    if (!symbols || !names || strings->sh_size == 0 || names[strings->sh_size - 1]) return;
    found->has_all_symbols |= section->sh_type == SHT_SYMTAB;
    for (size_t i = 0; i < section->sh_size / sizeof *symbols; ++i) {
        if (symbols[i].st_name >= strings->sh_size) continue;
        const char* name = names + symbols[i].st_name;
        const bool profiled = *name == 'P';
        const char* procedure = after(name + profiled, "MPI_");
        if (!procedure) continue;
        if (symbols[i].st_shndx == SHN_UNDEF)
            found->imports_mpi = true;
        else if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && same(procedure, "Init"))
            *(profiled ? &found->defines_profiled_init : &found->defines_init) = true;
    }
}

// Looks for words from the error messages of MPICH's family and of Open MPI. They are written here
// in pieces, or mpirun would find them in itself.
static bool has_words_of_mpi(const char* start, size_t bytes) {
    enum { longest_words = 32 };
    const uint64_t ones = 0x0101010101010101;
    for (size_t i = 0; i + longest_words < bytes; ++i) {
        uint64_t block = 0;
        __builtin_memcpy(&block, start + i, sizeof block);
        block ^= ones * 'M';
        if (!((block - ones) & ~block & ones << 7)) i += sizeof block - 1;  // None of them is an M.
        const char* rest = after(start + i, "MPI");
        if (rest && (after(rest, "I_Init_thread") || after(rest, "R_Init_thread") ||
                     after(rest, "_INIT was invoked")))
            return true;
    }
    return false;
}

enum OwnMpi elf_own_mpi(struct ElfFile file) {
    struct Findings found = {false, false, false, false};
    const Elf64_Shdr* section = NULL;
    for (size_t i = 0; (section = section_of(file, i)); ++i)
        if (section->sh_type == SHT_SYMTAB || section->sh_type == SHT_DYNSYM)
            read_symbols(file, section, &found);
    if (found.defines_profiled_init) return own_mpi_whole;
    if (found.imports_mpi) return own_mpi_none;  // A profiler defines MPI_Init too.
    if (found.defines_init) return own_mpi_stubs;
    if (found.has_all_symbols || file.size < least_bytes_with_mpi) return own_mpi_none;
    const Elf64_Shdr* names = section_of(file, header_of(file)->e_shstrndx);
    for (size_t i = 0; names && (section = section_of(file, i)); ++i) {
        const char* constants = piece(file, section->sh_offset, section->sh_size);
        if (constants && same(text_at(file, names->sh_offset + section->sh_name), ".rodata"))
            return has_words_of_mpi(constants, section->sh_size) ? own_mpi_whole : own_mpi_none;
    }
    return own_mpi_none;
}
