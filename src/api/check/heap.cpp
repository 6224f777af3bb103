// A chunk is two words and then the program's block. The second word is the chunk's size, with flags in its
// lowest bits. Chunks follow one another from the program's first break up to its current one.
#include "api/check/heap.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "base/kernel_files.hpp"
#include "base/library.hpp"
#include "base/memory_checkers.hpp"
#include "base/text.hpp"

namespace hawser::api::checking {
namespace {

constexpr std::uintptr_t word = sizeof(std::uintptr_t);
constexpr std::uintptr_t chunk_header = 2 * word;
constexpr std::uintptr_t smallest_chunk = 4 * word;
constexpr std::uintptr_t previous_in_use = 1;
constexpr std::uintptr_t has_own_mapping = 2;
constexpr std::uintptr_t size_flags = 7;
constexpr int most_chunks_walked = 1 << 18;

std::uintptr_t word_at(std::uintptr_t address) {
    return *reinterpret_cast<const volatile std::uintptr_t*>(address);
}

bool allocator_is_glibcs() {
    const Library libc("libc.so.6");
    return libc && !under_valgrind && libc.find<void>("malloc") == dlsym(RTLD_DEFAULT, "malloc");
}

std::uintptr_t first_break() {
    constexpr std::size_t start_brk = 47 - 3;  // Of the fields after the program's name, which is the second.
    const std::string line = read_kernel_file("/proc/self/stat");
    const auto fields = split(std::string_view(line).substr(line.rfind(')') + 1), ' ');
    return fields.size() > start_brk ? parse_integer(fields[start_brk]).value_or(0) : 0;
}

// The second word of a small block that has just been freed. It is zero if the block went to no cache.
std::uintptr_t cached_block_mark() {
    void* block = std::malloc(chunk_header);
    if (!block) return 0;
    const volatile auto second = reinterpret_cast<std::uintptr_t>(block) + word;
    *reinterpret_cast<volatile std::uintptr_t*>(second) = 0;
    std::free(block);
    return word_at(second);
}

}  // namespace

Heap::Heap() {
    if (!allocator_is_glibcs()) return;
    first_chunk_ = (first_break() + chunk_header - 1) / chunk_header * chunk_header;
    inverted_mark_ = ~cached_block_mark();
}

std::optional<Heap::Block> Heap::block_at(std::uintptr_t address) const {
    if (first_chunk_ == 0) return std::nullopt;
    if (address >= first_chunk_ && address < reinterpret_cast<std::uintptr_t>(sbrk(0))) {
        // Another thread may be changing the chunks on the way, so two walks must agree.
        const auto block = search_main_heap(address);
        const auto again = block ? search_main_heap(address) : std::nullopt;
        const bool agree = block && again && again->start == block->start && again->bytes == block->bytes;
        return agree ? again : std::nullopt;
    }
    const auto page = static_cast<std::uintptr_t>(getpagesize());
    if (address % page != chunk_header || word_at(address - chunk_header) != 0) return std::nullopt;
    const std::uintptr_t size = word_at(address - word);
    if (size % page != has_own_mapping || size < page) return std::nullopt;
    return Block{address, size - has_own_mapping - chunk_header, false};
}

std::optional<Heap::Block> Heap::search_main_heap(std::uintptr_t address) const {
    const auto end = reinterpret_cast<std::uintptr_t>(sbrk(0));
    std::uintptr_t chunk = first_chunk_;
    for (int walked = 0; walked < most_chunks_walked && chunk + chunk_header <= address; ++walked) {
        const std::uintptr_t size = word_at(chunk + word) & ~previous_in_use;
        if (size < smallest_chunk || (size & (size_flags | word)) != 0 || size > end - chunk) break;
        // A block in use also has the first word of the next chunk.
        const std::uintptr_t next = chunk + size;
        if (address >= next + word) {
            chunk = next;
            continue;
        }
        const bool is_top = end - next < chunk_header;
        const bool cached = ~inverted_mark_ != 0 && ~word_at(chunk + chunk_header + word) == inverted_mark_;
        return Block{chunk + chunk_header, size - word,
                     is_top || cached || (word_at(next + word) & previous_in_use) == 0};
    }
    return std::nullopt;
}

}  // namespace hawser::api::checking
