#include "workload.hpp"

#include <algorithm>

namespace hawser::simulator {
namespace {

constexpr int tag_count = 3;

class Workload {
public:
    Workload(Cluster& cluster, Random& random) : ranks_(cluster.size()), random_(random) {
        for (int more = random.below(4); more > 0; --more) bursts_.push_back(random.spread(10us, 8s));
    }

    Duration span() const { return *std::max_element(bursts_.begin(), bursts_.end()) + longest_burst; }

    void add_messages(Messages& messages) {
        std::vector<SendPlan> sends;
        for (std::int64_t runs = random_.between(2, 8 + ranks_); runs > 0; --runs) add_run(sends);
        std::stable_sort(sends.begin(), sends.end(),
                         [](const SendPlan& one, const SendPlan& other) { return one.delay < other.delay; });
        std::map<std::pair<int, int>, std::vector<SendPlan>> by_receiver;
        for (const SendPlan& send : sends) {
            messages.send(send);
            by_receiver[{send.to, send.context}].push_back(send);
        }
        for (auto& [receiver, incoming] : by_receiver) add_receives(messages, std::move(incoming));
    }

    void add_collectives(Collectives& collectives) {
        for (int left = random_.below(3); left > 0; --left) {
            const Duration burst = any_burst();
            const CollectivePlan plan{
                static_cast<CollectivePlan::Kind>(random_.below(CollectivePlan::kind_count)),
                static_cast<std::size_t>(random_.spread(1, (128 << 10) / ranks_)), random_.below(ranks_)};
            collectives.add(plan, [&] { return burst + random_.spread(1ns, longest_burst); });
        }
    }

private:
    static constexpr Duration longest_burst = 1ms;

    Duration any_burst() { return bursts_[random_.below(bursts_.size())]; }

    std::size_t any_size() {
        const int kind = random_.below(100);
        if (kind < 50) return random_.spread(1, 512) - 1;
        if (kind < 90) return random_.spread(256, 40 << 10);
        return kind < 99 ? random_.spread(32 << 10, 256 << 10) : random_.between(256 << 10, 1500 << 10);
    }

    Shape any_shape(std::size_t bytes) {
        if (!random_.one_in(4)) return {};
        return {static_cast<std::size_t>(random_.spread(1 + bytes / 512, 4096)),
                static_cast<std::size_t>(random_.between(1, 16))};
    }

    // Several messages in quick succession between two ranks, mostly in one direction.
    void add_run(std::vector<SendPlan>& sends) {
        const int one = random_.below(ranks_);
        const int other = random_.one_in(30) ? one : (one + 1 + random_.below(ranks_ - 1)) % ranks_;
        const Duration burst = any_burst();
        const Duration length = random_.spread(1us, longest_burst);
        for (std::int64_t left = random_.spread(1, 12); left > 0; --left) {
            const bool back = random_.one_in(4);
            const std::size_t bytes = any_size();
            sends.push_back({back ? other : one, back ? one : other, bytes, random_.below(Rank::team_count),
                             random_.below(tag_count),
                             random_.one_in(6) ? p2p::SendMode::synchronous : p2p::SendMode::standard,
                             any_shape(bytes), burst + Duration(random_.between(0, length.count()))});
        }
    }

    // Receives that name their source come first, so what each gets is known here. The rest take any
    // source, and either all name a tag or none does: no order of arrival leaves one without a message.
    void add_receives(Messages& messages, std::vector<SendPlan> left) {
        const std::size_t wild = random_.one_in(2) ? 0 : random_.below(left.size() + 1);
        const bool wild_tags = random_.one_in(2);
        std::vector<Duration> times;
        for (const SendPlan& send : left) {
            const int when = random_.below(4);
            times.push_back(when == 0   ? 0ns
                            : when == 1 ? any_burst() + random_.spread(1ns, longest_burst)
                                        : send.delay);
        }
        std::sort(times.begin(), times.end());
        for (const Duration time : times) {
            const SendPlan aim = left[random_.below(left.size())];
            const bool named = left.size() > wild;
            ReceivePlan plan{named ? aim.from : any_source, aim.to, 0, aim.context,
                             (named ? random_.one_in(3) : wild_tags) ? any_tag : aim.tag};
            const auto match = std::find_if(left.begin(), left.end(), [&](const SendPlan& send) {
                return send.from == aim.from && (plan.tag == any_tag || send.tag == plan.tag);
            });
            // A wildcard that gets a longer message than this one is truncated, which is checked too.
            plan.room = match->bytes + (random_.one_in(2) ? 0 : any_size() / 4);
            if (random_.one_in(30)) plan.room /= 2;
            plan.shape = any_shape(plan.room);
            plan.delay = time;
            left.erase(match);
            messages.receive(plan);
        }
    }

    int ranks_;
    Random& random_;
    std::vector<Duration> bursts_{0ns};
};

}  // namespace

Duration plan_workload(Cluster& cluster, Random& random, Messages& messages, Collectives& collectives) {
    Workload workload(cluster, random);
    workload.add_messages(messages);
    workload.add_collectives(collectives);
    return workload.span();
}

}  // namespace hawser::simulator
