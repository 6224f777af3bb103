#include "launcher/coordinator/universe.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "job/protocol.hpp"
#include "job/report.hpp"
#include "launcher/tree/identity.hpp"

namespace hawser::launcher {

Universe::Universe(const HostList& listed) : hosts_{{{job::own_host_name(), 0}, 0}} {
    for (const HostEntry& each : listed) {
        HostEntry& entry = hosts_[index_of(each.name)].entry;
        entry.slots = std::max(entry.slots, std::min(each.slots, each.most_slots));
        entry.most_slots = std::min(entry.most_slots, each.most_slots);
    }
}

int Universe::slots() const {
    int total = 0;
    for (const Host& host : hosts_) total = std::min(total + host.entry.slots, job::most_ranks);
    return total;
}

std::size_t Universe::index_of(const std::string& name) {
    const auto [entry, is_new] = indices_.try_emplace(lower_case(name), 0);
    if (is_new && !is_this_host(name)) {
        entry->second = hosts_.size();
        hosts_.push_back({{name, 0}, std::nullopt});
    }
    return entry->second;
}

// Hosts that are asked for by name are filled as mpirun fills its list, whatever runs there already.
Result<std::vector<Universe::Candidate>> Universe::candidates_for(const job::SpawnRequest& spawn_request) {
    std::vector<Candidate> candidates;
    if (spawn_request.hosts.empty() && spawn_request.host_file.empty()) {
        for (std::size_t index = 0; index < hosts_.size(); ++index)
            if (const Host& host = hosts_[index]; host.entry.slots > 0)
                candidates.push_back({index, host.entry.slots, host.running});
        return candidates;
    }
    const auto asked = spawn_request.hosts.empty() ? read_host_file(spawn_request.host_file)
                                                   : parse_hosts(spawn_request.hosts);
    if (!asked) return asked.error();
    for (const HostEntry& entry : *asked) {
        const std::size_t index = index_of(entry.name);
        hosts_[index].entry.most_slots = std::min(hosts_[index].entry.most_slots, entry.most_slots);
        if (entry.slots > 0) candidates.push_back({index, entry.slots, 0});
    }
    return candidates;
}

Result<std::vector<std::size_t>> Universe::place(const job::SpawnRequest& spawn_request) {
    auto candidates = candidates_for(spawn_request);
    if (!candidates) return candidates.error();
    std::vector<std::size_t> places;
    const int most =
        spawn_request.counts.empty() ? 0 : std::min(spawn_request.counts.front(), job::most_ranks);
    while (std::ssize(places) < most) {
        std::erase_if(*candidates, [&](const Candidate& each) {
            return hosts_[each.host].running >= hosts_[each.host].entry.most_slots;
        });
        if (candidates->empty()) break;
        // The first of those that have been filled least often.
        Candidate& chosen = *std::min_element(
            candidates->begin(), candidates->end(),
            [](const Candidate& a, const Candidate& b) { return a.load / a.slots < b.load / b.slots; });
        ++chosen.load;
        ++hosts_[chosen.host].running;
        places.push_back(chosen.host);
    }
    const auto room = static_cast<int>(places.size());
    const auto fitting = std::find_if(spawn_request.counts.begin(), spawn_request.counts.end(),
                                      [&](int count) { return count >= 0 && count <= room; });
    const bool fits = fitting != spawn_request.counts.end();
    for (; std::ssize(places) > (fits ? *fitting : 0); places.pop_back()) --hosts_[places.back()].running;
    if (fits) return places;
    return Error{Fault::invalid,
                 fmt::format("the hosts have room for only {} more processes; see their max_slots", room)};
}

}  // namespace hawser::launcher
