// Compares a buffer with the variable or heap block that it lies in.
#pragma once

#include "api/check/heap.hpp"
#include "api/check/signature.hpp"
#include "api/check/time_budget.hpp"
#include "symbols/variables.hpp"

namespace hawser::api::checking {

class Buffers {
public:
    Buffers(const Clock& clock, Reporter& reporter, const Signatures& signatures)
        : reporter_(reporter), signatures_(signatures), variables_(reporter.symbols()), budget_(clock) {}

    // The region is not empty. False if it is found not to lie within live memory.
    bool check(const Caller& caller, const Region& region);
    bool is_freed(const void* memory) const;
    static bool function_has_returned(const void* variable);

private:
    struct Objection {
        FindingId id;
        std::string what;
    };

    std::optional<Objection> examine(const Region& region);
    std::optional<Objection> examine(const Region& region, const symbols::Variable& variable) const;

    Reporter& reporter_;
    const Signatures& signatures_;
    symbols::Variables variables_;
    Heap heap_;
    TimeBudget budget_;
};

}  // namespace hawser::api::checking
