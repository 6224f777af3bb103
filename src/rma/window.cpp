// A window's life, from its making to its end. The members on one host map one region: their Controls, and
// then, if the library allocates it, their memory.
#include <fmt/format.h>

#include "comm/exchange.hpp"
#include "rma/window.hpp"

namespace hawser::rma {
namespace {

using host::BlockId;
using host::ForkGuard;
using host::SharedBlock;

// No address space is this large, and the parts of a host's members cannot overflow a sum.
constexpr std::uint64_t largest_part = std::uint64_t{1} << 50;

// What members tell each other before they map anything.
struct MemberInfo {
    std::int64_t bytes;
    std::int64_t unit;
    std::uint64_t alignment;
    std::uint32_t number;
    Flavour flavour;
    bool may_have_gaps;
    std::uint16_t padding = 0;
};
// What they tell each other afterwards.
struct Report {
    enum class Memory : std::uint32_t { lacking, own, shared };

    transport::Key key;
    transport::RemoteMemory remote;
    Memory memory;
    std::uint32_t on_device = 0;
};

struct SegmentLayout {
    std::vector<std::size_t> starts;  // Of each local rank's memory.
    std::size_t bytes;
    std::size_t alignment;
};

}  // namespace

class Creation {
public:
    Creation(Window& window, const Arguments& arguments)
        : window_(window),
          members_(window.members_),
          region_(window.region_),
          arguments_(arguments),
          file_(members_.table.job().shared_memory()),
          host_(members_.table.host()) {}

    Result<> run() {
        const MemberInfo member_info{arguments_.bytes, arguments_.unit,    arguments_.alignment,
                                     window_.number_,  arguments_.flavour, arguments_.may_have_gaps};
        if (auto gathered = gather(member_info, member_infos_); !gathered) return gathered;
        if (auto checked = check_member_infos(); !checked) return checked;
        choose_local_ranks();
        if (auto mapped = map_with_others(); !mapped) return mapped;
        if (!region_.start() && (!must_share() || window_.size() == 1)) map_alone();

        Report report{{}, {}, Report::Memory::lacking};
        if (region_.start()) report = expose_own_part();
        if (auto gathered = gather(report, reports_); !gathered) return gathered;
        const auto shares = [&](int rank) { return reports_[rank].memory == Report::Memory::shared; };
        if (region_.shared) region_.shared->set_users(std::ranges::count_if(local_ranks_, shares));
        if (auto checked = check_reports(); !checked) return checked;
        locate_other_parts();
        return {};
    }

private:
    bool allocates() const { return arguments_.flavour == Flavour::allocated || must_share(); }
    bool must_share() const { return arguments_.flavour == Flavour::shared; }

    template <typename Record>
    Result<> gather(const Record& mine, std::vector<Record>& all) {
        all.resize(window_.size());
        return comm::run(members_.communicator->collectives().allgather(&mine, all.data(), sizeof mine));
    }

    Result<> check_member_infos() {
        window_.has_gaps_ = true;
        for (int rank = 0; rank < window_.size(); ++rank) {
            const MemberInfo& member_info = member_infos_[rank];
            if (member_info.flavour != arguments_.flavour)
                return Error{Fault::mismatch, fmt::format("rank {} is making another kind of window", rank)};
            if (allocates() &&
                std::max<std::uint64_t>(member_info.bytes, member_info.alignment) > largest_part)
                return Error{Fault::no_memory,
                             fmt::format("rank {} asks for more memory than there is", rank)};
            if (must_share() && !member_info.may_have_gaps) window_.has_gaps_ = false;
            Target& target = members_.targets[rank];
            target.bytes = member_info.bytes;
            target.unit = member_info.unit;
            target.number = member_info.number;
        }
        return {};
    }

    // A job that has left out the shared-memory transport shares no more than it must.
    void choose_local_ranks() {
        const std::vector<int>& host = members_.table.job().placement().host_ranks;
        const bool sharing = file_ >= 0 && (host_ || must_share());
        for (int rank = 0; rank < window_.size(); ++rank)
            if (rank == window_.rank() ||
                (sharing && std::ranges::binary_search(host, static_cast<int>(window_.group()[rank]))))
                local_ranks_.push_back(rank);
    }

    void lay_out_segment() {
        layout_ = {{}, SharedBlock::reserved_bytes + local_ranks_.size() * sizeof(Control), page_bytes()};
        if (allocates())
            for (const int rank : local_ranks_)
                layout_.alignment = std::max(layout_.alignment, member_infos_[rank].alignment);
        for (const int rank : local_ranks_) {
            if (layout_.starts.empty())
                layout_.bytes = rounded_up(layout_.bytes, layout_.alignment);
            else if (window_.has_gaps_)
                layout_.bytes =
                    rounded_up(layout_.bytes, std::max(page_bytes(), member_infos_[rank].alignment));
            layout_.starts.push_back(layout_.bytes);
            if (allocates()) layout_.bytes += member_infos_[rank].bytes;
        }
        layout_.bytes = rounded_up(layout_.bytes, page_bytes());
    }

    // Mapping the others' memory only makes an allocated window quicker, so a member may decline.
    bool agrees_to_share() {
        if (must_share()) return true;
        if (allocates() && !members_.services.settings.shared_heap) return false;
        auto grant = AddressSpaceGrant::request(layout_.bytes - (allocates() ? arguments_.bytes : 0));
        if (grant) region_.grant = std::move(*grant);
        return grant.has_value();
    }

    void keep(Result<std::unique_ptr<SharedBlock>> block) {
        if (!block) {
            failure_.message = block.error().message;
            return;
        }
        region_.shared = std::move(*block);
        if (allocates())
            region_.shared->guard_against_fork(must_share() ? ForkGuard::ChildWrites::shared
                                                            : ForkGuard::ChildWrites::privately);
    }

    // Fails only if the exchange does.
    Result<> map_with_others() {
        lay_out_segment();
        const bool apart = must_share() && std::ssize(local_ranks_) != window_.size();
        if (apart) failure_ = {Fault::invalid, "the ranks are not all on one host and in one job"};
        const bool shares = !apart && local_ranks_.size() > 1 && agrees_to_share();
        const bool creates = local_ranks_.front() == window_.rank();
        if (shares && creates) keep(SharedBlock::create(file_, layout_.bytes, layout_.alignment));

        const auto& block = region_.shared;
        std::vector<BlockId> ids;
        if (auto gathered = gather(block ? block->id() : BlockId{}, ids); !gathered) return gathered;
        const BlockId id = ids[local_ranks_.front()];
        if (shares && !creates && id.kind != BlockId::Kind::none)
            keep(SharedBlock::attach(file_, id, layout_.bytes, layout_.alignment));
        return {};
    }

    void map_alone() {
        local_ranks_ = {window_.rank()};
        lay_out_segment();
        region_.grant = {};
        if (Result<Mapping> mapping = Mapping::anonymous(layout_.bytes, layout_.alignment))
            region_.own = std::move(*mapping);
        else
            failure_.message = mapping.error().message;
    }

    Control& control(std::size_t local_rank) const {
        return reinterpret_cast<Control*>(region_.start() + SharedBlock::reserved_bytes)[local_rank];
    }
    // An empty part has a place only where parts follow one another.
    std::byte* memory(std::size_t local_rank) const {
        if (window_.has_gaps_ && member_infos_[local_ranks_[local_rank]].bytes == 0) return nullptr;
        return region_.start() + layout_.starts[local_rank];
    }

    bool all_share_memory() const {
        return host_ && std::ranges::all_of(members_.targets, [&](const Target& each) {
                   return host_->member_of(each.peer).has_value();
               });
    }

    // Before the last exchange, since frames may come as soon as any member is through it.
    Report expose_own_part() {
        const std::size_t local_rank = std::ranges::find(local_ranks_, window_.rank()) - local_ranks_.begin();
        const bool shared = local_ranks_.size() > 1;
        Target& own = members_.targets[window_.rank()];
        own.direct = true;
        own.memory = allocates() ? memory(local_rank) : static_cast<std::byte*>(arguments_.base);
        own.control = &control(local_rank);
        if (shared && allocates()) {
            own.guard = &own.control->guard;
            own.guard->prepare();
        }
        window_.exposure.expose(own.memory, own.bytes, own.guard);
        own.kind = window_.exposure.memory();
        const std::span<const std::byte> part(own.memory, own.bytes);
        const bool spread = std::ssize(local_ranks_) != window_.size() && !all_share_memory();
        return {transport::Key::of(datatype::Buffer(own.memory, own.bytes, nullptr, false, own.kind)),
                spread && own.kind == datatype::MemoryKind::host
                    ? members_.table.register_memory(window_.number_, part, allocates())
                    : transport::RemoteMemory{},
                shared ? Report::Memory::shared : Report::Memory::own,
                own.kind != datatype::MemoryKind::host};
    }

    // Whichever member reports first ends the job, so every one must know the cause. The lowest that lacks
    // memory has it: the others of its host may lack theirs only because it made none to share.
    Result<> check_reports() const {
        const auto lacking = std::ranges::find(reports_, Report::Memory::lacking, &Report::memory);
        if (lacking == reports_.end()) return {};
        const auto rank = static_cast<int>(lacking - reports_.begin());
        const Error own{failure_.fault,
                        fmt::format("rank {} cannot get the window's memory: {}", rank, failure_.message)};
        return comm::broadcast(*members_.communicator, rank, own).error();
    }

    void locate_other_parts() {
        for (std::size_t local_rank = 0; local_rank < local_ranks_.size(); ++local_rank) {
            const int rank = local_ranks_[local_rank];
            if (rank == window_.rank() || reports_[rank].memory != Report::Memory::shared) continue;
            Target& target = members_.targets[rank];
            if (allocates()) target.memory = memory(local_rank);
            target.direct = allocates();
            if (target.direct) target.guard = &control(local_rank).guard;
            // Only that transport can wake a rank that sleeps while it waits for a word to change.
            if (const auto member = host_ ? host_->member_of(target.peer) : std::nullopt) {
                target.control = &control(local_rank);
                target.member = *member;
                members_.local_ranks.push_back(rank);
            }
        }
        for (int rank = 0; rank < window_.size(); ++rank) {
            Target& target = members_.targets[rank];
            if (arguments_.flavour != Flavour::dynamic) target.key = reports_[rank].key;
            target.remote = reports_[rank].remote;
            members_.confirms_moves |= reports_[rank].on_device != 0;
            window_.needs_serving_ |= !allocates() || !target.control || !target.direct;
        }
    }

    Window& window_;
    Members& members_;
    Region& region_;
    const Arguments& arguments_;
    const int file_;
    const host::Host* const host_;
    std::vector<MemberInfo> member_infos_;
    std::vector<Report> reports_;
    std::vector<int> local_ranks_;  // The ranks that have a place in this process's region.
    SegmentLayout layout_{};
    Error failure_{Fault::no_memory, "no other rank of its host made any to share"};  // If it has none.
};

Window::Window(WindowTable& window_table, Ref<comm::Communicator> own, Flavour flavour)
    : members_{window_table, std::move(own), flavour} {
    for (int rank = 0; rank < size(); ++rank) {
        members_.targets[rank].peer = group()[rank];
        if (members_.router.failed(group()[rank])) on_peer_failed(group()[rank]);
    }
}

Result<Ref<Window>> Window::create(WindowTable& window_table, Ref<comm::Communicator> own,
                                   const Arguments& arguments) {
    Ref<Window> window = make_ref<Window>(window_table, std::move(own), arguments.flavour);
    window->number_ = window_table.add(*window);
    const Result<> created = Creation(*window, arguments).run();
    if (created) return window;
    window->retire(created.error().fault != Fault::peer_failed);
    return created.error();
}

Fault Window::close() {
    const Fault flushed = origin.flush_all(Reach::target);
    // By messages, so that nobody is still reading a Control afterwards.
    const Fault barrier = members_.communicator->collectives().barrier().run().fault;
    members_.await([&] { return !exposure.in_use(); });
    retire(barrier == Fault::none);
    return flushed != Fault::none ? flushed : barrier;
}

// Unless all members are known to have finished, frames may yet come. The window then keeps its number
// until MPI ends, and refuses them.
void Window::retire(bool by_all) {
    exposure.withdraw();
    members_.table.deregister(number_);
    if (by_all) members_.table.remove(number_);
}

bool Window::attach(const void* base, std::int64_t bytes) {
    const bool attached = exposure.attach(base, bytes);
    members_.targets[rank()].kind = exposure.memory();
    return attached;
}

bool Window::detach(const void* base) {
    members_.await([&] { return !exposure.in_use(); });
    return exposure.detach(base);
}

void Window::on_peer_failed(PeerId peer) {
    const auto rank = group().rank_of(peer);
    if (!rank) return;
    members_.targets[*rank].lost = true;
    members_.lost = peer;
}

bool Window::on_signal(const wire::Signal& heard) {
    const int from = heard.envelope.sender;
    Target& sender = members_.targets[from];
    Control* const own = members_.targets[rank()].control;
    if (!own || heard.mode > LockMode::everywhere) return false;
    switch (heard.kind) {
        case Signal::unlock: lock_server.release(own->lock, heard.mode); [[fallthrough]];
        case Signal::flush:
            members_.signal(sender,
                            exposure.take_refusal(from) ? Signal::flushed_but_refused : Signal::flushed,
                            heard.serial);
            return true;
        case Signal::flushed_but_refused: sender.backlog.fault = Fault::invalid; [[fallthrough]];
        case Signal::flushed: sender.confirmed = std::max(sender.confirmed, heard.serial); return true;
        case Signal::lock: lock_server.claim(from, own->lock, heard.mode); return true;
        case Signal::granted: sender.answer = Answer::granted; return true;
        case Signal::denied: sender.answer = Answer::denied; return true;
        case Signal::posted: ++sender.posts; return true;
        case Signal::completed: pscw.on_completed(); return true;
    }
    return false;
}

}  // namespace hawser::rma
