// One adapter: its domain, the endpoint that peers know it by, and the buffers of that.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "transport/ofi/buffers.hpp"
#include "transport/ofi/endpoint.hpp"
#include "transport/ofi/provider.hpp"
#include "transport/registry.hpp"

namespace hawser::transport::ofi {

class Device final : public MemoryDomain {
public:
    // The fault is no_memory if too little could be registered.
    static Result<std::unique_ptr<Device>> open(const Library& library, Description description,
                                                Services& services, Registry& registry,
                                                FunctionRef<void()> on_readable);
    Device(const Library& library, Description description, Services& services, Registry& registry);
    virtual ~Device();

    const Library& library() const { return domain_.library; }
    const fi_info& description() const { return *description_; }
    const Domain& domain() const { return domain_; }
    Endpoint& endpoint() const { return *endpoint_; }
    Registry& registry() const { return registry_; }
    bool demands(int mr_mode) const { return (description_->domain_attr->mr_mode & mr_mode) == mr_mode; }
    // Whether a second endpoint can read and write peers' memory. See initiator.hpp.
    bool has_rma() const {
        return (description_->caps & FI_RMA) != 0 && !demands(FI_MR_LOCAL | FI_MR_ENDPOINT);
    }
    std::unique_ptr<MemoryKeys> register_pages(const Extent& pages, Writers writers) override;

    std::size_t buffer_bytes() const { return buffers_.capacity(); }
    // Null is busy. Past a modest total, only an `urgent` request gets a buffer that does not exist yet.
    Buffer* take(bool urgent);
    void give(Buffer& buffer) { buffers_.give(buffer); }

    // These return 0, -FI_EAGAIN or an error. An injected buffer is free at once, and gets no completion.
    long send(Buffer& buffer, fi_addr_t destination);
    long inject(const Buffer& buffer, fi_addr_t destination);
    std::size_t largest_injection() const { return description_->tx_attr->inject_size; }

    std::span<const Endpoint::Event> collect() {
        post_receives();
        return endpoint_->collect();
    }
    // The datagram that a receive's event tells of, if any. It is valid until the next collect().
    std::span<const std::byte> receive(const Endpoint::Event& event);
    bool prepare_to_sleep() {
        post_receives();
        return endpoint_->prepare_to_sleep();
    }

private:
    Result<> start(FunctionRef<void()> on_readable);
    Result<> make_buffers();
    int register_region(std::span<std::byte> memory, std::uint64_t access, Handle<fid_mr>& region);
    int register_slab(std::span<std::byte> slab, Handle<fid_mr>& region);
    bool receives_many() const { return landings_.count() != 0; }
    void post_receives();

    Description description_;
    Services& services_;
    Registry& registry_;
    Domain domain_;
    Buffers buffers_;
    Buffers landings_;                    // Each takes many datagrams, where the provider can do that.
    std::unique_ptr<Endpoint> endpoint_;  // Closed before the buffers that it may be using.
    Duration no_growth_until_{};
    std::vector<Buffer*> unposted_;
};

}  // namespace hawser::transport::ofi
