#include "launcher/coordinator/mapping.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "job/cores.hpp"
#include "job/report.hpp"
#include "launcher/coordinator/allocation.hpp"
#include "launcher/tree/identity.hpp"

namespace hawser::launcher {
namespace {

Error too_many_ranks() {
    return {Fault::invalid, fmt::format("a job has at most {} ranks", job::most_ranks)};
}

// Hands out a list's slots in turn, and starts again when they run out.
class Dealer {
public:
    Dealer(const HostList& entries, const CommandLine& command_line) {
        std::map<std::string, std::size_t> known;
        for (const HostEntry& entry : entries) {
            const auto [name, is_new] = known.try_emplace(lower_case(entry.name), hosts_.size());
            if (is_new && is_this_host(entry.name))
                name->second = known.try_emplace("", hosts_.size()).first->second;
            if (name->second == hosts_.size()) hosts_.push_back({entry.name, 0, entry.most_slots});
            HostEntry& host = hosts_[name->second];
            host.slots = std::min(host.slots + entry.slots, job::most_ranks + 1);
            host.most_slots = std::min(host.most_slots, entry.most_slots);
            if (entry.slots > 0) runs_.push_back({name->second, entry.slots});
        }
        if (const auto own = known.find(""); own != known.end()) own_ = own->second;
        if (command_line.ranks_per_host > 0 || command_line.by_host) runs_.clear();
        for (std::size_t i = 0; i < hosts_.size(); ++i) {
            if (command_line.ranks_per_host > 0 && hosts_[i].slots > 0) {
                hosts_[i].slots = command_line.ranks_per_host;
                if (!command_line.by_host) runs_.push_back({i, hosts_[i].slots});
            }
            slots_ += std::min(hosts_[i].slots, hosts_[i].most_slots);
        }
        if (command_line.by_host && slots_ <= job::most_ranks) interleave();
    }

    const HostList& hosts() const { return hosts_; }
    std::int64_t slots() const { return slots_; }
    bool is_own(const HostEntry* host) const { return own_ && host == &hosts_[*own_]; }

    // Null when every host is at its max_slots.
    const HostEntry* next() {
        for (std::size_t tries = 0; !runs_.empty() && tries <= runs_.size(); ++tries) {
            HostEntry& host = hosts_[runs_[run_].host];
            if (dealt_ < runs_[run_].count && host.most_slots > 0) {
                ++dealt_;
                --host.most_slots;
                return &host;
            }
            run_ = (run_ + 1) % runs_.size();
            dealt_ = 0;
        }
        return nullptr;
    }

private:
    struct Run {
        std::size_t host;
        int count;
    };

    void interleave() {
        for (std::size_t i = 0; i < hosts_.size(); ++i)
            for (int slot = 0; slot < std::min(hosts_[i].slots, hosts_[i].most_slots); ++slot)
                runs_.push_back({i, slot});
        std::stable_sort(runs_.begin(), runs_.end(), [](Run a, Run b) { return a.count < b.count; });
        for (Run& run : runs_) run.count = 1;
    }

    HostList hosts_;  // Each once. `most_slots` counts down.
    std::optional<std::size_t> own_;
    std::vector<Run> runs_;
    std::int64_t slots_ = 0;
    std::size_t run_ = 0;
    int dealt_ = 0;
};

}  // namespace

Result<HostList> listed_hosts(const CommandLine& command_line) {
    if (!command_line.host_file.empty()) return read_host_file(command_line.host_file);
    if (!command_line.segments.front().hosts.empty()) return command_line.segments.front().hosts;
    return allocated_hosts();
}

Result<RankMap> map_ranks(const CommandLine& command_line) {
    const auto common_list = listed_hosts(command_line);
    if (!common_list) return common_list.error();
    Dealer common(common_list->empty() ? HostList{{job::own_host_name()}} : *common_list, command_line);
    RankMap mapping{{job::own_host_name()}, {}, common.hosts()};
    if (common_list->empty() && command_line.ranks_per_host == 0)
        mapping.hosts.front().slots = job::usable_cores();
    std::map<std::string, int> nodes;
    std::map<int, int> ranks_on;
    for (std::uint32_t index = 0; index < command_line.segments.size(); ++index) {
        const Segment& segment = command_line.segments[index];
        std::optional<Dealer> own;
        if (!segment.hosts.empty() && (index > 0 || !command_line.host_file.empty()))
            own.emplace(segment.hosts, command_line);
        if (own) mapping.hosts.insert(mapping.hosts.end(), own->hosts().begin(), own->hosts().end());
        Dealer& dealer = own ? *own : common;
        const bool fills = command_line.segments.size() == 1 || !segment.hosts.empty();
        const std::int64_t count = segment.ranks > 0 ? segment.ranks
                                   : fills           ? std::max<std::int64_t>(dealer.slots(), 1)
                                                     : 1;
        if (count > job::most_ranks - std::ssize(mapping.ranks)) return too_many_ranks();
        for (std::int64_t i = 0; i < count; ++i) {
            const HostEntry* host = dealer.next();
            if (!host)
                return Error{Fault::invalid,
                             fmt::format("no host has a slot for rank {}; see the hosts' slots and max_slots",
                                         mapping.ranks.size())};
            int node = 0;
            if (!dealer.is_own(host))
                node = nodes.try_emplace(lower_case(host->name), mapping.names.size()).first->second;
            if (node == std::ssize(mapping.names)) mapping.names.push_back(host->name);
            if (++ranks_on[node] > job::most_ranks_on_host)
                return Error{Fault::invalid,
                             fmt::format("{} would get more ranks than the {} that a host may have",
                                         mapping.names[node], job::most_ranks_on_host)};
            mapping.ranks.push_back({node, index});
        }
    }
    return mapping;
}

}  // namespace hawser::launcher
