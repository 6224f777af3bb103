// Names the program's calls, and passes on what is found about them.
#pragma once

#include <set>
#include <unordered_map>

#include "api/comm/comm.hpp"
#include "engine/engine.hpp"
#include "job/finding.hpp"
#include "symbols/call_sites.hpp"

namespace hawser::api::checking {

using job::FindingId;

// One place in the program that calls MPI.
struct Site {
    const job::Place* place = nullptr;
    std::uint64_t calls = 0;
    std::uint64_t largest_buffer = 0;  // In bytes, of those that have been looked into.
    bool relaxed = false;              // Its calls are held no more: see holds.hpp.
};

struct Caller {
    const char* procedure = "";
    Site* site = nullptr;
};

// As findings name it.
std::string name_of(const Comm& comm);

class Reporter {
public:
    explicit Reporter(Engine& engine) : job_(engine.job()) {}

    // The call that this thread is in. In a Python program it releases the lock for a moment.
    Caller here(const char* procedure);
    symbols::Symbols& symbols() { return call_sites_.symbols(); }

    int rank() const { return job_.placement().rank; }
    job::Party party(const Caller& caller, std::string action = "") const {
        return {rank(), caller.procedure, std::move(action), *caller.site->place};
    }
    // Does nothing if this rank has reported the like already.
    void report(FindingId id, std::string what, std::vector<job::Party> parties);

private:
    job::Job& job_;
    symbols::CallSites call_sites_;
    std::unordered_map<const job::Place*, Site> sites_;
    std::set<std::string> reported_;
};

}  // namespace hawser::api::checking
