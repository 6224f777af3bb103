// A reliable-datagram endpoint, with a completion queue and a table of addresses of its own.
#pragma once

#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>

#include <span>
#include <string>
#include <vector>

#include "base/progress.hpp"
#include "transport/ofi/handle.hpp"
#include "transport/ofi/library.hpp"

namespace hawser::transport::ofi {

// A provider's domain, which endpoints and registrations belong to.
struct Domain {
    // Nothing but the error, if the result is one.
    Result<> check(std::string_view call, int result) const;

    Library library;
    fi_info* description;
    Handle<fid_fabric> fabric{};
    Handle<fid_domain> handle{};
};

class Endpoint {
public:
    // A multi-receive buffer is released once it has less than `least_room` left. `on_readable` runs when a
    // sleeping rank is woken for this endpoint.
    static Result<std::unique_ptr<Endpoint>> open(const Domain& domain, WaitSet& wait_set,
                                                  FunctionRef<void()> on_readable,
                                                  std::size_t least_room = 0);
    Endpoint(const Domain& domain, WaitSet& wait_set) : domain_(domain), wait_set_(wait_set) {}
    // The provider then lets go of the memory of every operation that was posted here.
    ~Endpoint() { unwatch(); }

    fid_ep* get() const { return handle_.get(); }
    const std::string& address() const { return address_; }
    Result<fi_addr_t> resolve(const std::string& address);

    struct Event {
        fi_cq_data_entry entry;
        int error;  // 0 if it went well.
    };
    // What has completed since the last call. This is also what makes the provider work.
    std::span<const Event> collect();
    // Not empty once it is of no more use.
    const std::string& failure() const { return failure_; }
    void fail(std::string reason);

    // Whether every event that follows a successful prepare_to_sleep() wakes the rank.
    bool wakes() const { return watched_; }
    // False if there is work to collect first.
    bool prepare_to_sleep();

private:
    Result<> start(std::size_t least_room);
    int open_queue();
    void collect_error();
    void unwatch();

    const Domain& domain_;
    WaitSet& wait_set_;
    Handle<fid_av> addresses_;
    Handle<fid_cq> queue_;
    Handle<fid_ep> handle_;
    std::string address_;
    int descriptor_ = -1;
    bool watched_ = false;
    std::vector<Event> events_;
    std::string failure_;
};

}  // namespace hawser::transport::ofi
