#include "api/check/windows.hpp"

#include <algorithm>
#include <bit>

#include "api/group/group_object.hpp"

namespace hawser::api::checking {
namespace {

// Older accesses are forgotten, so that memory and time do not grow with an epoch.
constexpr std::size_t most_outstanding = 256;
constexpr std::size_t most_accessed = 1024;

bool only_fetches(const Arguments& arguments) {
    return arguments.role == Role::get || arguments.op == MPI_NO_OP;
}

bool fetches(const Arguments& arguments) { return arguments.role == Role::get || arguments.data[1].name; }

const datatype::Datatype& target_type(const Arguments& arguments) {
    return committed_type(
        arguments.target_datatype.bits != 0 ? arguments.target_datatype : arguments.data[0].type, "");
}

EpochKind epoch_for(const rma::Window& window, int target) {
    const rma::Access access = window.target(target).access;
    if (window.epochs().locked_all || access == rma::Access::locked) return EpochKind::passive;
    if (access != rma::Access::none) return EpochKind::start;
    return window.epochs().fenced ? EpochKind::fence : EpochKind::none;
}

// For accesses of different origins.
bool are_concurrent(const AccessNote& one, const AccessNote& other) {
    if (one.epoch != other.epoch) return false;
    if (one.epoch != EpochKind::passive) return one.number == other.number;
    const auto is_over_for = [](const AccessNote& earlier, const AccessNote& later) {
        return later.order.of(earlier.origin.rank) > earlier.order.of(earlier.origin.rank);
    };
    return !is_over_for(one, other) && !is_over_for(other, one);
}

// Accumulates are atomic with each other only element by element, and for elements of one type.
bool are_atomic_together(const AccessNote& one, const AccessNote& other, std::int64_t shift) {
    if (!one.atomic || !other.atomic) return false;
    if (one.element.stretches.size() != 1 || other.element.stretches.size() != 1) return true;
    const BasicType& type = one.element.stretches.front().type;
    return type.is_like(other.element.stretches.front().type) &&
           shift % static_cast<std::int64_t>(type.element().bytes()) == 0;
}

job::Party accessing(const AccessNote& note) {
    job::Party party = note.origin;
    party.action =
        fmt::format("{} bytes {} to {}{}", note.writes ? "writes" : "reads", note.footprint.span.low,
                    note.footprint.span.high - 1, note.atomic ? " as " + note.element.describe() : "");
    return party;
}

}  // namespace

std::uint64_t Windows::describe_access(const Arguments& arguments, const WindowObject& object, Work& work) {
    if (!is_target(*object.window, arguments.target_rank)) return 0;
    for (const Data& data : arguments.data)
        if (data.name && (data.use != Use::read || arguments.op != MPI_NO_OP)) work.add(Region::of(data));
    if (work.regions.empty()) return 0;
    check_count(arguments.target_count, target_type(arguments), "");
    const Signature remote = shared_.signatures.of(target_type(arguments), arguments.target_count);
    for (const Region& region : work.regions) {
        const Signature local = shared_.signatures.of(region);
        shared_.compare_types(
            region.written ? remote : local, region.written ? local : remote, FindingId::type_mismatch, [&] {
                return std::vector{shared_.reporter.party(
                    work.caller, fmt::format("has {} in {} and {} at the target", local.describe(),
                                             region.name, remote.describe()))};
            });
    }
    if (arguments.role != Role::get) return 0;
    // A line that repeats one get writes the same data each time.
    const std::array<std::uint64_t, 4> key{
        reinterpret_cast<std::uintptr_t>(work.caller.site), arguments.win.bits,
        static_cast<std::uint64_t>(arguments.target_rank), static_cast<std::uint64_t>(arguments.target_disp)};
    return std::hash<std::string_view>()({reinterpret_cast<const char*>(key.data()), sizeof key}) | 1;
}

void Windows::on_created(const Arguments& arguments, const WindowObject& object, const Caller& caller) {
    State& state = state_of(object);
    const rma::Window& window = *object.window;
    state.made = caller;
    const rma::Target& own = window.target(window.rank());
    const bool created = window.flavour() == rma::Flavour::created;
    state.programs_memory = created && own.kind == datatype::MemoryKind::host;
    const void* base = created ? arguments.base : own.memory;
    const auto low = reinterpret_cast<std::intptr_t>(base);
    if (base) state.memory = {low, low + object.size};
}

// Many programs free a window's memory just before the window, when no access can come any more.
bool Windows::has_lost_its_memory(Role role, const WindowObject& object) const {
    const auto entry = windows_.find(context_of(object));
    if (entry == windows_.end() || !entry->second.programs_memory || entry->second.memory.bytes() == 0)
        return false;
    const State& state = entry->second;
    const auto* memory = reinterpret_cast<const void*>(state.memory.low);
    if (role == Role::free_window) return Buffers::function_has_returned(memory);
    // Looking is costly, so it is done ever more seldom.
    const std::uint64_t exposures = state.fences[0].number + state.posts + 1;
    return (role == Role::fence || role == Role::post) &&
           (exposures <= 8 || std::has_single_bit(exposures)) &&
           (shared_.buffers.is_freed(memory) || Buffers::function_has_returned(memory));
}

void Windows::report_lost_memory(const WindowObject& object, const Caller& caller) {
    shared_.reporter.report(FindingId::dead_buffer,
                            "a window's memory was freed, or its function returned, while the window is open",
                            {shared_.reporter.party(state_of(object).made), shared_.reporter.party(caller)});
}

void Windows::before(const Arguments& arguments, const WindowObject& object, const Caller& caller) {
    State& state = state_of(object);
    if (arguments.role == Role::fence) before_fence(arguments, state, caller);
    if (arguments.role == Role::post) before_post(arguments, state, caller);
    if (arguments.role == Role::start_epoch) before_start(arguments, object, caller);
    if (arguments.role == Role::free_window && state.unfenced)
        shared_.reporter.report(FindingId::open_epoch,
                                "a window is freed with an access that no fence has completed",
                                {shared_.reporter.party(*state.unfenced), shared_.reporter.party(caller)});
}

void Windows::before_fence(const Arguments& arguments, State& state, const Caller& caller) {
    if (state.unfenced && (arguments.assertion & MPI_MODE_NOPRECEDE) != 0)
        shared_.reporter.report(FindingId::false_assertion,
                                "a fence asserts MPI_MODE_NOPRECEDE, but completes an access",
                                {shared_.reporter.party(*state.unfenced), shared_.reporter.party(caller)});
    state.unfenced.reset();
    state.fences = {Exposure{state.fences[0].number + 1, arguments.assertion, caller}, state.fences[0]};
}

void Windows::before_post(const Arguments& arguments, State& state, const Caller& caller) {
    const GroupObject* origins = runtime.handles.find(arguments.group);
    if (!origins) return;
    const Exposure exposure{++state.posts, arguments.assertion, caller};
    for (int rank = 0; rank < origins->members->size(); ++rank) {
        Posts& posts = state.posts_by_origin[job_rank((*origins->members)[rank])];
        posts = {posts.count + 1, exposure};
    }
}

void Windows::before_start(const Arguments& arguments, const WindowObject& object, const Caller& caller) {
    const GroupObject* targets = runtime.handles.find(arguments.group);
    const Team& team = object.comm->local();
    for (int index = 0; targets && index < targets->members->size(); ++index) {
        const PeerId peer = (*targets->members)[index];
        const std::optional<int> rank = team.group().rank_of(peer);
        if (!rank) continue;
        const std::uint64_t number = ++state_of(object).starts_by_target[*rank];
        if ((arguments.assertion & MPI_MODE_NOCHECK) != 0 && shared_.courier.reaches(peer))
            shared_.courier.offer(peer,
                                  StartNote{team.context_of(*rank), number, shared_.reporter.party(caller)});
    }
}

void Windows::after(const Arguments& arguments, const WindowObject& object, Work& work) {
    const char* procedure = work.caller.procedure;
    switch (arguments.role) {
        case Role::put:
        case Role::get:
        case Role::accumulate: return after_access(arguments, object, work);
        case Role::fence:
        case Role::flush: return complete_all(state_of(object), arguments.target_rank, true, procedure);
        case Role::flush_local:
            return complete_all(state_of(object), arguments.target_rank, false, procedure);
        case Role::lock: shared_.order.incomplete |= arguments.lock_type == MPI_LOCK_EXCLUSIVE; return;
        case Role::sync: shared_.order.incomplete = true; return;
        case Role::free_window:
            shared_.engine.progress().catch_up();  // For the last notes.
            windows_.erase(context_of(object));
            return;
        default: return;
    }
}

AccessNote Windows::note_for(const Arguments& arguments, const WindowObject& object, const Work& work) {
    const rma::Window& window = *object.window;
    const int target = arguments.target_rank;
    const datatype::Datatype& type = target_type(arguments);
    Count count = arguments.target_count;
    if (!fetches(arguments) && type.size() != 0)  // The origin may give less than the target has room for.
        count = std::min(count, static_cast<Count>(work.regions.front().buffer.bytes) / type.size());
    if (count == 0 || type.size() == 0) return {};

    AccessNote note;
    note.window = object.comm->local().context_of(target);
    note.epoch = epoch_for(window, target);
    State& state = state_of(object);
    note.number = note.epoch == EpochKind::start ? state.starts_by_target[target] : state.fences[0].number;
    note.footprint = Footprint::of(type, arguments.target_disp * window.target(target).unit, count);
    note.writes = !only_fetches(arguments);
    note.atomic = arguments.role == Role::accumulate;
    if (note.atomic) note.element = shared_.signatures.of(type, count);
    note.origin = shared_.reporter.party(work.caller);
    note.order = shared_.order;
    return note;
}

void Windows::after_access(const Arguments& arguments, const WindowObject& object, Work& work) {
    if (work.regions.empty()) return;
    rma::Window& window = *object.window;
    const int target = arguments.target_rank;
    // A fetch that is over leaves its result alone, so a change to that is the program's.
    const bool filled =
        fetches(arguments) && (window.target(target).direct ||
                               (work.caller.site->calls == 1 && window.flavour() != rma::Flavour::dynamic &&
                                window.origin.flush(target, rma::Reach::origin) == Fault::none));
    shared_.pending.seal(work.claim, filled);

    Outstanding access{note_for(arguments, object, work),
                       ++accesses_,
                       work.caller.site,
                       arguments.role == Role::put ? arguments.data[0].address : nullptr,
                       fetches(arguments),
                       std::move(work.claim)};
    const AccessNote& note = access.note;
    if (note.epoch == EpochKind::none) return;
    State& state = state_of(object);
    if (note.epoch == EpochKind::fence) state.unfenced = work.caller;
    const PeerId peer = window.group()[target];
    std::deque<Outstanding>& outstanding = state.outstanding[target];
    // A line that repeats one put changes nothing by that.
    for (const Outstanding& earlier : outstanding)
        if (!access.source || access.site != earlier.site || access.source != earlier.source ||
            note.footprint != earlier.note.footprint)
            report_if_conflicting(earlier.note, note, job_rank(peer));

    const PeerTable& peers = shared_.engine.peers();
    const bool order_is_known = !note.order.incomplete && peers.size() == peers.job_size();
    if (shared_.courier.reaches(peer) && (note.epoch != EpochKind::passive || order_is_known))
        shared_.courier.offer(peer, note);
    if (note.epoch == EpochKind::fence) log_own_buffers(note, object, work);
    work.access = {context_of(object), target, access.serial};
    if (outstanding.size() == most_outstanding) {
        note_completion(outstanding.front());  // Too early, which can only hide a race.
        outstanding.pop_front();
    }
    outstanding.push_back(std::move(access));
}

// The origin's buffers may lie in its own window, where other origins reach them.
void Windows::log_own_buffers(const AccessNote& access, const WindowObject& object, const Work& work) {
    const Span memory = state_of(object).memory;
    for (const Region& region : work.regions) {
        if (region.origin() < memory.low || region.origin() >= memory.high) continue;
        AccessNote local = access;
        local.window = context_of(object);
        local.footprint = Footprint::of(region.type->type(), region.origin() - memory.low, region.count);
        local.writes = region.written;
        local.atomic = false;
        on_note(local);
    }
}

void Windows::note_completion(const Outstanding& access) {
    if (access.note.epoch != EpochKind::passive) return;
    const int rank = shared_.reporter.rank();
    shared_.order.raise({rank, shared_.order.of(rank) + 1});
    shared_.order.incomplete |= access.fetches;  // What it has fetched may say that another rank is done.
}

// A fetch is over at its target once its result is here.
void Windows::complete_all(State& state, int target, bool at_target, const char* procedure) {
    std::vector<PendingBuffers::Claim> claims;
    for (auto next = state.outstanding.lower_bound(target); next != state.outstanding.end();) {
        if (target != every_rank && next->first != target) break;
        std::deque<Outstanding> rest;
        for (Outstanding& access : next->second) {
            claims.push_back(std::move(access.claim));
            if (at_target || access.fetches)
                note_completion(access);
            else
                rest.push_back(std::move(access));
        }
        next->second = std::move(rest);
        next = next->second.empty() ? state.outstanding.erase(next) : std::next(next);
    }
    for (PendingBuffers::Claim& claim : claims) shared_.pending.release(claim, procedure);
}

void Windows::complete(const Work::Access& access, const char* procedure) {
    const auto state = windows_.find(access.window);
    if (state == windows_.end()) return;
    std::deque<Outstanding>& outstanding = state->second.outstanding[access.target];
    const auto found = std::ranges::find(outstanding, access.serial, &Outstanding::serial);
    if (found == outstanding.end()) return;
    PendingBuffers::Claim claim = std::move(found->claim);
    if (found->fetches) {
        note_completion(*found);
        outstanding.erase(found);
    }
    shared_.pending.release(claim, procedure);
}

// A note may come before the window has been made here, or after it has been freed.
Windows::State* Windows::state_for_note(ContextId window) {
    return shared_.engine.messenger().contexts().find(window) ? &windows_[window] : nullptr;
}

void Windows::on_note(AccessNote& note) {
    State* state = state_for_note(note.window);
    if (!state) return;
    const Exposure* exposure = nullptr;
    if (note.epoch == EpochKind::start) {
        const Posts& posts = state->posts_by_origin[note.origin.rank];
        if (posts.count != note.number) return;
        exposure = &posts.latest;
        note.number = exposure->number;
    }
    for (const Exposure& fence : state->fences)
        if (note.epoch == EpochKind::fence && fence.number == note.number) exposure = &fence;
    const int rank = shared_.reporter.rank();
    if (exposure && note.writes && note.origin.rank != rank && (exposure->assertion & MPI_MODE_NOPUT) != 0)
        shared_.reporter.report(FindingId::false_assertion,
                                "a window is updated after its owner asserted MPI_MODE_NOPUT",
                                {shared_.reporter.party(exposure->caller), accessing(note)});

    for (const AccessNote& earlier : state->accessed)
        if (earlier.origin.rank != note.origin.rank &&
            earlier.footprint.span.high > note.footprint.span.low && are_concurrent(earlier, note))
            report_if_conflicting(earlier, note, rank);
    if (state->accessed.size() == most_accessed) state->accessed.pop_front();
    state->accessed.push_back(std::move(note));
}

void Windows::on_note(const StartNote& note) {
    State* state = state_for_note(note.window);
    if (!state) return;
    const Posts& posts = state->posts_by_origin[note.origin.rank];
    if (posts.count < note.number)
        shared_.reporter.report(FindingId::false_assertion,
                                fmt::format("a start asserts MPI_MODE_NOCHECK before rank {} has posted",
                                            shared_.reporter.rank()),
                                {note.origin});
    else if (posts.count == note.number && (posts.latest.assertion & MPI_MODE_NOCHECK) == 0)
        shared_.reporter.report(FindingId::false_assertion,
                                "a start asserts MPI_MODE_NOCHECK, and its post does not",
                                {note.origin, shared_.reporter.party(posts.latest.caller)});
}

void Windows::report_if_conflicting(const AccessNote& earlier, const AccessNote& later, int target) {
    if (!earlier.writes && !later.writes) return;
    const auto overlap = earlier.footprint.overlap(later.footprint);
    if (!overlap || are_atomic_together(earlier, later, overlap->shift)) return;
    shared_.reporter.report(
        FindingId::rma_race,
        fmt::format("two accesses to the window of rank {} conflict at byte {}, and nothing orders them",
                    target, overlap->span.low),
        {accessing(earlier), accessing(later)});
}

}  // namespace hawser::api::checking
