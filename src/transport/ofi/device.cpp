#include "transport/ofi/device.hpp"

#include <fmt/format.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_errno.h>

#include <algorithm>

namespace hawser::transport::ofi {
namespace {

using namespace std::chrono_literals;

// Room for the largest frame, or the smallest piece of bulk, with all its heads.
constexpr std::size_t largest_buffer = (64 << 10) + 256;
constexpr std::size_t smallest_buffer = 256;
constexpr std::size_t most_receives = 32;
constexpr std::size_t modest_buffer_count = 128;
constexpr Duration pause_after_refusal = 100ms;
constexpr std::size_t completions_at_once = 16;

}  // namespace

Result<std::unique_ptr<Device>> Device::open(const Library& library, Description description,
                                             const Clock& clock) {
    if (description->ep_attr->max_msg_size < smallest_buffer)
        return Error{Fault::system, "the provider's messages are too small"};
    auto device = std::make_unique<Device>(library, std::move(description), clock);
    if (auto opened = device->open_endpoint(); !opened) return opened.error();
    if (auto made = device->make_buffers(); !made) return made.error();
    return device;
}

Device::Device(const Library& library, Description description, const Clock& clock)
    : library_(library),
      description_(std::move(description)),
      clock_(clock),
      buffers_(std::min(largest_buffer, description_->ep_attr->max_msg_size)) {}

Result<> Device::open_endpoint() {
    fi_info* info = description_.get();
    Result<> outcome;
    const auto step = [&](std::string_view call, int result) {
        if (result != 0)
            outcome =
                Error{result == -FI_ENOMEM ? Fault::no_memory : Fault::system,
                      library_.describe(fmt::format("{} on {}", call, info->domain_attr->name), result)};
        return result == 0;
    };
    const auto fabric = [&](fid_fabric** made) {
        return library_.open_fabric(info->fabric_attr, made, nullptr);
    };
    const auto domain = [&](fid_domain** made) { return fi_domain(fabric_.get(), info, made, nullptr); };
    const auto endpoint = [&](fid_ep** made) { return fi_endpoint(domain_.get(), info, made, nullptr); };
    const auto addresses = [&](fid_av** made) {
        fi_av_attr attributes{};
        attributes.type =
            info->domain_attr->av_type == FI_AV_UNSPEC ? FI_AV_TABLE : info->domain_attr->av_type;
        return fi_av_open(domain_.get(), &attributes, made, nullptr);
    };
    std::array<char, 256> name{};
    std::size_t name_bytes = name.size();
    if (step("fi_fabric", fill(fabric_, fabric)) && step("fi_domain", fill(domain_, domain)) &&
        step("fi_av_open", fill(addresses_, addresses)) && step("fi_cq_open", open_queue()) &&
        step("fi_endpoint", fill(endpoint_, endpoint)) &&
        step("fi_ep_bind", fi_ep_bind(endpoint_.get(), &addresses_->fid, 0)) &&
        step("fi_ep_bind", fi_ep_bind(endpoint_.get(), &queue_->fid, FI_TRANSMIT | FI_RECV)) &&
        step("fi_enable", fi_enable(endpoint_.get())) &&
        step("fi_getname", fi_getname(&endpoint_->fid, name.data(), &name_bytes)))
        address_.assign(name.data(), name_bytes);
    return outcome;
}

int Device::open_queue() {
    fi_cq_attr attributes{};
    attributes.size = description_->tx_attr->size + most_receives;
    attributes.format = FI_CQ_FORMAT_MSG;
    const auto queue = [&](fid_cq** made) { return fi_cq_open(domain_.get(), &attributes, made, nullptr); };
    attributes.wait_obj = FI_WAIT_FD;
    if (fill(queue_, queue) == 0 && fi_control(&queue_->fid, FI_GETWAIT, &descriptor_) == 0) return 0;
    descriptor_ = -1;
    attributes.wait_obj = FI_WAIT_NONE;
    return fill(queue_, queue);
}

// Half of what can be had goes to receiving.
Result<> Device::make_buffers() {
    int refusal = 0;
    while (refusal == 0 && buffers_.count() < 2 * most_receives) refusal = grow();
    if (buffers_.count() == 0) return Error{Fault::no_memory, library_.describe("fi_mr_reg", refusal)};
    const std::size_t receives =
        std::clamp<std::size_t>(description_->rx_attr->size, 1, buffers_.count() / 2);
    while (unposted_.size() < receives) recycle(buffers_.take());
    post_receives();
    if (!failure_.empty()) return Error{Fault::system, failure_};
    return {};
}

Result<fi_addr_t> Device::resolve(const std::string& address) {
    // The provider is not told the length, and reads as much as its format has.
    if (description_->addr_format != FI_ADDR_STR && address.size() != address_.size())
        return Error{Fault::invalid, "its address is of another kind"};
    const char* text = address.c_str();
    const void* given = description_->addr_format == FI_ADDR_STR ? static_cast<const void*>(&text) : text;
    fi_addr_t resolved = FI_ADDR_NOTAVAIL;
    const int result = fi_av_insert(addresses_.get(), given, 1, &resolved, 0, nullptr);
    if (result != 1)
        return Error{Fault::system, library_.describe("fi_av_insert", result < 0 ? result : FI_EINVAL)};
    return resolved;
}

Buffer* Device::take(bool urgent) {
    if (buffers_.exhausted()) {
        if ((!urgent && buffers_.count() >= modest_buffer_count) || clock_.now() < no_growth_until_)
            return nullptr;
        if (grow() != 0) {
            no_growth_until_ = clock_.now() + pause_after_refusal;
            return nullptr;
        }
    }
    return &buffers_.take();
}

long Device::send(Buffer& buffer, fi_addr_t destination) {
    const long result = fi_send(endpoint_.get(), buffer.bytes, buffer.length, buffer.registration,
                                destination, &buffer.context);
    return result == -FI_ENOMEM ? -FI_EAGAIN : result;  // Such as for a registration of the provider's own.
}

void Device::post_receives() {
    for (; !unposted_.empty(); unposted_.pop_back()) {
        Buffer& buffer = *unposted_.back();
        const long result = fi_recv(endpoint_.get(), buffer.bytes, buffers_.capacity(), buffer.registration,
                                    FI_ADDR_UNSPEC, &buffer.context);
        if (result == 0) continue;
        if (result != -FI_EAGAIN && result != -FI_ENOMEM) failure_ = library_.describe("fi_recv", result);
        return;
    }
}

std::span<const Completion> Device::collect() {
    completions_.clear();
    post_receives();
    std::array<fi_cq_msg_entry, completions_at_once> entries;
    const long count = fi_cq_read(queue_.get(), entries.data(), entries.size());
    for (long index = 0; index < count; ++index) {
        auto* buffer = static_cast<Buffer*>(entries[index].op_context);
        if (!buffer->destination) buffer->length = std::min(entries[index].len, buffers_.capacity());
        completions_.push_back({buffer, 0});
    }
    if (count == -FI_EAVAIL)
        collect_error();
    else if (count < 0 && count != -FI_EAGAIN && count != -FI_EINTR)
        failure_ = library_.describe("fi_cq_read", count);
    return completions_;
}

void Device::collect_error() {
    // A later version of the library has a longer entry, but fills only what the version asked for had.
    fi_cq_err_entry entry{};
    if (fi_cq_readerr(queue_.get(), &entry, 0) != 1) return;
    const int error = entry.err != 0 ? entry.err : FI_EIO;
    if (entry.op_context)
        completions_.push_back({static_cast<Buffer*>(entry.op_context), error});
    else
        failure_ = library_.describe("the endpoint failed", error);
}

bool Device::prepare_to_sleep() {
    post_receives();
    fid* queue = &queue_->fid;
    return descriptor_ < 0 || fi_trywait(fabric_.get(), &queue, 1) != -FI_EAGAIN;
}

}  // namespace hawser::transport::ofi
