#include "loaded_object.h"

#include <stdint.h>

#include "mpi_names.h"
#include "text.h"

static const Elf64_Dyn* entry_of(const struct link_map* object, long tag) {
    for (const Elf64_Dyn* entry = object->l_ld; entry && entry->d_tag != DT_NULL; ++entry)
        if (entry->d_tag == tag) return entry;
    return NULL;
}

// The loader has added the object's base to these, unless its dynamic section is read-only.
static const void* table_of(const struct link_map* object, long tag) {
    const Elf64_Dyn* entry = entry_of(object, tag);
    if (!entry) return NULL;
    const Elf64_Addr address = entry->d_un.d_ptr;
    return (const void*)(address < object->l_addr ? address + object->l_addr : address);
}

static const char* text_of(const struct link_map* object, uint64_t offset) {
    return (const char*)table_of(object, DT_STRTAB) + offset;
}

const char* object_name(const struct link_map* object) {
    const Elf64_Dyn* soname = entry_of(object, DT_SONAME);
    return base_name(soname ? text_of(object, soname->d_un.d_val) : object->l_name);
}

bool object_needs(const struct link_map* object, const char* library) {
    for (const Elf64_Dyn* entry = object->l_ld; entry && entry->d_tag != DT_NULL; ++entry)
        if (entry->d_tag == DT_NEEDED && same(text_of(object, entry->d_un.d_val), library)) return true;
    return false;
}

static bool is_definition(const struct link_map* object, uint32_t index, const char* name) {
    const Elf64_Sym* symbol = (const Elf64_Sym*)table_of(object, DT_SYMTAB) + index;
    return symbol->st_shndx != SHN_UNDEF && same(text_of(object, symbol->st_name), name);
}

// Followed by the filter's 64-bit words, the buckets and the chains.
struct GnuHash {
    uint32_t buckets;
    uint32_t first_hashed;  // The symbols before it are the undefined ones.
    uint32_t filter_words;
    uint32_t filter_shift;
};

static bool in_gnu_hash(const struct link_map* object, const struct GnuHash* table, const char* name) {
    uint32_t hash = 5381;
    for (const char* letter = name; *letter; ++letter) hash = hash * 33 + (unsigned char)*letter;
    const uint32_t* buckets = (const uint32_t*)(table + 1) + 2 * table->filter_words;
    const uint32_t* chains = buckets + table->buckets;
    for (uint32_t index = table->buckets ? buckets[hash % table->buckets] : 0; index; ++index) {
        const uint32_t link = chains[index - table->first_hashed];
        if ((link ^ hash) >> 1 == 0 && is_definition(object, index, name)) return true;
        if (link & 1) break;
    }
    return false;
}

// Those that the GNU hash leaves out or, in an object with only the older hash, all.
static uint32_t unhashed_symbols(const struct link_map* object) {
    const struct GnuHash* table = table_of(object, DT_GNU_HASH);
    const uint32_t* older = table_of(object, DT_HASH);
    return table ? table->first_hashed : older ? older[1] : 0;
}

bool object_defines(const struct link_map* object, const char* symbol) {
    const struct GnuHash* table = table_of(object, DT_GNU_HASH);
    if (table) return in_gnu_hash(object, table, symbol);
    for (uint32_t index = unhashed_symbols(object); index-- > 1;)
        if (is_definition(object, index, symbol)) return true;
    return false;
}

const struct link_map* first_object(const struct link_map* object) {
    while (object->l_prev) object = object->l_prev;
    return object;
}

const char* lacking_mpi_symbol(const struct link_map* object) {
    const Elf64_Sym* symbols = table_of(object, DT_SYMTAB);
    const char* names = text_of(object, 0);
    for (uint32_t index = unhashed_symbols(object); index-- > 1;) {
        const Elf64_Sym* symbol = &symbols[index];
        const char* name = names + symbol->st_name;
        if (symbol->st_shndx != SHN_UNDEF || ELF64_ST_BIND(symbol->st_info) == STB_WEAK ||
            !is_mpi_symbol(name))
            continue;
        const struct link_map* other = first_object(object);
        while (other && !object_defines(other, name)) other = other->l_next;
        if (!other) return name;
    }
    return NULL;
}
