// Times one collective among ranks that share memory, on a modelled host. docs/scale.md describes it.
#include <fmt/format.h>
#include <sys/mman.h>

#include <numeric>

#include "base/text.hpp"
#include "coll/planner.hpp"
#include "datatype/builder.hpp"
#include "machine.hpp"
#include "transport/shm/shm_transport.hpp"

namespace hawser::simulator {
namespace {

constexpr const char* usage =
    "usage: simulate_cores barrier|bcast|allreduce CORES BYTES slots|messages|same-by-messages\n"
    "                      together|one-late|in-a-row [NANOSECONDS-IN-A-CACHE]\n";

using coll::CollectiveKind;
using Word = std::uint64_t;

struct Question {
    // Neither the first core nor the last, which some trees would favour. It is also the one that is late.
    int root() const { return cores / 3; }

    CollectiveKind kind{};
    int cores = 0;
    std::size_t bytes = 0;
    std::string_view way;
    std::string_view arrival;
    Distances distances;
};

void require(bool condition, std::string_view problem) {
    if (condition) return;
    fmt::print(stderr, "simulate_cores: {}\n", problem);
    std::exit(1);
}

void add_words(const void* left, const void* right, void* out, std::size_t count) {
    for (const void* operand : {left, right})
        Machine::running->access(operand, count * sizeof(Word), Machine::Access::load);
    Machine::running->access(out, count * sizeof(Word), Machine::Access::store);
    for (std::size_t index = 0; index < count; ++index)
        static_cast<Word*>(out)[index] =
            static_cast<const Word*>(left)[index] + static_cast<const Word*>(right)[index];
}

void give_up(const Error& error) { require(false, error.message); }

Settings settings_for(const Question& question) {
    Settings settings;
    settings.spin_microseconds = 1'000'000'000;  // A core that slept would hold up all the others.
    settings.cross_memory = false;
    settings.direct_collectives = question.way == "slots";
    return settings;
}

class Process {
public:
    Process(const Question& question, Machine& machine, int rank, int memory)
        : question_(question),
          services_(settings_for(question), lock_, machine, std::move(*WaitSet::create()), on_notice_),
          peers_({1, rank}, question.cores),
          router_(services_, on_fatal_),
          messenger_(services_, router_, peers_),
          resources_(messenger_, *coll::Choice::parse("", false)),
          context_(messenger_.open_context()),
          team_(make_ref<Group>(PeerId{}, question.cores), rank, context_.id(), {context_.id()}),
          input_(question.bytes / sizeof(Word)),
          result_(input_.size()) {
        lock_.lock();
        lock_.bias();
        lock_.unlock();
        lock_.lock();
        std::vector<PeerId> members(question.cores);
        for (int member = 0; member < question.cores; ++member) members[member] = static_cast<PeerId>(member);
        auto host =
            host::Host::attach(services_, memory, members, peers_.self(), transport::shm::segment_shape);
        if (!host) give_up(host.error());
        host_ = std::move(*host);
        router_.add(std::make_unique<transport::shm::ShmTransport>(services_, *host_));
        resources_.set_host(host_.get());
        resources_.set_locality(machine.locality_of(rank));
    }

    void prepare(Word turn) {
        std::iota(input_.begin(), input_.end(), turn + team_.rank());
        turn_ = turn;
    }

    // As MPI's blocking call would, from where its arguments have been checked.
    void call(CollectiveKind kind) {
        const auto* input = reinterpret_cast<const std::byte*>(input_.data());
        const coll::Operands operands{input, reinterpret_cast<std::byte*>(result_.data()),
                                      std::ssize(input_)};
        const datatype::Buffer data(input, question_.bytes);
        const auto planner = [&] {
            return coll::Planner(collectives_, coll::Form::blocking, coll::procedure_of(kind));
        };
        using enum CollectiveKind;
        if (question_.way == "same-by-messages")
            take_three_steps_by_messages(kind, operands);
        else if (kind == barrier && !collectives_.run_inline<barrier>(coll::StageCall::barrier()))
            planner().barrier().run();
        else if (kind == bcast && !collectives_.run_inline<bcast>(coll::StageCall::bcast(data, root())))
            planner().bcast(data, root()).run();
        else if (kind == allreduce &&
                 !collectives_.run_inline<allreduce>(coll::StageCall::reduction(kind, operands, sum_)))
            planner().allreduce(operands, sum_).run();
    }

    void verify() const {
        const Word cores = question_.cores;
        for (std::size_t index = 0; index < input_.size(); ++index) {
            if (question_.kind == CollectiveKind::bcast)
                require(input_[index] == turn_ + root() + index, "a broadcast is wrong");
            if (question_.kind == CollectiveKind::allreduce)
                require(result_[index] == cores * (turn_ + index) + cores * (cores - 1) / 2,
                        "a sum is wrong");
        }
    }

private:
    int root() const { return question_.root(); }

    // What coll/slots/tree.hpp does with whole caches, with a message wherever that has a slot.
    void take_three_steps_by_messages(CollectiveKind kind, const coll::Operands& operands) {
        constexpr int width = Machine::cores_per_cache;
        const int section = question_.cores / width / width;
        const int rank = team_.rank();
        const int group = rank / width;
        std::vector<int> mates;
        std::vector<int> handlers;
        for (int mate = group * width; mate < (group + 1) * width; ++mate)
            if (mate != rank) mates.push_back(mate);
        for (int other = rank % width * section; other < (rank % width + 1) * section; ++other)
            if (other != group) handlers.push_back(other * width + group / section);

        coll::Collective collective(resources_.take());
        coll::Schedule& schedule = collective.schedule();
        const coll::Steps steps(schedule, team_, Lane::collective,
                                collectives_.next_tag(coll::Form::blocking));
        schedule.set_reduction(sum_);
        const std::size_t bytes = question_.bytes;
        const auto send = [&](std::span<const int> partners, const std::byte* data) {
            for (const int partner : partners) steps.send(partner, {data, bytes});
        };
        if (kind == CollectiveKind::bcast) {
            const int source = root() / width;
            const int first = group == source ? root() : group * width + source / section;
            if (rank != root())
                steps.receive(rank != first ? first : source * width + group / section,
                              {operands.input, bytes});
            steps.wait();
            if (rank == first) send(mates, operands.input);
            if (group == source) send(handlers, operands.input);
        } else {
            const std::byte* value = operands.input;
            for (const std::vector<int>* partners : {&mates, &handlers, &mates}) {
                std::byte* arrived = steps.scratch(partners->size() * bytes);
                send(*partners, value);
                for (std::size_t index = 0; index < partners->size(); ++index)
                    steps.receive((*partners)[index], {arrived + index * bytes, bytes});
                steps.wait();
                if (kind == CollectiveKind::barrier) continue;
                // The value of a group counts only in the section that has it.
                const bool own_counts = partners == &mates || std::ssize(handlers) < section;
                if (!own_counts) value = arrived;
                for (std::size_t index = own_counts ? 0 : 1; index < partners->size(); ++index)
                    schedule.add_reduce(std::exchange(value, operands.result), arrived + index * bytes,
                                        operands.result, operands.count);
            }
        }
        collective.run();
    }

    static constexpr datatype::Element word{datatype::TypeClass::integer, datatype::Number::uint64};
    static constexpr auto on_notice_ = [](const Notice&) {};
    static constexpr auto on_fatal_ = [](const Error& error) { give_up(error); };

    const Question& question_;
    Lock lock_;
    Services services_;
    PeerTable peers_;
    std::unique_ptr<host::Host> host_;
    route::Router router_;
    p2p::Messenger messenger_;
    coll::Resources resources_;
    p2p::Context context_;
    Team team_;
    coll::Collectives collectives_{resources_, team_};
    datatype::TypeRef type_ = datatype::Builder::basic(word);
    datatype::Reduction sum_{*type_, add_words};
    std::vector<Word> input_;
    std::vector<Word> result_;
    Word turn_ = 0;
};

// Prints the mean time of a call, and the bytes that it takes from one package to the other.
void answer(const Question& question) {
    constexpr int calls_to_set_up_slots = 20;
    // Slots need a lap of their rings to warm up, and then each comes once.
    const int timed_calls = question.bytes > 4096                            ? 1
                            : question.way == "slots" || question.cores == 2 ? 32
                                                                             : 4;
    const int warming_calls = timed_calls + 1;
    const bool in_a_row = question.arrival == "in-a-row";
    // Long enough for the others to have done all that they can.
    const Nanoseconds lateness = question.arrival != "one-late" ? 0 : question.way == "slots" ? 2000 : 15000;
    const Descriptor memory(memfd_create("model", MFD_CLOEXEC));
    Machine machine(question.cores, question.distances, memory.get());
    std::vector<Nanoseconds> longest(timed_calls);
    std::size_t bytes_before = 0;
    std::size_t bytes_after = 0;
    machine.run([&](int core) {
        Process process(question, machine, core, memory.get());
        for (int call = 0; call < calls_to_set_up_slots && question.way == "slots"; ++call)
            process.call(CollectiveKind::barrier);
        for (int call = -warming_calls; call < timed_calls; ++call) {
            process.prepare(call);
            if (!in_a_row) machine.line_up();
            if (call == 0 && core == 0) bytes_before = machine.bytes_between_packages();
            const Nanoseconds start = machine.time() + lateness;
            if (core == question.root()) machine.pause(lateness);
            process.call(question.kind);
            if (call >= 0 && (!in_a_row || core == 0))
                longest[call] = std::max(longest[call], machine.time() - start);
            process.verify();
        }
        bytes_after = machine.bytes_between_packages();
        machine.line_up();
    });
    fmt::print("{:.0f} {}\n", std::accumulate(longest.begin(), longest.end(), 0.0) / timed_calls,
               (bytes_after - bytes_before) / timed_calls);
}

std::optional<Question> parse(std::span<char*> arguments) {
    const std::vector<std::string_view> words(arguments.begin() + 1, arguments.end());
    if (words.size() != 5 && words.size() != 6) return std::nullopt;
    const std::map<std::string_view, CollectiveKind> kinds{{"barrier", CollectiveKind::barrier},
                                                           {"bcast", CollectiveKind::bcast},
                                                           {"allreduce", CollectiveKind::allreduce}};
    const std::int64_t cores = parse_integer(words[1]).value_or(0);
    const std::int64_t bytes = parse_integer(words[2]).value_or(0);
    const std::int64_t near = words.size() == 6 ? parse_integer(words[5]).value_or(0) : 60;
    const bool known_way =
        words[3] == "slots" || words[3] == "messages" || (words[3] == "same-by-messages" && cores % 64 == 0);
    const bool known_arrival = words[4] == "together" || words[4] == "one-late" || words[4] == "in-a-row";
    if (!kinds.contains(words[0]) || !known_arrival || !known_way || cores < 2 ||
        cores > Machine::most_cores || bytes < 8 || bytes > 4 << 20 || bytes % 8 != 0 || near < 1)
        return std::nullopt;
    return Question{kinds.at(words[0]),
                    static_cast<int>(cores),
                    static_cast<std::size_t>(bytes),
                    words[3],
                    words[4],
                    {.in_a_cache = static_cast<Nanoseconds>(near)}};
}

}  // namespace
}  // namespace hawser::simulator

int main(int count, char** words) {
    const auto question = hawser::simulator::parse({words, static_cast<std::size_t>(count)});
    if (!question) return fmt::print(stderr, "{}", hawser::simulator::usage), 2;
    hawser::simulator::answer(*question);
    return 0;
}
