#include "machine.hpp"

#include <algorithm>
#include <utility>

#include "base/cpu.hpp"

namespace hawser::simulator {
namespace {

// It stands for all the instructions from one access to memory to the next.
constexpr Nanoseconds access_time = 0.3;
// A core that only reads what it holds may run this far ahead of the others, which saves most switches.
constexpr Nanoseconds longest_lead = 4;
constexpr Nanoseconds settling_time = 5000;
constexpr std::size_t stack_bytes = 256 << 10;

}  // namespace

Machine::Machine(int cores, Distances distances, int shared_file)
    : distances_(distances), shared_file_(shared_file), cores_(cores) {}

job::Locality Machine::locality_of(int core) const {
    const int cache = core / cores_per_cache;
    const int caches = (static_cast<int>(cores_.size()) + cores_per_cache - 1) / cores_per_cache;
    const int package = 2 * cache / caches;
    return {package, 2 * (cache / 4) + package, cache};
}

Nanoseconds Machine::distance(int core, int other) const {
    if (core / cores_per_cache == other / cores_per_cache) return distances_.in_a_cache;
    return locality_of(core).package == locality_of(other).package ? distances_.between_caches
                                                                   : distances_.between_packages;
}

void Machine::run(const std::function<void(int)>& program) {
    program_ = &program;
    for (int number = 0; number < std::ssize(cores_); ++number) {
        Core& core = cores_[number];
        core.stack.resize(stack_bytes);
        getcontext(&core.context);
        core.context.uc_stack = {.ss_sp = core.stack.data(), .ss_flags = 0, .ss_size = stack_bytes};
        makecontext(&core.context, start, 0);
        if (number != 0) ready_.emplace(0, number);
    }
    running = this;
    swapcontext(&caller_, &cores_[current_].context);
    running = nullptr;
}

void Machine::start() {
    (*running->program_)(running->current_);
    running->run_next();
}

void Machine::run_next() {
    ucontext_t& own = cores_[current_].context;
    if (ready_.empty()) return static_cast<void>(swapcontext(&own, &caller_));
    current_ = ready_.top().second;
    ready_.pop();
    swapcontext(&own, &cores_[current_].context);
}

void Machine::wait_for_turn(Nanoseconds slack) {
    if (ready_.empty() || time() <= ready_.top().first + slack) return;
    ready_.emplace(time(), current_);
    run_next();
}

void Machine::line_up() {
    if (lined_up_.size() + 1 < cores_.size()) {
        lined_up_.push_back(current_);
        return run_next();
    }
    const Nanoseconds start = std::ranges::max_element(cores_, {}, &Core::time)->time + settling_time;
    for (Core& core : cores_) core.time = start;
    for (const int core : std::exchange(lined_up_, {})) ready_.emplace(start, core);
}

void Machine::note_mapping(const void* start, std::size_t bytes, int file, std::uint64_t offset) {
    const auto first = reinterpret_cast<std::uintptr_t>(start);
    auto& shared = cores_[current_].shared;
    shared.erase(shared.lower_bound(first), shared.lower_bound(first + bytes));
    if (file == shared_file_) shared[first] = {first + bytes, offset};
}

void Machine::pause(Nanoseconds length) {
    cores_[current_].time += length;
    wait_for_turn(0);
}

void Machine::fence() { cores_[current_].time = std::max(time(), cores_[current_].stores_done_at); }

void Machine::access(const volatile void* address, std::size_t bytes, Access kind) {
    Core& core = cores_[current_];
    const std::size_t lines = 1 + bytes / cache_line;
    core.time += access_time * static_cast<double>(lines);
    const auto at = reinterpret_cast<std::uintptr_t>(address);
    auto mapping = core.shared.upper_bound(at);
    if (bytes == 0 || mapping == core.shared.begin() || (--mapping)->second.end <= at) return;
    const std::uint64_t offset = mapping->second.offset + (at - mapping->first);
    const std::uint64_t first = offset / cache_line;
    const std::uint64_t end = (offset + bytes - 1) / cache_line + 1;
    // A core sees all of a copy's lines coming, and asks for them ahead.
    const std::uint64_t ahead = kind == Access::load && end - first > 1 ? most_transfers - 1 : 0;
    for (std::uint64_t asked = first, number = first; number < end; ++number) {
        for (; ahead != 0 && asked < std::min(end, number + ahead); ++asked) request(lines_[asked], false);
        Line& line = lines_[number];
        if (kind == Access::update) fence();
        if (kind == Access::load || kind == Access::update) await(line, kind == Access::update);
        if (kind == Access::store || kind == Access::update) store(line);
        if (kind == Access::prefetch || kind == Access::prefetch_for_writing)
            request(line, kind != Access::prefetch);
    }
}

// A line that has been modified moves to its first reader. Otherwise readers share it.
void Machine::serve(Line& line) {
    auto transfer = line.transfers.begin();
    for (; transfer != line.transfers.end() && transfer->served_at <= time(); ++transfer) {
        if (transfer->exclusive || line.modified) line.holders.reset();
        line.holders.set(transfer->core);
        line.modified = false;
    }
    line.transfers.erase(line.transfers.begin(), transfer);
}

bool Machine::has(const Line& line, bool exclusive) const {
    return line.holders[current_] && (!exclusive || line.holders.count() == 1);
}

Nanoseconds Machine::arrival_of(const Line& line) const {
    Nanoseconds latest = time();
    for (const auto& [arrival, which] : cores_[current_].arrivals)
        if (which == &line) latest = std::max(latest, arrival);
    return latest;
}

// Asks for the line unless this core has it or has asked already, and returns when it arrives. A reader gets
// it from the nearest holder, and a writer must take it from the farthest.
Nanoseconds Machine::request(Line& line, bool exclusive) {
    wait_for_turn(line.transfers.empty() && has(line, exclusive) && !exclusive ? longest_lead : 0);
    Core& core = cores_[current_];
    auto& oldest = *std::ranges::min_element(core.arrivals, {}, [](const auto& each) { return each.first; });
    for (bool room = false; !room;) {
        serve(line);
        const auto own = [&](const Transfer& each) {
            return each.core == current_ && (each.exclusive || !exclusive);
        };
        if (has(line, exclusive) || std::ranges::any_of(line.transfers, own) ||
            (!exclusive && arrival_of(line) > time()))
            return arrival_of(line);
        room = oldest.first <= time();
        core.time = std::max(core.time, oldest.first);
        wait_for_turn(0);
    }
    std::bitset<most_cores> holders = line.holders;  // As they will be when its turn comes.
    for (const Transfer& earlier : line.transfers) {
        if (earlier.exclusive || (line.modified && &earlier == &line.transfers.front())) holders.reset();
        holders.set(earlier.core);
    }
    Nanoseconds cost = 0;
    for (int holder = 0; holder < std::ssize(cores_); ++holder) {
        if (!holders[holder] || holder == current_) continue;
        const Nanoseconds far = distance(current_, holder);
        cost = cost == 0 || (far > cost) == exclusive ? far : cost;
    }
    cost = std::max(cost, distances_.in_a_cache);
    if (!exclusive && cost > distances_.in_a_cache && line.writer >= 0 &&
        locality_of(line.writer).package != locality_of(current_).package)
        bytes_between_packages_ += cache_line;
    const Nanoseconds start = std::max({time(), line.free_at, line.written_at - cost / 2});
    line.transfers.push_back({current_, exclusive, start + cost / 2});
    oldest = {start + cost, &line};
    return line.free_at = start + cost;
}

// The line may have been written again on its way here.
void Machine::await(Line& line, bool exclusive) {
    for (Nanoseconds arrival = request(line, exclusive); arrival > time(); arrival = request(line, exclusive))
        cores_[current_].time = arrival;
}

// The core does not wait for a store, but its stores take effect in order. The new value is in memory at
// once, so from now on nobody may have the line who has not fetched it after that.
void Machine::store(Line& line) {
    wait_for_turn(0);
    const Nanoseconds owned_at = request(line, true);
    Core& core = cores_[current_];
    line.written_at = core.stores_done_at = std::max(owned_at, core.stores_done_at);
    std::erase_if(line.transfers, [&](const Transfer& each) { return each.served_at < line.written_at; });
    line.holders.reset().set(current_);
    line.writer = current_;
    line.modified = true;
}

}  // namespace hawser::simulator
