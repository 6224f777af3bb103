// The networks that the suites here run on, and ranks that can find each other on them.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "rank.hpp"
#include "transport/family.hpp"

namespace hawser::testing {

struct Wiring {
    const char* name;
    const char* family = nullptr;  // Null for a transport that is no network.
    const char* provider = "";
    bool needs_rdma = false;  // Then rank N has the device rxeN: see tests/rdma.
    bool is_model = false;    // See strict_provider.hpp.
};

inline constexpr Wiring tcp{"tcp", "tcp"};
inline constexpr Wiring ofi_tcp{"ofi_tcp", "ofi", "tcp"};
inline constexpr Wiring ofi_strict{"ofi_strict", "ofi", "strict", false, true};
inline constexpr Wiring ofi_cxi{"ofi_cxi", "ofi", "cxi", false, true};
inline constexpr Wiring ofi_efa{"ofi_efa", "ofi", "efa", false, true};
inline constexpr Wiring verbs{"verbs", "verbs", "", true};
inline constexpr Wiring ofi_verbs{"ofi_verbs", "ofi", "verbs;ofi_rxm", true};

inline constexpr auto name_of_wiring = [](const auto& each) { return each.param.name; };

struct WiredRank : RankBase, transport::Directory {
    // It opens its family, if the wiring has one, and adds its card to `all_cards`.
    WiredRank(const Wiring& wiring, int rank, int size, std::vector<std::string>& all_cards);
    virtual ~WiredRank() = default;

    ProcessName self() const override { return name(peers.self()); }
    ProcessName name(PeerId peer) const override { return peers.name(peer); }
    std::string_view card(PeerId peer) const override {
        return index_of(peer) < cards.size() ? cards[index_of(peer)] : std::string_view();
    }
    std::optional<job::Token> secret(ProcessName) const override { return own_secret; }
    std::optional<PeerId> admit(ProcessName name) override { return peers.find(name); }

    const std::vector<std::string>& cards;
    job::Token own_secret{42};
    std::unique_ptr<transport::Family> family;
};

// Lets the ranks work in turn. False if `done` has not come true in time.
template <typename Ranks, typename Condition>
bool work_until(Ranks& ranks, Condition done, Duration patience = std::chrono::seconds(120)) {
    const SystemClock clock;
    for (const Duration deadline = clock.now() + patience; !done();) {
        if (clock.now() > deadline) return false;
        for (WiredRank& rank : ranks) rank.services.progress.attend();
    }
    return true;
}

}  // namespace hawser::testing
