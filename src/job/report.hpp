// The words that the launcher prints for a job, and that a job of one prints for itself.
#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/counters.hpp"
#include "base/notices.hpp"
#include "base/result.hpp"

namespace hawser::job {

// "1 rank", or "3 ranks".
std::string counted(std::size_t count, std::string_view noun);

// "0-2,7".
std::string describe_numbers(const std::set<int>& numbers);

// "rank 3", or "ranks 0-2,7".
std::string describe_ranks(const std::set<int>& ranks);

// The kernel's name for this host. Nothing is looked up.
std::string own_host_name();

// The shell's name for it, if that is right: an automounter's real path may not exist on other hosts.
Result<std::string> working_directory();

// "a", "a and b", or "a, b, c and 9 more hosts".
std::string describe_hosts(const std::vector<std::string>& hosts);

// As users see it: "link-failed".
std::string notice_name(NoticeId id);

// The indented lines that end a notice.
std::string describe_advice(NoticeId id);
std::string point_to_explanation(NoticeId id);

std::string describe_notice(const Notice& notice, const std::set<int>& ranks,
                            const std::vector<std::string>& hosts);

// This process's `universe_size` setting, if it has one.
int universe_size_or(int usual);

// Whether this process's `stats` setting is on.
bool counters_wanted();
std::string describe_counters(const Counters& counters);

// An exit status has eight bits. A code that is not zero never becomes success.
int abort_exit_status(int code);

}  // namespace hawser::job
