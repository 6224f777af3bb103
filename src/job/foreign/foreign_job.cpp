// A job that another MPI's launcher, or Slurm, has started. docs/schedulers.md tells how it forms.
#include "job/foreign/foreign_job.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/settings.hpp"
#include "job/cores.hpp"
#include "job/devices.hpp"
#include "job/fatal_exit.hpp"
#include "job/foreign/ancestors.hpp"
#include "job/foreign/ending.hpp"
#include "job/foreign/node_group.hpp"
#include "job/foreign/watcher_link.hpp"
#include "job/mpirun_client.hpp"
#include "job/report.hpp"

namespace hawser::job::foreign {
namespace {

// What rank 0 decides for all.
struct JobInfo {
    std::uint32_t version = protocol_version;
    Token secret{};
    std::uint64_t job_id = 0;
    bool counts = false;  // Summing the counters takes every rank, whatever its own settings.
};

// Start-up's notices travel with the business cards, so that one that every host has is printed once.
struct Contribution {
    std::string card;
    std::vector<Notify> notices;
};

// What a rank tells the others of its host, and what a host tells the other hosts.
struct RankFacts {
    std::vector<int> cpus;
    std::vector<int> ancestors;  // Nearest first.
};

struct HostFacts {
    std::string name;
    bool has_rdma = false;
};

// What lasts from one start of MPI to the next. It is never destroyed, since its exit handler needs it.
struct Membership {
    // A launcher cannot be joined twice, and on several hosts another start of MPI would need it.
    void leave_when_able() {
        if (in_mpi || !pmi_client || (placement.layout.hosts > 1 && !exiting)) return;
        pmi_client->finalize();
        pmi_client = nullptr;
    }

    static void at_exit(int /*status*/, void* argument) {
        auto& self = *static_cast<Membership*>(argument);
        if (getpid() != self.process) return;
        self.exiting = true;
        self.leave_when_able();
    }

    std::unique_ptr<PmiClient> connection;
    PmiClient* pmi_client = connection.get();  // Null once it has been finalised.
    JobInfo job_info{};
    Placement placement{};
    std::vector<std::string> host_names{};
    std::size_t host_size = 0;  // Zero until the placement is known.
    int rounds = 0;
    bool in_mpi = false;
    bool exiting = false;
    pid_t process = getpid();
};

Result<JobInfo> agree_on_job_info(PmiClient& pmi_client) {
    if (pmi_client.identity().rank == 0) {
        const auto secret = random_token();
        if (!secret) return secret.error();
        const auto job_id = random_job_id();
        if (!job_id) return job_id.error();
        const JobInfo job_info{protocol_version, *secret, *job_id, counters_wanted()};
        if (const auto kept = pmi_client.put("job", encode(job_info)); !kept) return kept.error();
    }
    if (const auto passed = pmi_client.fence(); !passed) return passed.error();
    const auto bytes = pmi_client.get(0, "job");
    if (!bytes) return bytes.error();
    const auto job_info = decode<JobInfo>(*bytes);
    if (!job_info || job_info->version != protocol_version)
        return Error{Fault::invalid, "it and rank 0 use different versions of Hawser"};
    return *job_info;
}

RankFacts own_facts() {
    RankFacts facts{allowed_cpus(), {}};
    for (std::int64_t process = getppid(); process > 1; process = parent_of(process))
        facts.ancestors.push_back(static_cast<int>(process));
    return facts;
}

// A launcher may have bound each rank to a core of its own, so the host has the cores of them all.
void pool_facts(const Parts& host, std::vector<int> ancestors, Placement& place) {
    std::set<int> cpus;
    for (const Part& part : host.list) {
        const RankFacts facts = decode<RankFacts>(part.bytes).value_or(RankFacts{});
        cpus.insert(facts.cpus.begin(), facts.cpus.end());
        std::erase_if(ancestors,
                      [&](int process) { return std::ranges::count(facts.ancestors, process) == 0; });
    }
    place.usable_cores = usable_cores(cpus.size());
    place.common_ancestor = ancestors.empty() ? 0 : ancestors.front();
}

Counters sum_of(const std::vector<Part>& parts) {
    Counters sum;
    for (const Part& part : parts)
        if (const auto values = decode<decltype(sum.values)>(part.bytes))
            for (std::size_t i = 0; i < values->size(); ++i) sum.values[i] += (*values)[i];
    return sum;
}

class ForeignJob final : public MpirunClient {
public:
    explicit ForeignJob(Membership& membership) : membership_(membership), round_(membership.rounds++) {
        if (const auto opened = open(); !opened) abort(1, "cannot start MPI: " + opened.error().message);
    }

    int shared_memory() const override { return node_group_.shared_memory(); }

    Result<> publish_card(std::string_view own) override {
        holds_notices_ = false;
        const auto host =
            node_group_.gather(encode(Contribution{std::string(own), std::exchange(held_, {})}));
        if (!host) return host.error();
        const auto all =
            placement_.layout.hosts == 1
                ? AllParts{{*host}}
                : node_group_.gather_at_first(*host, *membership_.pmi_client, fmt::format("cards{}", round_));
        if (!all) return all.error();
        if (!is_first_of_host()) return node_group_.store_cards(std::nullopt);
        AllCards cards;
        NoticeMerger notices(membership_.host_names, placement_.size);
        for (const Parts& parts : all->by_host)
            for (const auto& [rank, bytes] : parts.list) {
                Contribution given = decode<Contribution>(bytes).value_or(Contribution{});
                cards.list.push_back({rank, std::move(given.card)});
                if (placement_.rank != 0) continue;
                for (const Notify& each : given.notices)
                    notices.post(rank, placement_.layout.host_of(rank), each.notice);
            }
        print_error(notices.take_all());
        return node_group_.store_cards(std::move(cards));
    }

    std::optional<PeerCard> ask_for_card(int rank) override {
        return PeerCard{rank, membership_.host_names[placement_.layout.host_of(rank)],
                        node_group_.card_of(rank)};
    }

    std::vector<int> descriptors() const override {
        std::vector<int> all = MpirunClient::descriptors();
        if (watcher_.joined()) all.push_back(watcher_.descriptor());
        return all;
    }

    News collect_news() override {
        News news = MpirunClient::collect_news();
        watcher_.collect_questions(news);
        return news;
    }

    bool has_agent() const override { return watcher_.joined(); }

    void tell_agent(const FromRank& message, int attachment) override {
        if (!is_forked_child()) watcher_.tell(message, attachment);
    }

    void notify(const Notice& notice) override {
        Notice shortened{notice.id, notice.text.substr(0, longest_text)};
        if (placement_.reported) watcher_.tell(Notify{shortened}, -1);
        if (holds_notices_) return held_.push_back({std::move(shortened)});
        node_group_.notify(shortened);
    }

    [[noreturn]] void abort(int status, std::string_view reason) override {
        flush_standard_streams();
        release_notices();  // There are some only while MPI starts.
        print_line({"hawser: rank ", fmt::format_int(rank_).c_str(), " ", reason});
        node_group_.abort(abort_exit_status(status));
        ending().leave(abort_exit_status(status));
    }

    void finish(const Counters& counters) override {
        if (is_forked_child()) return;
        release_notices();
        if (membership_.job_info.counts)
            if (const auto summed = print_sums(counters); !summed)
                abort(1, "cannot sum the counters: " + summed.error().message);
        watcher_.tell(Finish{}, -1);
        node_group_.finish();
        watcher_.finish();
        membership_.in_mpi = false;
        membership_.leave_when_able();
        finish_own_mpirun();
    }

    Result<std::unique_ptr<Job>> join_again() override {
        return std::unique_ptr<Job>(std::make_unique<ForeignJob>(membership_));
    }

private:
    Result<> open() {
        PmiClient* const pmi_client = membership_.pmi_client;
        membership_.in_mpi = true;
        if (round_ == 0) {
            const auto job_info = agree_on_job_info(*pmi_client);
            if (!job_info) return job_info.error();
            membership_.job_info = *job_info;
        } else if (!pmi_client && membership_.placement.layout.hosts > 1) {
            return Error{Fault::invalid, "the process is exiting, and has left its launcher"};
        }
        secret_ = membership_.job_info.secret;
        if (auto met = node_group_.meet({secret(), rank_, ending()}, round_); !met) return met;
        if (round_ == 0)
            if (auto placed = find_placement(*pmi_client, membership_.placement); !placed) return placed;
        placement_ = membership_.placement;
        placement_.job_id = membership_.job_info.job_id + round_;
        holds_notices_ = placement_.layout.hosts > 1;
        if (auto watched = node_group_.keep_watch(ending(), placement_.host_ranks); !watched) return watched;
        return start_watchers();
    }

    bool is_first_of_host() const { return rank_ == placement_.host_ranks.front(); }

    // Every host has one, or none has. That is an error only where they are to write a file.
    Result<> start_watchers() {
        const Token key = derive(secret(), fmt::format("watchers {}", round_));
        const int own_host = placement_.layout.host_of(rank_);
        const auto start = [&] {
            return watcher_.start({protocol_version,
                                   key,
                                   placement_.job_id,
                                   own_host,
                                   placement_.layout,
                                   membership_.host_names,
                                   {}});
        };
        const auto host = node_group_.gather(is_first_of_host() ? encode(start()) : "");
        const auto all = host ? gather_hosts(*host, "watchers") : host.error();
        if (!all) return all.error();
        WatchOffers offers;
        for (const Parts& parts : all->by_host)
            offers.by_host.push_back(decode<WatchOffer>(parts.list.front().bytes).value_or(WatchOffer{}));
        const auto failed = std::ranges::find(offers.by_host, "", &WatchOffer::socket);
        if (is_first_of_host()) watcher_.confirm(failed == offers.by_host.end() ? offers : WatchOffers{});
        if (failed != offers.by_host.end()) {
            std::vector<Notice> said_later;
            const auto settings = Settings::from_environment(said_later);
            if (rank_ != 0 || !settings || (settings->report.empty() && settings->trace.empty())) return {};
            return Error{Fault::system, "it cannot be profiled: " + failed->refusal};
        }
        placement_.reported = offers.by_host.front().reported;
        placement_.traced = offers.by_host.front().traced;
        watcher_.join(offers.by_host[own_host].socket, rank_, key);
        return {};
    }

    Ending ending() const { return {membership_.pmi_client, membership_.host_size}; }

    Result<> find_placement(PmiClient& pmi_client, Placement& place) {
        const PmiClient::Identity& identity = pmi_client.identity();
        // Once all have passed this, each node leader knows its ranks.
        if (auto passed = pmi_client.fence(); !passed) return passed;
        const RankFacts own = own_facts();
        auto host = node_group_.gather(encode(own));
        if (!host) return host.error();
        membership_.host_size = host->list.size();
        place.rank = identity.rank;
        place.size = placement_.size = identity.size;
        place.application = identity.application;
        place.universe_size = std::max(identity.size, universe_size_or(identity.universe_size));
        pool_facts(*host, own.ancestors, place);
        place.host_ranks.clear();
        for (Part& part : host->list) {
            part.bytes =
                place.host_ranks.empty() ? encode(HostFacts{own_host_name(), has_active_rdma_port()}) : "";
            place.host_ranks.push_back(part.rank);
        }
        const auto all = gather_hosts(*host, "hosts");
        if (!all) return all.error();
        std::vector<int> host_of(identity.size);
        for (const Parts& parts : all->by_host) {
            for (const Part& part : parts.list)
                host_of.at(part.rank) = static_cast<int>(membership_.host_names.size());
            HostFacts facts = decode<HostFacts>(parts.list.front().bytes).value_or(HostFacts{});
            membership_.host_names.push_back(std::move(facts.name));
            place.any_host_has_rdma |= facts.has_rdma;
        }
        place.layout = RankLayout::of(host_of);
        // A launcher may miss the death of all of a host's ranks, so each host watches the next.
        if (all->by_host.size() > 1 && rank_ == place.host_ranks.front())
            place.watched_peer = all->by_host[(host_of[rank_] + 1) % all->by_host.size()].list.front().rank;
        return {};
    }

    Result<AllParts> gather_hosts(const Parts& own, std::string_view subject) {
        if (std::ssize(own.list) == placement_.size) return AllParts{{own}};
        return node_group_.gather_hosts(own, *membership_.pmi_client, fmt::format("{}{}", subject, round_));
    }

    Result<> print_sums(const Counters& counters) {
        auto host = node_group_.gather(encode(counters.values));
        if (!host) return host.error();
        const Counters host_sum = sum_of(host->list);
        for (Part& part : host->list) part.bytes.clear();
        host->list.front().bytes = encode(host_sum.values);
        const auto all = gather_hosts(*host, "counters");
        if (!all) return all.error();
        std::vector<Part> sums;
        for (const Parts& parts : all->by_host) sums.push_back(parts.list.front());
        if (rank_ == 0) print_error(describe_counters(sum_of(sums)));
        return {};
    }

    void release_notices() {
        holds_notices_ = false;
        for (const Notify& each : std::exchange(held_, {})) node_group_.notify(each.notice);
    }

    Membership& membership_;
    int round_;
    int rank_ = membership_.connection->identity().rank;
    NodeGroup node_group_;
    WatcherLink watcher_;
    bool holds_notices_ = false;
    std::vector<Notify> held_;
};

}  // namespace

std::unique_ptr<Job> join_through(std::unique_ptr<PmiClient> pmi_client) {
    Membership& membership = *std::make_unique<Membership>(Membership{std::move(pmi_client)}).release();
    on_exit(Membership::at_exit, &membership);
    return std::make_unique<ForeignJob>(membership);
}

}  // namespace hawser::job::foreign
