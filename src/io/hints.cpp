#include "io/hints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.hpp"

namespace hawser::io {
namespace {

constexpr std::int64_t largest_number = 1 << 30;
// Within a host they share one cache of the file, and only divide the copying. Between hosts, each holds
// locks of the file system's, and one can fill its host's link.
constexpr std::int64_t aggregators_on_one_host = 8;

template <typename Value>
using Key = std::pair<std::string_view, Value Hints::*>;

constexpr std::array<Key<std::int64_t>, 4> numbers{{{"cb_buffer_size", &Hints::collective_buffer},
                                                    {"cb_nodes", &Hints::aggregators},
                                                    {"ind_rd_buffer_size", &Hints::read_buffer},
                                                    {"ind_wr_buffer_size", &Hints::write_buffer}}};
constexpr std::array<Key<Switch>, 5> switches{{{"romio_cb_read", &Hints::collective_read},
                                               {"romio_cb_write", &Hints::collective_write},
                                               {"romio_ds_read", &Hints::sieve_read},
                                               {"romio_ds_write", &Hints::sieve_write},
                                               {"hawser_sync_on_close", &Hints::sync_on_close}}};
constexpr std::array<std::string_view, 3> switch_names{"automatic", "enable", "disable"};

}  // namespace

void Hints::take(const Info& given) {
    const auto value_of = [&](std::string_view key) {
        return lower_case(trimmed(given.find(key).value_or("")));
    };
    for (const auto& [name, member] : numbers)
        if (const std::int64_t number = parse_integer(value_of(name)).value_or(0); number > 0)
            this->*member = std::min(number, largest_number);
    for (const auto& [name, member] :
         {std::pair("striping_unit", &Striping::unit), {"striping_factor", &Striping::factor}})
        if (const std::int64_t number = parse_integer(value_of(name)).value_or(0); number > 0)
            striping.*member = std::min(number, largest_number);

    const std::string buffering = value_of("collective_buffering");
    if (buffering == "true" || buffering == "false")
        collective_read = collective_write = buffering == "true" ? Switch::automatic : Switch::disable;
    for (const auto& [name, member] : switches) {
        const auto* found = std::find(switch_names.begin(), switch_names.end(), value_of(name));
        if (found != switch_names.end()) this->*member = static_cast<Switch>(found - switch_names.begin());
    }

    const std::string octal = value_of("file_perm");
    std::int32_t mode = -1;
    const char* end = octal.data() + octal.size();
    if (std::from_chars(octal.data(), end, mode, 8).ptr == end && mode >= 0 && mode <= 0777)
        permissions = mode;
}

// Windows go to the aggregators in turn, as stripes go to the servers. So where a window is one stripe and
// the one number divides the other, an aggregator keeps to the same few servers and their locks.
void Hints::fit(int hosts, int ranks) {
    const bool follows_stripes = aggregators == 0 && hosts > 1 && striping.factor > 1 && striping.unit > 0;
    if (aggregators == 0) aggregators = hosts == 1 ? aggregators_on_one_host : hosts;
    aggregators = std::min<std::int64_t>(aggregators, ranks);
    if (follows_stripes) {
        while (aggregators % striping.factor != 0 && striping.factor % aggregators != 0) --aggregators;
        if (collective_buffer == Hints().collective_buffer) collective_buffer = striping.unit;
    }
    // A program that asks for less than one unit gets that.
    const bool may_round =
        collective_buffer >= striping.unit || collective_buffer == Hints().collective_buffer;
    if (hosts > 1 && may_round && striping.unit > 0 && striping.unit <= largest_number)
        collective_buffer = std::max<std::int64_t>(collective_buffer / striping.unit, 1) * striping.unit;
}

void Hints::report(Info& used) const {
    if (striping.factor != 0) {
        used.set("striping_unit", std::to_string(striping.unit));
        used.set("striping_factor", std::to_string(striping.factor));
    }
    const bool buffering = collective_read != Switch::disable || collective_write != Switch::disable;
    used.set("collective_buffering", buffering ? "true" : "false");
    for (const auto& [name, member] : numbers) used.set(name, std::to_string(this->*member));
    for (const auto& [name, member] : switches) used.set(name, switch_names[static_cast<int>(this->*member)]);
    used.set("file_perm", fmt::format("{:04o}", permissions));
}

}  // namespace hawser::io
