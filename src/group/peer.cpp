#include "group/peer.hpp"

#include <algorithm>

namespace hawser {

PeerTable::PeerTable(ProcessName self, int job_size) : self_(static_cast<PeerId>(self.rank)) {
    add_job(self.job, job_size);
}

PeerId PeerTable::add_job(std::uint64_t job, int ranks) {
    if (const auto known = find({job, 0})) return *known;
    runs_.push_back({job, size_, ranks});
    size_ += ranks;
    return static_cast<PeerId>(runs_.back().first);
}

ProcessName PeerTable::name(PeerId peer) const {
    const auto run = std::find_if(runs_.rbegin(), runs_.rend(),
                                  [&](const Run& each) { return each.first <= index_of(peer); });
    return {run->job, static_cast<std::int64_t>(index_of(peer) - run->first)};
}

std::optional<PeerId> PeerTable::find(ProcessName name) const {
    for (const Run& run : runs_)
        if (run.job == name.job && name.rank >= 0 && name.rank < run.ranks)
            return static_cast<PeerId>(run.first + name.rank);
    return std::nullopt;
}

}  // namespace hawser
