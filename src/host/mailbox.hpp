// What each rank of a host shows the others. All zeroes is its valid first state.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "base/cpu.hpp"
#include "job/protocol.hpp"

namespace hawser::host {

inline constexpr int most_members = job::most_ranks_on_host;

// One for each rank of the host, which is a "member" here.
struct Mailbox {
    // Why a peer that has just written something for the owner must do more. Usually 0.
    enum Attention : std::uint32_t {
        asleep = 1,
        wants_space = 2,  // Asleep with frames that a full ring or pool refused.
        needs_fence = 4,  // The owner sleeps often, so its peers fence before they read this word.
    };
    alignas(false_sharing_range) std::atomic<std::uint32_t> attention;

    // Written once, before `attached`.
    std::uint32_t wake_address_bytes;
    std::array<char, 32> wake_address;
    std::int32_t pid;
    std::uint64_t token;          // Random. Reading it back from `token_address` through `pid`
    std::uint64_t token_address;  // proves that cross-memory attach works, and reaches this process.
    std::atomic<std::uint32_t> attached;

    // A bit for each member with frames in a ring that the owner does not watch, and above those a
    // bit for each word.
    alignas(false_sharing_range) std::atomic<std::uint64_t> rung_words;
    std::array<std::atomic<std::uint64_t>, most_members / 64> doorbell;
};

}  // namespace hawser::host
