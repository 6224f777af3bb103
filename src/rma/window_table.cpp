#include "rma/window_table.hpp"

#include <unistd.h>

#include "rma/window.hpp"

namespace hawser::rma {

WindowTable::WindowTable(Progress& progress, route::Router& router, const job::Job& job,
                         const host::Host* host, transport::Network* rdma)
    : router_(router),
      job_(job),
      host_(host),
      rdma_(rdma),
      pending_operations_(progress, router_),
      replies_(progress, router_) {
    router_.handle<wire::Put, &WindowTable::pass_to_exposure<wire::Put, &Exposure::on_put>>(*this);
    router_.place<wire::Put, &WindowTable::place_put>(*this);
    router_.handle<wire::Signal, &WindowTable::on_signal>(*this);
    router_.handle<wire::Layout, &WindowTable::pass_to_exposure<wire::Layout, &Exposure::on_layout>>(*this);
    router_.handle<wire::Change, &WindowTable::pass_to_exposure<wire::Change, &Exposure::on_change>>(*this);
    router_.handle<wire::Read, &WindowTable::pass_to_exposure<wire::Read, &Exposure::on_read>>(*this);
    router_.on_peer_failed(FunctionRef<void(PeerId)>::to<&WindowTable::on_peer_failed>(*this));
}

WindowTable::~WindowTable() = default;

std::uint32_t WindowTable::add(Window& window) {
    if (free_numbers_.empty()) {
        windows_.emplace_back(&window);
        return static_cast<std::uint32_t>(windows_.size() - 1);
    }
    const std::uint32_t number = free_numbers_.back();
    free_numbers_.pop_back();
    windows_[number] = &window;
    return number;
}

void WindowTable::remove(std::uint32_t number) {
    free_numbers_.push_back(number);
    windows_[number] = nullptr;
}

// Registering brings every page into memory, and a program may have a vast window of which it touches little.
// So windows take at most a quarter of the rank's share of its host's memory.
transport::RemoteMemory WindowTable::register_memory(std::uint32_t number, std::span<const std::byte> memory,
                                                     bool allocated) {
    using Use = transport::Registration::Use;
    std::size_t total = memory.size();
    for (const auto& [window, each] : registered_) total += each.bytes;
    const std::size_t most = sysconf(_SC_PHYS_PAGES) * page_bytes() / job_.placement().host_ranks.size() / 4;
    auto registration = rdma_ && !memory.empty() && total <= most
                            ? rdma_->register_memory(memory, allocated ? Use::target : Use::lasting_target)
                            : nullptr;
    if (!registration) return {};
    return (registered_[number] = {std::move(registration), memory.size()}).registration->remote;
}

void WindowTable::deregister(std::uint32_t number) {
    if (const auto entry = registered_.extract(number)) entry.mapped().registration->withdraw();
}

// Null, with the peer rejected, unless it is the member that it claims to be.
Window* WindowTable::window_for(PeerId peer, const wire::Envelope& envelope) const {
    Window* window = envelope.window < windows_.size() ? windows_[envelope.window].get() : nullptr;
    if (window && envelope.sender >= 0 && envelope.sender < window->size() &&
        window->group()[envelope.sender] == peer) [[likely]]
        return window;
    router_.reject(peer);
    return nullptr;
}

template <typename Header, auto Method>
void WindowTable::pass_to_exposure(PeerId peer, const Header& header, Payload payload) {
    if (Window* window = window_for(peer, header.envelope)) (window->exposure.*Method)(peer, header, payload);
}

std::byte* WindowTable::place_put(PeerId peer, const wire::Put& put, std::size_t bytes) const {
    Window* window = window_for(peer, put.envelope);
    return window ? window->exposure.locate(put.offset, bytes) : nullptr;
}

void WindowTable::on_signal(PeerId peer, const wire::Signal& signal, Payload) {
    if (Window* window = window_for(peer, signal.envelope))
        window->exposure.in_turn([this, window, peer, signal] {
            if (!window->on_signal(signal)) router_.reject(peer);
        });
}

void WindowTable::on_peer_failed(PeerId peer) {
    pending_operations_.on_peer_failed(peer);
    replies_.on_peer_failed(peer);
    for (const Ref<Window>& window : windows_)
        if (window) window->on_peer_failed(peer);
}

}  // namespace hawser::rma
