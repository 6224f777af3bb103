// One rank is a whole engine in a job of the full size. Of the others only its peers exist, and each of those
// just answers the messages of its schedules. It is the second host's leader, which has the most to do: it
// takes part in every round of an allreduce, and for the first host too unless the hosts are a power of two.
#include "start_up.hpp"

#include <malloc.h>

#include <cmath>
#include <map>

#include "base/text.hpp"
#include "check.hpp"
#include "cluster.hpp"
#include "coll/planner.hpp"
#include "datatype/builder.hpp"
#include "job/wire.hpp"

namespace hawser::simulator {
namespace {

std::size_t heap_in_use() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

class StartUp {
public:
    explicit StartUp(const ClusterPlan& plan)
        : plan_(plan), layout_(job::RankLayout::of(hosts_of_ranks(plan))) {}
    ~StartUp() {
        ranks_.clear();
        timeline_.clear();
    }

    void run() {
        const auto side = static_cast<int>(std::cbrt(plan_.ranks));
        std::vector<int> neighbours;
        for (const int distance : {1, side, side * side})
            neighbours.insert(neighbours.end(), {(watched_ + distance) % plan_.ranks,
                                                 (watched_ + plan_.ranks - distance) % plan_.ranks});
        std::array<std::byte, 16 * word_bytes> memory{};
        const coll::PackedBlocks sent{memory.data(), word_bytes};
        const coll::PackedBlocks received{&memory[memory.size() / 2], word_bytes};
        carry_out([&](coll::Planner& planner) {
            return planner.exchange({neighbours, neighbours, false}, sent, received);
        });
        constexpr datatype::Element element{datatype::TypeClass::integer, datatype::Number::uint8};
        const datatype::Reduction sum(*datatype::Builder::basic(element),
                                      datatype::find_kernel(datatype::Operator::sum, element));
        carry_out([&](coll::Planner& planner) {
            return planner.allreduce({sent.base, received.base, word_bytes}, sum);
        });

        fmt::print("welcome_bytes {}\ncards {}\nconnections {}\n",
                   job::encode(job::Welcome{{}, false, placement_of(watched_, layout_)}).size(),
                   rank(watched_).cards_fetched(), ranks_.size() - 1);
        const std::size_t with_it = heap_in_use();
        ranks_.erase(watched_);
        fmt::print("heap_bytes {}\n", with_it - heap_in_use());
    }

private:
    static constexpr std::size_t word_bytes = 8;

    Rank& rank(int number) {
        std::unique_ptr<Rank>& made = ranks_[number];
        if (made) return *made;
        made = std::make_unique<Rank>(fabric_, placement_of(number, layout_), plan_.settings, nullptr);
        made->fetch_cards(100us);
        return *made;
    }

    void carry_out(FunctionRef<coll::Collective(coll::Planner&)> plan) {
        using Kind = coll::Schedule::Step::Kind;
        std::map<int, coll::Collective> parts;
        const int tag = calls_++;
        coll::Planner planner(rank(watched_).collectives(), coll::Form::blocking);
        parts[watched_] = plan(planner);
        const auto steps_of = [&](PeerId peer) {
            const auto number = static_cast<int>(peer);
            if (!parts.contains(number))
                parts[number] = coll::Collective(rank(number).engine().collective_resources().take());
            return coll::Steps(parts[number].schedule(), rank(number).team(0), Lane::collective, tag);
        };
        for (const coll::Schedule::Step& step : parts[watched_].schedule().steps()) {
            if (step.kind != Kind::send && step.kind != Kind::receive) continue;
            const bool sends = step.kind == Kind::send;
            const coll::Steps peer = steps_of(sends ? step.send.address.peer : step.receive.pattern.peer);
            const std::size_t bytes = (sends ? step.send.data : step.receive.data).bytes;
            const datatype::Buffer data(std::memset(peer.scratch(bytes), 0, bytes), bytes);
            sends ? peer.receive(watched_, data) : peer.send(watched_, data);
        }
        std::size_t started = 0;
        for (auto& each : parts)
            rank(each.first).act({}, [&] {
                each.second.start();
                ++started;
            });
        const auto over = [&] {
            return started == parts.size() &&
                   std::ranges::all_of(parts, [](auto& each) { return each.second.request().done(); });
        };
        check(timeline_.run_until(over, 10s), "a call never finished");
        for (auto& [number, part] : parts)
            check(part.request().outcome.fault == Fault::none, "rank {} failed", number);
    }

    const ClusterPlan& plan_;
    job::RankLayout layout_;
    int watched_ = plan_.ranks_per_host % plan_.ranks;
    Timeline timeline_{false};
    Random random_{0};
    Fabric fabric_{timeline_, random_, {Plane{}}};
    std::map<int, std::unique_ptr<Rank>> ranks_;
    int calls_ = 0;
};

}  // namespace

Result<> print_start_up(std::span<char*> words) {
    const auto number = [&](std::size_t index) {
        return words.size() == 2 ? parse_integer(words[index]).value_or(0) : 0;
    };
    if (number(0) < 27 || number(0) > job::most_ranks || number(1) < 1 || number(1) > job::most_ranks_on_host)
        return Error{Fault::invalid, "give the ranks of the job, at least 27, and those of a host"};
    const ClusterPlan plan{.ranks = static_cast<int>(number(0)),
                           .ranks_per_host = static_cast<int>(number(1))};
    StartUp(plan).run();
    return {};
}

}  // namespace hawser::simulator
