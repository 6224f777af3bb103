#include "transport/ofi/endpoint.hpp"

#include <fmt/format.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

namespace hawser::transport::ofi {
namespace {

constexpr std::size_t completions_at_once = 16;

}  // namespace

Result<> Domain::check(std::string_view call, int result) const {
    if (result == 0) return {};
    return Error{result == -FI_ENOMEM ? Fault::no_memory : Fault::system,
                 library.describe(fmt::format("{} on {}", call, description->domain_attr->name), result)};
}

Result<std::unique_ptr<Endpoint>> Endpoint::open(const Domain& domain, WaitSet& wait_set,
                                                 FunctionRef<void()> on_readable, std::size_t least_room) {
    const ThreadQuarantine quarantine;
    auto endpoint = std::make_unique<Endpoint>(domain, wait_set);
    if (const Result<> started = endpoint->start(least_room); !started) return started.error();
    endpoint->watched_ = endpoint->descriptor_ >= 0 && wait_set.watch(endpoint->descriptor_, on_readable);
    return endpoint;
}

Result<> Endpoint::start(std::size_t least_room) {
    fi_info* info = domain_.description;
    Result<> outcome;
    const auto step = [&](std::string_view call, int result) {
        outcome = domain_.check(call, result);
        return result == 0;
    };
    const auto endpoint = [&](fid_ep** made) {
        return fi_endpoint(domain_.handle.get(), info, made, nullptr);
    };
    const auto addresses = [&](fid_av** made) {
        fi_av_attr attributes{};
        attributes.type =
            info->domain_attr->av_type == FI_AV_UNSPEC ? FI_AV_TABLE : info->domain_attr->av_type;
        return fi_av_open(domain_.handle.get(), &attributes, made, nullptr);
    };
    std::array<char, 256> name{};
    std::size_t name_bytes = name.size();
    if (step("fi_av_open", fill(addresses_, addresses)) && step("fi_cq_open", open_queue()) &&
        step("fi_endpoint", fill(handle_, endpoint)) &&
        (least_room == 0 || step("fi_setopt", fi_setopt(&handle_->fid, FI_OPT_ENDPOINT, FI_OPT_MIN_MULTI_RECV,
                                                        &least_room, sizeof least_room))) &&
        step("fi_ep_bind", fi_ep_bind(get(), &addresses_->fid, 0)) &&
        step("fi_ep_bind", fi_ep_bind(get(), &queue_->fid, FI_TRANSMIT | FI_RECV)) &&
        step("fi_enable", fi_enable(get())) &&
        step("fi_getname", fi_getname(&handle_->fid, name.data(), &name_bytes)))
        address_.assign(name.data(), name_bytes);
    return outcome;
}

// The provider chooses the queue's size. Slingshot's also sizes the adapter's own queue by it, which holds
// events for messages that no receive has matched yet, and whose overflow ends the process.
int Endpoint::open_queue() {
    fi_cq_attr attributes{};
    attributes.format = FI_CQ_FORMAT_DATA;
    const auto queue = [&](fid_cq** made) {
        return fi_cq_open(domain_.handle.get(), &attributes, made, nullptr);
    };
    attributes.wait_obj = FI_WAIT_FD;
    if (fill(queue_, queue) == 0 && fi_control(&queue_->fid, FI_GETWAIT, &descriptor_) == 0) return 0;
    descriptor_ = -1;
    attributes.size = 0;
    attributes.wait_obj = FI_WAIT_NONE;
    return fill(queue_, queue);
}

Result<fi_addr_t> Endpoint::resolve(const std::string& address) {
    const bool is_text = domain_.description->addr_format == FI_ADDR_STR;
    // The provider is not told the length, and reads as much as its format has.
    if (!is_text && address.size() != address_.size())
        return Error{Fault::invalid, "its address is of another kind"};
    const char* text = address.c_str();
    fi_addr_t resolved = FI_ADDR_NOTAVAIL;
    const int result = fi_av_insert(addresses_.get(), is_text ? static_cast<const void*>(&text) : text, 1,
                                    &resolved, 0, nullptr);
    if (result != 1)
        return Error{Fault::system,
                     domain_.library.describe("fi_av_insert", result < 0 ? result : FI_EINVAL)};
    return resolved;
}

std::span<const Endpoint::Event> Endpoint::collect() {
    events_.clear();
    std::array<fi_cq_data_entry, completions_at_once> entries;
    const long count = fi_cq_read(queue_.get(), entries.data(), entries.size());
    for (long index = 0; index < count; ++index) events_.push_back({entries[index], 0});
    if (count == -FI_EAVAIL)
        collect_error();
    else if (count < 0 && count != -FI_EAGAIN && count != -FI_EINTR)
        fail(domain_.library.describe("fi_cq_read", count));
    return events_;
}

void Endpoint::collect_error() {
    // A later version of the library has a longer entry, but fills only what the version asked for had.
    fi_cq_err_entry entry{};
    if (fi_cq_readerr(queue_.get(), &entry, 0) != 1) return;
    const int error = entry.err != 0 ? entry.err : FI_EIO;
    if (entry.op_context)
        events_.push_back({{entry.op_context, entry.flags, 0, nullptr, 0}, error});
    else if ((entry.flags & (FI_SEND | FI_RMA)) ==
             0)  // Otherwise it was injected, and its rail will show a gap.
        fail(domain_.library.describe("the endpoint failed", error));
}

void Endpoint::fail(std::string reason) {
    failure_ = std::move(reason);
    unwatch();
}

void Endpoint::unwatch() {
    if (std::exchange(watched_, false)) wait_set_.forget(descriptor_);
}

bool Endpoint::prepare_to_sleep() {
    fid* queue = &queue_->fid;
    return !watched_ || fi_trywait(domain_.fabric.get(), &queue, 1) != -FI_EAGAIN;
}

}  // namespace hawser::transport::ofi
