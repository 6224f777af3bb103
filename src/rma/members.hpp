// What one process knows of a window's members, itself included. All parts of the window share it.
#pragma once

#include <array>
#include <atomic>

#include "comm/communicator.hpp"
#include "rma/window_table.hpp"

namespace hawser::rma {

// One for each member, where the other members on its host can reach it.
struct Control {
    static constexpr std::size_t fence_rounds = 16;

    alignas(false_sharing_range) LockWords lock;
    alignas(false_sharing_range) Guard guard;
    // By round: the number of the latest fence at which that round's partner has arrived. Only that partner
    // writes it, and it only grows, so a partner that is a fence ahead still counts as arrived.
    alignas(false_sharing_range) std::array<std::atomic<std::uint64_t>, fence_rounds> arrivals;
};

// An epoch that names one target. In MPI_Win_lock_all's, a target may have yet to be asked for its lock.
enum class Access : std::uint8_t { none, awaiting_post, started, locked, unclaimed, claiming };

enum class Answer : std::uint8_t { awaited, granted, denied };

struct Target {
    std::byte* memory = nullptr;  // As this process maps it, if it is `direct`.
    std::int64_t bytes = 0;
    std::int64_t unit = 1;  // Of displacements.
    bool direct = false;
    datatype::MemoryKind kind{};  // Of `memory`. Only a member's own can be on a device.
    Access access = Access::none;
    bool listed = false;           // Among the window's busy targets.
    std::optional<LockMode> held;  // Nothing, also for a lock that was promised to be needless.
    Answer answer = Answer::granted;
    bool lost = false;
    Guard* guard = nullptr;
    Control* control = nullptr;  // Null unless its lock is taken without frames.
    int member = -1;             // Its number in shared memory, for waking it.

    PeerId peer = PeerId::none;
    std::uint32_t number = 0;          // The target's own number for the window.
    transport::Key key{};              // None for a dynamic window: only its target knows what is attached.
    transport::RemoteMemory remote{};  // None unless it has registered its memory.
    // Serial numbers of writes sent as frames: the last sent, the last whose confirmation was asked for, and
    // the last confirmed.
    std::uint64_t written = 0;
    std::uint64_t asked = 0;
    std::uint64_t confirmed = 0;
    Backlog backlog;
    datatype::TypeRef described;  // The last layout that this process has sent it.
    std::uint32_t posts = 0;      // Heard, and not yet matched by a start.
    // How many more small puts and gets avoid frames if they can, since it was slow to answer.
    std::uint32_t accesses_without_frames = 0;
};

enum class Flavour : std::uint8_t { created, allocated, shared, dynamic };

// The epochs that are open in this process.
struct Epochs {
    bool passive() const { return locks != 0 || locked_all; }

    bool fenced = false;
    bool used_since_fence = false;
    bool locked_all = false;
    bool started = false;
    bool posted = false;
    int locks = 0;
};

using Signal = wire::Signal::Kind;

struct Members {
    const Group& group() const { return team.group(); }
    int size() const { return team.size(); }
    int rank() const { return team.rank(); }
    p2p::Messenger& messenger() const { return communicator->messenger(); }
    wire::Envelope envelope(const Target& target) const { return {target.number, rank()}; }

    void signal(const Target& target, Signal kind, std::uint64_t serial = 0, LockMode mode = {}) const {
        const wire::Signal frame{envelope(target), kind, mode, {}, serial};
        whole_or_fatal([&] { router.tell(router.channel(target.peer), frame); });
    }
    // Progress::wait_until(), for a condition that other threads may make false again.
    template <typename Predicate>
    void await(Predicate&& done) const {
        bool seen = false;
        services.progress.wait_until([&] { return seen = seen || done(); });
    }
    // For a wait that any member's program may end.
    void describe_all(p2p::Awaited& awaited) const {
        awaited.add_anyone();
        for (const Target& target : targets) awaited.add_candidate(target.peer);
    }

    WindowTable& table;
    const Ref<comm::Communicator> communicator;
    const Flavour flavour;
    const Team& team = communicator->local();
    Services& services = messenger().services();
    route::Router& router = table.router();
    std::vector<Target> targets = std::vector<Target>(size());
    // Whether a put that a mover has delivered still needs its target's word: a dynamic window may have
    // refused it, and a device may have yet to take it.
    bool confirms_moves = flavour == Flavour::dynamic;
    Epochs epochs{};
    PeerId lost = PeerId::none;      // A member that has failed, if any has.
    std::vector<int> local_ranks{};  // The other members whose Control is within reach.
};

}  // namespace hawser::rma
