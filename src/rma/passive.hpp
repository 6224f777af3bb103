// Synchronisation by locks, in which the target's program takes no part.
#pragma once

#include <list>

#include "rma/origin.hpp"

namespace hawser::rma {

// Claims this member's lock for origins that cannot reach its words.
class LockServer final : private Task {
public:
    explicit LockServer(Members& members) : members_(members) {}

    void claim(int origin, LockWords& words, LockMode mode);
    // For any member's lock that this process holds, for itself or for an origin.
    void release(LockWords& words, LockMode mode);
    void wake_claimants(const LockWords& words) const;

private:
    struct LockRequest {
        LockRequest(int from, LockWords& words, LockMode mode) : origin(from), claim(words, mode) {}
        int origin;
        Claim claim;
    };

    bool run() override;

    Members& members_;
    std::list<LockRequest> lock_requests_;
};

// Opens and closes this member's passive epochs.
class LockClient {
public:
    LockClient(Members& members, Origin& origin, LockServer& server)
        : members_(members), origin_(origin), server_(server) {}

    // Without a mode, the program has promised that no lock conflicts.
    Fault lock(int rank, std::optional<LockMode> mode);
    Fault unlock(int rank);
    Fault lock_all(bool needed);
    Fault unlock_all();
    // Takes a lock that lock_all() has put off. False if a member has failed.
    [[gnu::noinline]] bool claim_late(Target& target);

private:
    void ask_for_lock(Target& target, LockMode mode);
    Fault await_lock(Target& target, LockMode mode);
    Fault end_epochs(std::span<Target> targets);

    Members& members_;
    Origin& origin_;
    LockServer& server_;
};

}  // namespace hawser::rma
