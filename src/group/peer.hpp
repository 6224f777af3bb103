// Every process that this one knows of.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace hawser {

// An index into this process's peer table. It means nothing to another process.
enum class PeerId : std::uint32_t { none = UINT32_MAX };

constexpr std::size_t index_of(PeerId peer) { return static_cast<std::size_t>(peer); }

// A process's name, the same everywhere.
struct ProcessName {
    friend bool operator==(const ProcessName&, const ProcessName&) = default;

    std::uint64_t job;
    std::int64_t rank;
};

// Whole jobs are added, each taking a run of ids, so the table does not grow with their sizes.
class PeerTable {
public:
    PeerTable(ProcessName self, int job_size);

    PeerId self() const { return self_; }
    std::size_t size() const { return size_; }

    // Returns the id of the job's rank 0; the others follow it. A job is only ever added once.
    PeerId add_job(std::uint64_t job, int ranks);

    ProcessName name(PeerId peer) const;
    std::optional<PeerId> find(ProcessName name) const;

private:
    struct Run {
        std::uint64_t job;
        std::size_t first;
        int ranks;
    };

    std::vector<Run> runs_;
    std::size_t size_ = 0;
    PeerId self_;
};

}  // namespace hawser
