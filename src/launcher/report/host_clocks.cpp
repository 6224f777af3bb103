#include "launcher/report/host_clocks.hpp"

#include <algorithm>
#include <utility>

namespace hawser::launcher::report {
namespace {

constexpr std::size_t most_samples = 64;

}  // namespace

void HostClocks::add(Host& host, const Sample& sample) {
    if (host.samples.empty() || sample.there / host.window > host.samples.back().there / host.window)
        host.samples.push_back(sample);
    else if (sample.round_trip < host.samples.back().round_trip)
        host.samples.back() = sample;
}

void HostClocks::hear(int node, const ClockReading& reading, std::int64_t now) {
    if (node == 0) return;
    const std::int64_t round_trip = now - reading.asked;
    Host& host = hosts_[node];
    add(host, {reading.answered, reading.answered - reading.asked - round_trip / 2, round_trip});
    if (host.samples.size() <= most_samples) return;
    host.window *= 2;
    for (const Sample& sample : std::exchange(host.samples, {})) add(host, sample);
}

void HostClocks::settle() {
    for (auto& [node, host] : hosts_) {
        std::int64_t quickest = INT64_MAX;
        for (const Sample& sample : host.samples) quickest = std::min(quickest, sample.round_trip);
        std::erase_if(host.samples, [&](const Sample& sample) { return sample.round_trip / 2 > quickest; });
    }
}

std::int64_t HostClocks::here(int node, std::int64_t moment_there) const {
    const auto host = hosts_.find(node);
    if (host == hosts_.end()) return moment_there;
    const std::vector<Sample>& samples = host->second.samples;
    const auto after = std::partition_point(
        samples.begin(), samples.end(), [&](const Sample& sample) { return sample.there < moment_there; });
    if (after == samples.begin()) return moment_there - after->ahead;
    const Sample& before = *(after - 1);
    if (after == samples.end()) return moment_there - before.ahead;
    const double part =
        static_cast<double>(moment_there - before.there) / static_cast<double>(after->there - before.there);
    return moment_there - before.ahead -
           static_cast<std::int64_t>(part * static_cast<double>(after->ahead - before.ahead));
}

std::optional<std::int64_t> HostClocks::uncertainty(int node) const {
    if (node == 0) return 0;
    const auto host = hosts_.find(node);
    if (host == hosts_.end()) return std::nullopt;
    std::int64_t slowest = 0;
    for (const Sample& sample : host->second.samples) slowest = std::max(slowest, sample.round_trip);
    return slowest / 2;
}

}  // namespace hawser::launcher::report
