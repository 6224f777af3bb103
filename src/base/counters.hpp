#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace hawser {

// The one table of counters: name and meaning.
#define HAWSER_COUNTERS(ROW)                                                                               \
    ROW(bytes_sent_self, "Bytes that ranks sent to themselves, headers included")                          \
    ROW(bytes_sent_shm, "Bytes sent through shared memory, headers included")                              \
    ROW(bytes_sent_tcp, "Bytes written to TCP sockets, headers and repeats included")                      \
    ROW(bytes_sent_verbs, "Bytes sent or lent over InfiniBand or RoCE, headers and repeats included")      \
    ROW(verbs_zero_copy_bytes, "Of those, the ones that moved straight between the programs' buffers")     \
    ROW(verbs_ring_writes, "Small messages written straight into a ring that their receiver polls")        \
    ROW(verbs_waits, "Times that work waited for a send queue, a completion slot or a buffer")             \
    ROW(registrations, "Times that memory was registered with an RDMA device")                             \
    ROW(registrations_reused, "Times that the cache had the registration already")                         \
    ROW(registrations_refused, "Times that the kernel or the budget refused one, even after evicting")     \
    ROW(bytes_sent_ofi, "Bytes sent through libfabric, headers and repeats included")                      \
    ROW(ofi_zero_copy_bytes, "Of those, the ones that moved straight between the programs' buffers")       \
    ROW(gpu_bytes_staged, "Bytes copied between a GPU and the host's staging blocks")                      \
    ROW(gpu_staging_shortages, "Times that such a copy used ordinary memory, since its budget was spent")  \
    ROW(gpu_bytes_ipc, "Bytes that receivers copied straight from another rank's GPU memory")              \
    ROW(gpu_ipc_opens, "Times that they had to map an allocation for that")                                \
    ROW(gpu_bytes_reduced, "Bytes of results that kernels made on a GPU")                                  \
    ROW(failovers, "Times that a rail failed and its peer was reached again")                              \
    ROW(sends_eager, "Messages sent without waiting for their receive")                                    \
    ROW(sends_rendezvous, "Messages whose payload waited for their receive")                               \
    ROW(sends_starved, "Of those, the ones that lacked only credit")                                       \
    ROW(credit_recalls, "Times that a receiver asked an idle peer for its credit back")                    \
    ROW(budget_overdrafts, "Times that a receiver went over its budget to end a deadlock")                 \
    ROW(sends_parked, "Times that work waited its turn because a transport was busy")                      \
    ROW(messages_unexpected, "Messages that arrived before their receive")                                 \
    ROW(collectives_direct, "Collective calls that used shared slots, counted on each rank")               \
    ROW(collectives_scheduled, "Collective calls made of messages, counted on each rank")                  \
    ROW(rdma_barriers, "Barriers made of direct writes, counted on each rank")                             \
    ROW(rdma_allgathers, "Allgathers made of direct writes, counted on each rank")                         \
    ROW(rdma_alltoalls, "Alltoalls made of direct writes, counted on each rank")                           \
    ROW(rdma_declined, "Calls that took the plain algorithm, since a rank could not register its buffers") \
    ROW(window_accesses_direct, "One-sided operations that reached the target's memory unaided")           \
    ROW(window_accesses_sent, "One-sided operations that travelled to the target as frames")               \
    ROW(sleeps, "Times that a waiting rank gave up its core and slept")

enum class Counter : std::uint8_t {
#define ROW(name, help) name,
    HAWSER_COUNTERS(ROW)
#undef ROW
};

struct CounterRow {
    std::string_view name;
    std::string_view help;
};

inline constexpr std::array counter_table{
#define ROW(name, help) CounterRow{#name, help},
    HAWSER_COUNTERS(ROW)
#undef ROW
};

struct Counters {
    void add(Counter counter, std::uint64_t amount = 1) {
        values[static_cast<std::size_t>(counter)] += amount;
    }
    std::uint64_t operator[](Counter counter) const { return values[static_cast<std::size_t>(counter)]; }

    std::array<std::uint64_t, counter_table.size()> values{};
};

}  // namespace hawser
