#include "transport/ofi/device.hpp"

#include <rdma/fi_errno.h>

#include <algorithm>

#include "transport/ofi/wire.hpp"

namespace hawser::transport::ofi {
namespace {

using namespace std::chrono_literals;

// Room for the largest frame, or the smallest piece of bulk, with all its heads.
constexpr std::size_t largest_buffer = (64 << 10) + 256;
constexpr std::size_t smallest_buffer = 512;
constexpr std::size_t slab_buffers = 8;
constexpr std::size_t most_receives = 32;
constexpr std::size_t most_landings = most_receives / slab_buffers;
constexpr std::size_t modest_buffer_count = 128;
constexpr Duration pause_after_refusal = 100ms;

struct FabricKeys final : MemoryKeys {
    Handle<fid_mr> region;
};

// The provider may lack memory for a registration of its own.
long busy_if_short(long result) { return result == -FI_ENOMEM ? -FI_EAGAIN : result; }

}  // namespace

Result<std::unique_ptr<Device>> Device::open(const Library& library, Description description,
                                             Services& services, Registry& registry,
                                             FunctionRef<void()> on_readable) {
    if (description->ep_attr->max_msg_size < smallest_buffer)
        return Error{Fault::system, "the provider's messages are too small"};
    auto device = std::make_unique<Device>(library, std::move(description), services, registry);
    if (auto started = device->start(on_readable); !started) return started.error();
    return device;
}

Device::Device(const Library& library, Description description, Services& services, Registry& registry)
    : description_(std::move(description)),
      services_(services),
      registry_(registry),
      domain_{library, description_.get()},
      buffers_(std::min(largest_buffer, description_->ep_attr->max_msg_size) & -datagram_alignment,
               slab_buffers, Buffers::Registrar::to<&Device::register_slab>(*this)),
      landings_(slab_buffers * buffers_.capacity(), 1,
                Buffers::Registrar::to<&Device::register_slab>(*this)) {}

// A region that is bound to the endpoint must be closed before it. Any other may be in use until then.
Device::~Device() {
    registry_.evict_all();
    if (!demands(FI_MR_ENDPOINT)) return;
    buffers_.deregister();
    landings_.deregister();
}

Result<> Device::start(FunctionRef<void()> on_readable) {
    const auto fabric = [&](fid_fabric** made) {
        return library().open_fabric(description_->fabric_attr, made, nullptr);
    };
    const auto domain = [&](fid_domain** made) {
        return fi_domain(domain_.fabric.get(), description_.get(), made, nullptr);
    };
    if (auto opened = domain_.check("fi_fabric", fill(domain_.fabric, fabric)); !opened) return opened;
    if (auto opened = domain_.check("fi_domain", fill(domain_.handle, domain)); !opened) return opened;
    auto endpoint = Endpoint::open(domain_, services_.progress.wait_set(), on_readable,
                                   has_multi_receive(*description_) ? buffers_.capacity() : 0);
    if (!endpoint) return endpoint.error();
    endpoint_ = std::move(*endpoint);
    return make_buffers();
}

// Where the key is ours to choose it is random, since it is all that a stranger would need.
int Device::register_region(std::span<std::byte> memory, std::uint64_t access, Handle<fid_mr>& region) {
    const Result<std::uint64_t> random = job::random_job_id();
    if (!random) return -FI_ENOMEM;
    const std::size_t key_bytes = std::clamp<std::size_t>(description_->domain_attr->mr_key_size, 1, 8);
    int result = fill(region, [&](fid_mr** made) {
        return fi_mr_reg(domain_.handle.get(), memory.data(), memory.size(), access, 0,
                         demands(FI_MR_PROV_KEY) ? 0 : *random >> (65 - 8 * key_bytes), 0, made, nullptr);
    });
    if (result != 0 || !demands(FI_MR_ENDPOINT)) return result;
    result = fi_mr_bind(region.get(), &endpoint_->get()->fid, 0);
    return result == 0 ? fi_mr_enable(region.get()) : result;
}

int Device::register_slab(std::span<std::byte> slab, Handle<fid_mr>& region) {
    const std::uint64_t access = FI_SEND | FI_RECV | (has_rma() ? FI_READ | FI_WRITE : 0);
    return demands(FI_MR_LOCAL) ? register_region(slab, access, region) : 0;
}

std::unique_ptr<MemoryKeys> Device::register_pages(const Extent& pages, Writers writers) {
    auto keys = std::make_unique<FabricKeys>();
    const std::uint64_t access =
        FI_READ | FI_WRITE | FI_REMOTE_READ | (writers == Writers::peers_too ? FI_REMOTE_WRITE : 0);
    if (const int result =
            register_region({reinterpret_cast<std::byte*>(pages.begin), pages.bytes()}, access, keys->region);
        result != 0) {
        keys.reset();
        errno = -result;
        return nullptr;
    }
    keys->local = reinterpret_cast<std::uintptr_t>(fi_mr_desc(keys->region.get()));
    keys->remote = fi_mr_key(keys->region.get());
    keys->origin = demands(FI_MR_VIRT_ADDR) ? 0 : pages.begin;
    return keys;
}

// Half of what can be had goes to receiving.
Result<> Device::make_buffers() {
    int refusal = buffers_.grow();
    if (refusal != 0) return Error{Fault::no_memory, library().describe("fi_mr_reg", refusal)};
    const std::size_t receive_queue = std::max<std::size_t>(description_->rx_attr->size, 1);
    if (has_multi_receive(*description_))
        while (landings_.count() < std::min(most_landings, receive_queue) && landings_.grow() == 0)
            unposted_.push_back(&landings_.take());
    while (refusal == 0 && buffers_.count() < (receives_many() ? 1 : 2) * most_receives)
        refusal = buffers_.grow();
    while (!receives_many() && unposted_.size() < std::min(receive_queue, buffers_.count() / 2))
        unposted_.push_back(&buffers_.take());
    post_receives();
    if (!endpoint_->failure().empty()) return Error{Fault::system, endpoint_->failure()};
    return {};
}

Buffer* Device::take(bool urgent) {
    if (buffers_.exhausted()) {
        const Duration now = services_.clock.now();
        if ((!urgent && buffers_.count() >= modest_buffer_count) || now < no_growth_until_) return nullptr;
        if (buffers_.grow() != 0) {
            no_growth_until_ = now + pause_after_refusal;
            return nullptr;
        }
    }
    return &buffers_.take();
}

long Device::send(Buffer& buffer, fi_addr_t destination) {
    return busy_if_short(fi_send(endpoint_->get(), buffer.bytes, buffer.length, buffer.registration,
                                 destination, &buffer.context));
}

long Device::inject(const Buffer& buffer, fi_addr_t destination) {
    return busy_if_short(fi_inject(endpoint_->get(), buffer.bytes, buffer.length, destination));
}

void Device::post_receives() {
    for (; !unposted_.empty(); unposted_.pop_back()) {
        Buffer& buffer = *unposted_.back();
        const iovec room{buffer.bytes, (receives_many() ? landings_ : buffers_).capacity()};
        const fi_msg message{&room, &buffer.registration, 1, FI_ADDR_UNSPEC, &buffer.context, 0};
        const long result = busy_if_short(
            fi_recvmsg(endpoint_->get(), &message, FI_COMPLETION | (receives_many() ? FI_MULTI_RECV : 0)));
        if (result == 0) continue;
        if (result != -FI_EAGAIN) endpoint_->fail(library().describe("fi_recvmsg", result));
        return;
    }
}

// A multi-receive buffer may be released with its last datagram, or by an event of its own. A failed receive
// has no sender to blame, and its rail will show a gap.
std::span<const std::byte> Device::receive(const Endpoint::Event& event) {
    auto* const buffer = static_cast<Buffer*>(event.entry.op_context);
    if (!receives_many() || (event.entry.flags & FI_MULTI_RECV) != 0) unposted_.push_back(buffer);
    if (event.error != 0 || (receives_many() && (event.entry.flags & FI_RECV) == 0)) return {};
    return {receives_many() ? static_cast<const std::byte*>(event.entry.buf) : buffer->bytes,
            std::min(event.entry.len, buffers_.capacity())};
}

}  // namespace hawser::transport::ofi
