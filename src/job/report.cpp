#include "job/report.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <memory>

#include "base/settings.hpp"

namespace hawser::job {

std::string counted(std::size_t count, std::string_view noun) {
    return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_numbers(const std::set<int>& numbers) {
    std::string list;
    for (auto next = numbers.begin(); next != numbers.end();) {
        const int first = *next;
        int last = first;
        while (++next != numbers.end() && *next == last + 1) ++last;
        list += fmt::format("{}{}", list.empty() ? "" : ",", first);
        if (last != first) list += fmt::format("-{}", last);
    }
    return list;
}

std::string describe_ranks(const std::set<int>& ranks) {
    return (ranks.size() == 1 ? "rank " : "ranks ") + describe_numbers(ranks);
}

std::string own_host_name() {
    utsname host{};
    uname(&host);
    return std::data(host.nodename);
}

Result<std::string> working_directory() {
    const std::unique_ptr<char, decltype(&std::free)> name(get_current_dir_name(), std::free);
    if (!name) return system_error("cannot find the working directory");
    return std::string(name.get());
}

std::string describe_hosts(const std::vector<std::string>& hosts) {
    constexpr std::size_t most_named = 8;
    std::string list;
    for (std::size_t i = 0; i < hosts.size(); ++i) {
        if (i + 1 == most_named && hosts.size() > most_named)
            return fmt::format("{} and {} more hosts", list, hosts.size() - i);
        list += (i == 0 ? "" : i + 1 == hosts.size() ? " and " : ", ") + hosts[i];
    }
    return list;
}

std::string notice_name(NoticeId id) {
    std::string name(notice_table[static_cast<std::size_t>(id)].name);
    std::replace(name.begin(), name.end(), '_', '-');
    return name;
}

std::string describe_advice(NoticeId id) {
    return fmt::format("  {}\n", notice_table[static_cast<std::size_t>(id)].advice);
}

std::string point_to_explanation(NoticeId id) {
    return fmt::format("  More: hawser explain {}\n", notice_name(id));
}

std::string describe_notice(const Notice& notice, const std::set<int>& ranks,
                            const std::vector<std::string>& hosts) {
    return fmt::format("hawser: {}\n  Seen by {} on {}. {}\n{}", notice.text,
                       ranks.empty() ? "mpirun" : describe_ranks(ranks), describe_hosts(hosts),
                       notice_table[static_cast<std::size_t>(notice.id)].advice,
                       point_to_explanation(notice.id));
}

int universe_size_or(int usual) {
    std::vector<Notice> given_later;
    const auto settings = Settings::from_environment(given_later);
    return settings && settings->universe_size != 0 ? static_cast<int>(settings->universe_size) : usual;
}

bool counters_wanted() {
    std::vector<Notice> already_given;
    const auto settings = Settings::from_environment(already_given);
    return settings && settings->stats;
}

std::string describe_counters(const Counters& counters) {
    std::string lines;
    for (std::size_t i = 0; i < counter_table.size(); ++i)
        lines += fmt::format("{} {}\n", counter_table[i].name, counters.values[i]);
    return lines;
}

int abort_exit_status(int code) {
    const int status = code & 0xff;
    return status == 0 && code != 0 ? 1 : status;
}

}  // namespace hawser::job
