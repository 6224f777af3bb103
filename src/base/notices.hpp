// What Hawser tells the user without being asked. A healthy job has nothing to say.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace hawser {

// The one table of notices: id, and what the user can do about it. cli/explain.cpp has the long form.
#define HAWSER_NOTICES(ROW)                                                                                  \
    ROW(unknown_setting, "The variable was ignored. docs/settings.md lists the settings.")                   \
    ROW(over_budget, "The program relies on buffering. Post its receives earlier, or raise `eager_budget`.") \
    ROW(link_failed, "The link is tried again until it returns. Check its cable, switch and driver.")        \
    ROW(locked_memory, "Raise the limit: `ulimit -l unlimited`, or `memlock` in /etc/security/limits.conf.") \
    ROW(peer_unreachable, "Calls that involve that rank fail. Check the `transports` setting first.")        \
    ROW(deadlock, "The job is left running, for a debugger. The setting `end_on_deadlock` would end it.")    \
    ROW(collective_mismatch,                                                                                 \
        "Their results may be wrong. All members must make the same calls in one order.")                    \
    ROW(unreceived_messages, "`mpirun --check` gives the line that sent each.")                              \
    ROW(probably_stuck, "This is no proof, so the job is left running. `hawser ps` shows it again.")         \
    ROW(settings_file, "The rest applies. `hawser info` shows where each setting's value comes from.")       \
    ROW(mtu_mismatch, "Give the hosts' interfaces and the switches between them the same MTU.")              \
    ROW(peer_silent, "Check the firewall, and the `interfaces` and `ports` settings.")                       \
    ROW(slow_network, "The job is slower than it could be. `hawser doctor` checks each host's devices.")     \
    ROW(never_joined, "Have the wrapper keep the environment, or put `hawser run` after it.")

enum class NoticeId : std::uint8_t {
#define ROW(name, advice) name,
    HAWSER_NOTICES(ROW)
#undef ROW
};

struct NoticeRow {
    std::string_view name;
    std::string_view advice;
};

inline constexpr std::array notice_table{
#define ROW(name, advice) NoticeRow{#name, advice},
    HAWSER_NOTICES(ROW)
#undef ROW
};

struct Notice {
    NoticeId id;
    std::string text;  // What happened, and what Hawser did about it.
};

}  // namespace hawser
