#include "symbols/call_sites.hpp"

#include "base/stack_trace.hpp"
#include "symbols/python.hpp"

namespace hawser::symbols {
namespace {

// A program without debug information would otherwise have its whole stack walked at every call.
constexpr int most_vain_searches = 16;

}  // namespace

CallSites::Code& CallSites::code_at(std::uintptr_t address) {
    if (const auto known = known_.find(address); known != known_.end()) return known->second;
    const LoadedAddress loaded(address);
    Code code;
    code.ends_frames = ends_programs_frames(loaded.file());
    if (!is_part_of_mpi(loaded.file()))
        code.place = code.ends_frames ? &unknown_ : &symbols_.describe({loaded.file(), loaded.offset()});
    return known_[address] = code;
}

const job::Place& CallSites::here(Lock* lock) {
    Code* innermost = nullptr;
    const job::Place* with_line = nullptr;
    walk_stack([&](const StackFrame& frame) {
        Code& code = code_at(frame.code);
        if (!code.place) return true;
        if (!innermost) innermost = &code;
        if (code.place->line != 0) with_line = code.place;
        return !with_line && !code.ends_frames && innermost->vain_searches < most_vain_searches;
    });
    if (with_line) return *with_line;
    if (!innermost) return unknown_;
    if (innermost->vain_searches < most_vain_searches) ++innermost->vain_searches;
    job::Place script = lock ? python_place(*lock) : job::Place{};
    if (script.line == 0) return *innermost->place;
    return python_lines_.try_emplace({script.file, script.line}, script).first->second;
}

}  // namespace hawser::symbols
