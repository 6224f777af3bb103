// One process's windows, by the numbers that frames quote, and what they have in common.
#pragma once

#include <map>
#include <vector>

#include "host/host.hpp"
#include "job/job.hpp"
#include "rma/pending_operations.hpp"
#include "rma/replies.hpp"
#include "transport/network.hpp"

namespace hawser::rma {

class Window;

class WindowTable {
public:
    // From now on it gets the frames of windows, so it must outlive every poll.
    WindowTable(Progress& progress, route::Router& router, const job::Job& job, const host::Host* host,
                transport::Network* rdma);
    ~WindowTable();
    WindowTable(WindowTable&&) = delete;

    // It keeps the window alive in between.
    std::uint32_t add(Window& window);
    void remove(std::uint32_t number);

    // Lets peers reach a window's memory by RDMA, until it is deregistered. None if that is refused.
    transport::RemoteMemory register_memory(std::uint32_t number, std::span<const std::byte> memory,
                                            bool allocated);
    void deregister(std::uint32_t number);
    // Before the network goes.
    void deregister_all() { registered_.clear(); }

    route::Router& router() const { return router_; }
    const job::Job& job() const { return job_; }
    // Null where this process shares no memory with others.
    const host::Host* host() const { return host_; }
    PendingOperations& pending_operations() { return pending_operations_; }
    Replies& replies() { return replies_; }

private:
    Window* window_for(PeerId peer, const wire::Envelope& envelope) const;

    template <typename Header, auto Method>
    void pass_to_exposure(PeerId peer, const Header& header, Payload payload);
    std::byte* place_put(PeerId peer, const wire::Put& put, std::size_t bytes) const;
    void on_signal(PeerId peer, const wire::Signal& signal, Payload);
    void on_peer_failed(PeerId peer);

    route::Router& router_;
    const job::Job& job_;
    const host::Host* host_;
    transport::Network* rdma_;  // Null where this process has none.
    PendingOperations pending_operations_;
    Replies replies_;
    std::vector<Ref<Window>> windows_;
    std::vector<std::uint32_t> free_numbers_;
    struct Registered {
        std::unique_ptr<transport::Registration> registration;
        std::size_t bytes;
    };
    std::map<std::uint32_t, Registered> registered_;  // By window.
};

}  // namespace hawser::rma
