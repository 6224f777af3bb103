// Making and closing a window. The members on one host map one region: their Controls, and then, if
// the library allocates it, their memory. Memory from a member's shared heap is mapped where it lies.
#include <fmt/core.h>

#include <algorithm>

#include "comm/exchange.hpp"
#include "rma/window.hpp"
#include "transport/shm/shared_file.hpp"
#include "transport/shm/shm_transport.hpp"

namespace hawser::rma {
namespace {

// No address space is this large, and the parts of a host's members cannot overflow a sum.
constexpr std::uint64_t largest_part = std::uint64_t{1} << 50;
constexpr std::int64_t no_offset = -1;

// What members tell each other first, and last.
struct Card {
    transport::RemoteAddress base;
    std::int64_t bytes;
    std::int64_t unit;
    std::uint64_t alignment;
    std::uint32_t number;
    std::uint16_t flavour;
    std::uint16_t may_have_gaps;
};
struct Report {
    enum class Memory : std::uint32_t { lacking, own, shared };

    transport::RemoteAddress address;
    Memory memory;
    std::uint32_t maps_all;  // Every member's memory, of a window that the program brought.
};

struct Floorplan {
    std::vector<std::size_t> starts;  // Of each tenant's memory.
    std::size_t bytes;
    std::size_t alignment;
};

}  // namespace

class Founding {
public:
    Founding(Window& window, const Offer& offer)
        : window_(window),
          offer_(offer),
          file_(window.switchboard_.job().shared_memory()),
          shm_(window.switchboard_.scheduler().shared_memory()) {}

    Result<> run() {
        const Card card{reinterpret_cast<transport::RemoteAddress>(offer_.base),
                        offer_.bytes,
                        offer_.unit,
                        offer_.alignment,
                        window_.number_,
                        static_cast<std::uint16_t>(offer_.flavour),
                        offer_.may_have_gaps};
        if (auto gathered = gather(card, cards_); !gathered) return gathered;
        if (auto checked = check_cards(); !checked) return checked;
        choose_tenants();
        if (auto mapped = map_with_others(); !mapped) return mapped;
        if (!window_.region_.start() && (!must_share() || window_.size() == 1)) map_alone();

        Report report{0, Report::Memory::lacking, false};
        if (window_.region_.start()) report = move_in();
        if (auto gathered = gather(report, reports_); !gathered) return gathered;
        if (auto checked = check_reports(); !checked) return checked;
        meet_members();
        return {};
    }

private:
    bool allocates() const { return offer_.flavour == Flavour::allocated || must_share(); }
    bool must_share() const { return offer_.flavour == Flavour::shared; }

    template <typename Record>
    Result<> gather(const Record& mine, std::vector<Record>& all) {
        all.resize(window_.size());
        return comm::run(window_.communicator_->collectives().allgather(&mine, all.data(), sizeof mine));
    }

    Result<> check_cards() {
        window_.has_gaps_ = true;
        for (int rank = 0; rank < window_.size(); ++rank) {
            const Card& card = cards_[rank];
            if (card.flavour != static_cast<std::uint16_t>(offer_.flavour))
                return Error{Fault::mismatch, fmt::format("rank {} is making another kind of window", rank)};
            if (allocates() && std::max<std::uint64_t>(card.bytes, card.alignment) > largest_part)
                return Error{Fault::no_memory,
                             fmt::format("rank {} asks for more memory than there is", rank)};
            if (must_share() && !card.may_have_gaps) window_.has_gaps_ = false;
            Target& target = window_.targets_[rank];
            target.bytes = card.bytes;
            target.unit = card.unit;
            target.number = card.number;
        }
        return {};
    }

    // A job that has left out the shared-memory transport shares no more than it must.
    void choose_tenants() {
        const std::vector<int>& host = window_.switchboard_.job().placement().host_ranks;
        const bool sharing = file_ >= 0 && (shm_ || must_share());
        for (int rank = 0; rank < window_.size(); ++rank)
            if (rank == window_.rank() ||
                (sharing &&
                 std::binary_search(host.begin(), host.end(), static_cast<int>(window_.group()[rank]))))
                tenants_.push_back(rank);
    }

    void draw_floorplan() {
        plan_ = {{}, tenants_.size() * sizeof(Control), page_bytes()};
        if (allocates())
            for (const int rank : tenants_)
                plan_.alignment = std::max(plan_.alignment, cards_[rank].alignment);
        for (const int rank : tenants_) {
            if (plan_.starts.empty())
                plan_.bytes = rounded_up(plan_.bytes, plan_.alignment);
            else if (window_.has_gaps_)
                plan_.bytes = rounded_up(plan_.bytes, std::max(page_bytes(), cards_[rank].alignment));
            plan_.starts.push_back(plan_.bytes);
            if (allocates()) plan_.bytes += cards_[rank].bytes;
        }
        plan_.bytes = rounded_up(plan_.bytes, page_bytes());
    }

    void map(int file, std::int64_t offset) {
        Result<Region> region = Region::map(file, offset, plan_.bytes, plan_.alignment);
        if (region)
            window_.region_ = std::move(*region);
        else
            obstacle_ = region.error();
    }

    // Fails only if the exchange does.
    Result<> map_with_others() {
        draw_floorplan();
        std::int64_t claimed = no_offset;
        if (must_share() && std::ssize(tenants_) != window_.size()) {
            obstacle_ = Error{Fault::invalid, "the ranks are not all on one host and in one job"};
        } else if (tenants_.size() > 1 && tenants_.front() == window_.rank()) {
            if (const auto offset = transport::shm::claim_stretch(file_, plan_.bytes)) {
                claimed = window_.claimed_offset_ = *offset;
                window_.claimed_bytes_ = plan_.bytes;
            } else {
                obstacle_ = offset.error();
            }
        }
        std::vector<std::int64_t> offsets;
        if (auto gathered = gather(claimed, offsets); !gathered) return gathered;
        if (offsets[tenants_.front()] != no_offset) map(file_, offsets[tenants_.front()]);
        return {};
    }

    void map_alone() {
        tenants_ = {window_.rank()};
        draw_floorplan();
        map(-1, 0);
    }

    Control& control(std::size_t tenant) const {
        return reinterpret_cast<Control*>(window_.region_.start())[tenant];
    }
    // An empty part has a place only where parts follow one another.
    std::byte* memory(std::size_t tenant) const {
        if (window_.has_gaps_ && cards_[tenants_[tenant]].bytes == 0) return nullptr;
        return window_.region_.start() + plan_.starts[tenant];
    }

    // Before the last exchange, since frames may come as soon as any member is through it.
    Report move_in() {
        const std::size_t tenant =
            std::find(tenants_.begin(), tenants_.end(), window_.rank()) - tenants_.begin();
        const bool shared = tenants_.size() > 1;
        Target& own = window_.targets_[window_.rank()];
        own.direct = true;
        own.memory = allocates() ? memory(tenant) : static_cast<std::byte*>(offer_.base);
        own.control = &control(tenant);
        const bool brought = shared && offer_.flavour == Flavour::created && shm_;
        if ((shared && allocates()) || (brought && shm_->in_own_heap(own.memory, own.bytes))) {
            own.guard = &own.control->guard;
            own.guard->prepare();
        }
        window_.exposure_.expose(own.memory, own.bytes, own.guard);
        return {reinterpret_cast<transport::RemoteAddress>(own.memory),
                shared ? Report::Memory::shared : Report::Memory::own, brought && map_heaps()};
    }

    // True if no member's memory is left unmapped.
    bool map_heaps() {
        bool all = std::ssize(tenants_) == window_.size();
        for (const int rank : tenants_) {
            Target& target = window_.targets_[rank];
            if (rank == window_.rank() || target.bytes == 0) continue;
            target.memory = shm_->find_in_heap(target.peer, cards_[rank].base, target.bytes);
            all &= target.memory != nullptr;
        }
        return all;
    }

    Result<> check_reports() const {
        for (int rank = 0; rank < window_.size(); ++rank) {
            if (reports_[rank].memory != Report::Memory::lacking) continue;
            const bool apart = obstacle_ && obstacle_->fault == Fault::invalid;
            return Error{apart ? Fault::invalid : Fault::no_memory,
                         obstacle_ && !window_.region_.start()
                             ? "the window's memory is not to be had: " + obstacle_->message
                             : fmt::format("rank {} cannot get the window's memory", rank)};
        }
        return {};
    }

    void meet_members() {
        for (std::size_t tenant = 0; tenant < tenants_.size(); ++tenant) {
            const int rank = tenants_[tenant];
            if (rank == window_.rank() || reports_[rank].memory != Report::Memory::shared) continue;
            Target& target = window_.targets_[rank];
            if (allocates()) target.memory = memory(tenant);
            target.direct = allocates() || target.memory;
            if (target.direct) target.guard = &control(tenant).guard;
            // Only that transport can wake a rank that sleeps while it waits for a word to change.
            if (const auto member = shm_ ? shm_->member_of(target.peer) : std::nullopt) {
                target.control = &control(tenant);
                target.member = *member;
                window_.neighbours_.push_back(rank);
            }
        }
        for (int rank = 0; rank < window_.size(); ++rank) {
            Target& target = window_.targets_[rank];
            target.address = reports_[rank].address;
            if (!target.direct) target.memory = nullptr;
            window_.needs_serving_ |=
                !target.control || !(allocates() ? target.direct : reports_[rank].maps_all);
        }
    }

    Window& window_;
    const Offer& offer_;
    const int file_;
    transport::shm::ShmTransport* const shm_;
    std::vector<Card> cards_;
    std::vector<Report> reports_;
    std::vector<int> tenants_;  // The ranks that have a place in this process's region.
    Floorplan plan_{};
    std::optional<Error> obstacle_;
};

Window::Window(Switchboard& switchboard, Ref<comm::Communicator> own, Flavour flavour)
    : targets_(own->local().size()),
      flavour_(flavour),
      services_(own->messenger().services()),
      router_(switchboard.router()),
      switchboard_(switchboard),
      communicator_(std::move(own)),
      team_(communicator_->local()),
      exposure_(router_, switchboard.replies()) {
    for (int rank = 0; rank < size(); ++rank) {
        targets_[rank].peer = group()[rank];
        if (router_.failed(group()[rank])) on_peer_failed(group()[rank]);
    }
}

Result<Ref<Window>> Window::create(Switchboard& switchboard, Ref<comm::Communicator> own,
                                   const Offer& offer) {
    Ref<Window> window = make_ref<Window>(switchboard, std::move(own), offer.flavour);
    window->number_ = switchboard.add(*window);
    const Result<> founded = Founding(*window, offer).run();
    if (founded) return window;
    window->retire(founded.error().fault != Fault::peer_failed);
    return founded.error();
}

Fault Window::close() {
    const Fault flushed = flush_all(Reach::target);
    // By messages, so that nobody is still reading a Control afterwards.
    const Fault met = communicator_->collectives().barrier().run().fault;
    await([&] { return !exposure_.being_read(); });
    retire(met == Fault::none);
    return flushed != Fault::none ? flushed : met;
}

// Unless all members are known to have finished, frames may yet come. The window then keeps its number
// until MPI ends, and refuses them.
void Window::retire(bool by_all) {
    exposure_.withdraw();
    if (!by_all) return;
    if (claimed_bytes_ != 0)
        transport::shm::discard_stretch(switchboard_.job().shared_memory(), claimed_offset_, claimed_bytes_);
    switchboard_.remove(number_);
}

bool Window::detach(const void* base) {
    await([&] { return !exposure_.being_read(); });
    return exposure_.detach(base);
}

void Window::on_peer_failed(PeerId peer) {
    const auto rank = group().rank_of(peer);
    if (!rank) return;
    targets_[*rank].lost = true;
    lost_ = peer;
}

}  // namespace hawser::rma
