#include "base/stack_trace.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

namespace hawser {

std::span<std::uintptr_t> take_stack_trace(std::span<std::uintptr_t> addresses, bool in_handler) {
    struct Walk {
        std::span<std::uintptr_t> addresses;
        bool skipping;
        std::size_t filled = 0;
    } walk{addresses, in_handler};
    const auto step = [](_Unwind_Context* frame, void* state) {
        Walk& ours = *static_cast<Walk*>(state);
        int interrupted = 0;
        const std::uintptr_t address = _Unwind_GetIPInfo(frame, &interrupted);
        ours.skipping &= interrupted == 0;
        if (ours.skipping) return _URC_NO_REASON;
        if (ours.filled == ours.addresses.size() || (address == 0 && interrupted == 0))
            return _URC_END_OF_STACK;
        // A return address belongs to the instruction after the call, which may be on another line.
        ours.addresses[ours.filled++] = interrupted != 0 ? address : address - 1;
        return _URC_NO_REASON;
    };
    _Unwind_Backtrace(step, &walk);
    return addresses.first(walk.filled);
}

void walk_stack(FunctionRef<bool(const StackFrame&)> visit) {
    const auto step = [](_Unwind_Context* frame, void* state) {
        const std::uintptr_t address = _Unwind_GetIP(frame);
        const bool goes_on =
            address != 0 && (*static_cast<decltype(visit)*>(state))(
                                {address - 1, _Unwind_GetCFA(frame), _Unwind_GetGR(frame, frame_register)});
        return goes_on ? _URC_NO_REASON : _URC_END_OF_STACK;
    };
    _Unwind_Backtrace(step, &visit);
}

LoadedAddress::LoadedAddress(std::uintptr_t address) : offset_(address) {
    Dl_info symbol{};
    link_map* object = nullptr;
    if (dladdr1(reinterpret_cast<void*>(address), &symbol, reinterpret_cast<void**>(&object),
                RTLD_DL_LINKMAP) == 0)
        return;
    offset_ -= object->l_addr;
    file_ = object->l_name;
    if (*file_ != '\0') return;
    const ssize_t length = readlink("/proc/self/exe", program_.data(), program_.size() - 1);
    if (length < 0) return;
    program_[length] = '\0';
    file_ = program_.data();
}

}  // namespace hawser
