// Memory for the program that lies in the host's shared file, so that other members can map it.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "base/mapping.hpp"
#include "transport/shm/layout.hpp"
#include "transport/transport.hpp"

namespace hawser::transport::shm {

// It grows by stretches, and never unmaps one: the program's memory may outlive MPI.
class Heap {
public:
    // Null if the file cannot grow. A new stretch is entered in `table`.
    std::byte* allocate(std::size_t bytes, std::size_t alignment, int file, HeapTable& table);
    // False if `start` is not a live block.
    bool free(std::byte* start);

    // A forked child must get a copy, as it does of other memory. These go round the fork.
    void copy_for_child();
    void drop_copies();
    void adopt_copies();

private:
    struct Stretch {
        std::byte* start;
        std::size_t bytes;
        void* copy = nullptr;
    };
    using Blocks = std::map<std::byte*, std::size_t>;

    bool grow(std::size_t least_bytes, int file, HeapTable& table);
    void add_gap(std::byte* start, std::size_t bytes);
    void remove_gap(Blocks::iterator gap);

    std::vector<Stretch> stretches_;
    Blocks live_;
    Blocks gaps_;
    std::set<std::pair<std::size_t, std::byte*>> gaps_by_size_;
};

// Another member's heap, which is mapped a stretch at a time as it is wanted.
class HeapView {
public:
    HeapView(int file, const HeapTable& table) : file_(file), table_(table) {}

    // Null unless all of the range is in that heap, and can be mapped.
    std::byte* find(RemoteAddress address, std::size_t bytes);

private:
    int file_;
    const HeapTable& table_;
    std::map<std::size_t, Mapping> mappings_;  // By place in the table.
};

// The place of the stretch that has all of the range.
std::optional<std::size_t> stretch_with(const HeapTable& table, RemoteAddress address, std::size_t bytes);

}  // namespace hawser::transport::shm
