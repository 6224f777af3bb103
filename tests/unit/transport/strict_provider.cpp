#include "strict_provider.hpp"

#include <gtest/gtest.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <random>

namespace hawser::testing {
namespace {

constexpr std::size_t largest_message = 4000;
constexpr std::size_t send_queue = 6;
constexpr std::size_t receive_queue = 5;
constexpr int demanded_mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_ENDPOINT;

struct Operation {
    char* bytes;
    std::size_t length;
    void* context;
    fi_addr_t destination;
};

struct Region : fid_mr {
    const char* start;
    std::size_t length;
    bool bound, enabled;
};

// Every object of one process. Each one's context points here.
struct Device {
    fid_fabric fabric{};
    fid_domain domain{};
    fid_av addresses{};
    fid_cq queue{};
    fid_ep endpoint{};
    std::list<Region> regions;
    fi_addr_t address = 0;
    bool endpoint_open = false;
    std::vector<Operation> sends;
    std::deque<Operation> receives;
    std::deque<fi_cq_err_entry> completions;
};

struct World {
    std::map<fi_addr_t, Device> devices;
    fi_addr_t next_address = 1;
    std::mt19937 random{11};
};

World& world() {
    static World only;
    return only;
}

Device& device_of(const fid& object) { return *static_cast<Device*>(object.context); }

template <typename Table, typename Fill>
Table* table(Fill fill) {
    static Table made = [&] {
        Table blank{};
        blank.size = sizeof blank;
        fill(blank);
        return blank;
    }();
    return &made;
}

int close_object(fid* object) {
    Device& device = device_of(*object);
    if (object == &device.endpoint.fid) device.endpoint_open = false;
    if (object->fclass == FI_CLASS_MR) {
        EXPECT_FALSE(device.endpoint_open) << "a region was closed before its endpoint";
        device.regions.remove_if([&](const Region& each) { return &each.fid == object; });
    } else if (object == &device.fabric.fid) {
        EXPECT_TRUE(device.regions.empty() && !device.endpoint_open) << "something was left open";
        world().devices.erase(fi_addr_t{device.address});
    }
    return 0;
}

template <typename Object>
int hand_out(Device& device, Object& object, std::size_t kind, Object** result) {
    object.fid = {kind, &device, table<fi_ops>([](fi_ops& ops) {
                      ops.close = close_object;
                      ops.bind = [](fid* self, fid* to, std::uint64_t) {
                          if (self->fclass == FI_CLASS_MR)
                              reinterpret_cast<Region*>(self)->bound = to == &device_of(*self).endpoint.fid;
                          return 0;
                      };
                      ops.control = [](fid* self, int command, void*) {
                          if (self->fclass == FI_CLASS_MR)
                              reinterpret_cast<Region*>(self)->enabled =
                                  reinterpret_cast<Region*>(self)->bound;
                          return command == FI_ENABLE ? 0 : -FI_ENOSYS;
                      };
                  })};
    *result = &object;
    return 0;
}

int register_memory(fid* domain, const void* start, std::size_t length, std::uint64_t access, std::uint64_t,
                    std::uint64_t key, std::uint64_t, fid_mr** result, void*) {
    if (strict_faults().registrations_left == 0) {
        ++strict_faults().registrations_refused;
        return -FI_ENOMEM;
    }
    --strict_faults().registrations_left;
    Device& device = device_of(*domain);
    EXPECT_EQ(access, FI_SEND | FI_RECV);
    for (const Region& other : device.regions) EXPECT_NE(other.key, key);
    Region& region =
        device.regions.emplace_back(Region{{}, static_cast<const char*>(start), length, false, false});
    region.key = key;
    region.mem_desc = &region;
    return hand_out<fid_mr>(device, region, FI_CLASS_MR, result);
}

Operation accept(const void* start, std::size_t length, void* registration, void* context, fi_addr_t to) {
    const auto* region = static_cast<const Region*>(registration);
    auto* bytes = static_cast<char*>(const_cast<void*>(start));
    EXPECT_TRUE(region && region->enabled && bytes >= region->start &&
                bytes + length <= region->start + region->length);
    EXPECT_LE(length, largest_message);
    std::memset(context, 0xdb, sizeof(fi_context2));
    return {bytes, length, context, to};
}

ssize_t send(fid_ep* endpoint, const void* bytes, std::size_t length, void* registration, fi_addr_t to,
             void* context) {
    Device& device = device_of(endpoint->fid);
    if (strict_faults().refuses_sends || device.sends.size() == send_queue || world().random() % 8 == 0)
        return -FI_EAGAIN;
    const Operation operation = accept(bytes, length, registration, context, to);
    if (!strict_faults().swallows_sends) device.sends.push_back(operation);
    return 0;
}

ssize_t receive(fid_ep* endpoint, void* bytes, std::size_t length, void* registration, fi_addr_t,
                void* context) {
    Device& device = device_of(endpoint->fid);
    if (device.receives.size() == receive_queue || world().random() % 8 == 0) return -FI_EAGAIN;
    device.receives.push_back(accept(bytes, length, registration, context, 0));
    return 0;
}

void complete(Device& device, const Operation& operation, std::size_t length, int error) {
    fi_cq_err_entry& entry = device.completions.emplace_back();
    entry.op_context = operation.context;
    entry.len = length;
    entry.err = error;
}

// False if the receiver is not ready.
bool deliver(Device& sender, const Operation& sent) {
    StrictFaults& faults = strict_faults();
    const auto target = world().devices.find(sent.destination);
    int error = 0;
    if (target == world().devices.end() || !target->second.endpoint_open) {
        error = FI_ECONNREFUSED;
    } else if (faults.sends_to_fail != 0) {
        --faults.sends_to_fail;
        error = FI_EIO;
    } else if (faults.sends_to_lose != 0) {
        --faults.sends_to_lose;
    } else {
        Device& receiver = target->second;
        if (receiver.receives.empty()) return false;
        EXPECT_LE(sent.length, receiver.receives.front().length);
        std::memcpy(receiver.receives.front().bytes, sent.bytes, sent.length);
        complete(receiver, receiver.receives.front(), sent.length, 0);
        receiver.receives.pop_front();
    }
    complete(sender, sent, 0, error);
    return true;
}

ssize_t read_queue(fid_cq* queue, void* entries, std::size_t room) {
    if (strict_faults().queues_broken) return -FI_EIO;
    Device& device = device_of(queue->fid);
    std::shuffle(device.sends.begin(), device.sends.end(), world().random);
    std::erase_if(device.sends,
                  [&](const Operation& sent) { return world().random() % 4 != 0 && deliver(device, sent); });
    if (device.completions.empty()) return -FI_EAGAIN;
    ssize_t count = 0;
    for (; room != 0 && !device.completions.empty() && device.completions.front().err == 0; --room) {
        const fi_cq_err_entry& next = device.completions.front();
        static_cast<fi_cq_msg_entry*>(entries)[count++] = {next.op_context, 0, next.len};
        device.completions.pop_front();
    }
    return count != 0 ? count : -FI_EAVAIL;
}

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** result, void*) {
    if (attributes->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
    EXPECT_EQ(attributes->format, FI_CQ_FORMAT_MSG);
    Device& device = device_of(domain->fid);
    device.queue.ops = table<fi_ops_cq>([](fi_ops_cq& ops) {
        ops.read = read_queue;
        ops.readerr = [](fid_cq* queue, fi_cq_err_entry* entry, std::uint64_t) -> ssize_t {
            auto& completions = device_of(queue->fid).completions;
            *entry = completions.front();
            completions.pop_front();
            return 1;
        };
    });
    return hand_out(device, device.queue, FI_CLASS_CQ, result);
}

int open_addresses(fid_domain* domain, fi_av_attr*, fid_av** result, void*) {
    Device& device = device_of(domain->fid);
    device.addresses.ops = table<fi_ops_av>([](fi_ops_av& ops) {
        ops.insert = [](fid_av*, const void* address, std::size_t, fi_addr_t* resolved, std::uint64_t,
                        void*) {
            std::memcpy(resolved, address, sizeof *resolved);
            return 1;
        };
    });
    return hand_out(device, device.addresses, FI_CLASS_AV, result);
}

int open_endpoint(fid_domain* domain, fi_info*, fid_ep** result, void*) {
    Device& device = device_of(domain->fid);
    device.endpoint_open = true;
    device.endpoint.msg = table<fi_ops_msg>([](fi_ops_msg& ops) {
        ops.send = send;
        ops.recv = receive;
    });
    device.endpoint.cm = table<fi_ops_cm>([](fi_ops_cm& ops) {
        ops.getname = [](fid* endpoint, void* name, std::size_t* length) {
            *length = sizeof(fi_addr_t);
            std::memcpy(name, &device_of(*endpoint).address, *length);
            return 0;
        };
    });
    return hand_out(device, device.endpoint, FI_CLASS_EP, result);
}

int open_domain(fid_fabric* fabric, fi_info*, fid_domain** result, void*) {
    Device& device = device_of(fabric->fid);
    device.domain.mr = table<fi_ops_mr>([](fi_ops_mr& ops) { ops.reg = register_memory; });
    device.domain.ops = table<fi_ops_domain>([](fi_ops_domain& ops) {
        ops.av_open = open_addresses;
        ops.cq_open = open_queue;
        ops.endpoint = open_endpoint;
    });
    return hand_out(device, device.domain, FI_CLASS_DOMAIN, result);
}

int open_fabric(fi_fabric_attr*, fid_fabric** result, void*) {
    const fi_addr_t address = world().next_address++;
    Device& device = world().devices[address];
    device.address = address;
    device.fabric.ops = table<fi_ops_fabric>([](fi_ops_fabric& ops) { ops.domain = open_domain; });
    return hand_out(device, device.fabric, FI_CLASS_FABRIC, result);
}

int get_info(std::uint32_t, const char*, const char*, std::uint64_t, const fi_info* hints, fi_info** result) {
    if ((hints->mode & FI_CONTEXT2) == 0 ||
        (hints->domain_attr->mr_mode & demanded_mr_mode) != demanded_mr_mode ||
        hints->tx_attr->msg_order != 0 || hints->ep_attr->type != FI_EP_RDM)
        return -FI_ENODATA;
    fi_info& info = *(*result = strict_library().copy_info(hints));
    info.mode = FI_CONTEXT2;
    info.domain_attr->mr_mode = demanded_mr_mode;
    info.domain_attr->name = strdup("strict0");
    info.fabric_attr->name = strdup("strict");
    info.ep_attr->max_msg_size = largest_message;
    info.tx_attr->size = send_queue;
    info.rx_attr->size = receive_queue;
    return 0;
}

}  // namespace

// The real library still makes and frees descriptions.
transport::ofi::Library strict_library() {
    const transport::ofi::Quarantine quarantine;
    transport::ofi::Library library = *transport::ofi::Library::load();
    library.get_info = get_info;
    library.open_fabric = open_fabric;
    return library;
}

StrictFaults& strict_faults() {
    static StrictFaults faults;
    return faults;
}

}  // namespace hawser::testing
