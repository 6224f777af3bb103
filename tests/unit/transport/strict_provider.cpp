#include "strict_provider.hpp"

#include <gtest/gtest.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>
#include <sched.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <list>
#include <map>
#include <random>

namespace hawser::testing {
namespace {

constexpr std::size_t largest_message = 4000;
constexpr std::size_t largest_injection = 192;
constexpr std::size_t send_queue = 6;
constexpr std::size_t receive_queue = 5;

int mr_mode_of(std::string_view provider) {
    if (provider == "cxi") return FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    return FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED |
           (provider == "efa" ? FI_MR_PROV_KEY : FI_MR_ENDPOINT);
}

struct Operation {
    std::uint64_t kind;  // FI_SEND, FI_RECV, FI_READ or FI_WRITE, perhaps with FI_MULTI_RECV.
    char* bytes;
    std::size_t length;
    void* context;  // Null if it was injected.
    fi_addr_t destination = 0;
    fi_rma_iov remote{};
    std::string injected{};
};

struct Queue;
struct Domain;

struct Endpoint : fid_ep {
    Domain* domain;
    fi_addr_t address;
    Queue* queue;
    std::size_t least_room;
    std::vector<Operation> outgoing;
    std::deque<Operation> receives;
};

struct Queue : fid_cq {
    Endpoint* endpoint;
    std::deque<fi_cq_err_entry> completions;
};

struct Addresses : fid_av {
    bool bound;
};

struct Region : fid_mr {
    Domain* domain;
    char* start;
    std::size_t length;
    std::uint64_t access;
    const Endpoint* endpoint;
    bool enabled;
};

struct Domain : fid_domain {
    bool demands(int mode) const { return (mr_mode_of(provider) & mode) != 0; }

    std::string provider;
    std::list<Region> regions;
    int endpoints;
};

struct World {
    std::map<fi_addr_t, Endpoint> endpoints;
    std::uint64_t next_number = 1;
    std::mt19937 random{11};
};

World& world() {
    static World only;
    return only;
}

template <typename Object>
Object& as(fid* object) {
    return *reinterpret_cast<Object*>(object);
}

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

void close_endpoint(Endpoint& endpoint) {
    for (const Region& region : endpoint.domain->regions)
        EXPECT_NE(region.endpoint, &endpoint) << "an endpoint was closed before a region that is bound to it";
    --endpoint.domain->endpoints;
    endpoint.queue->endpoint = nullptr;
    world().endpoints.erase(fi_addr_t{endpoint.address});
}

int close_object(fid* object) {
    switch (object->fclass) {
        case FI_CLASS_EP: close_endpoint(as<Endpoint>(object)); break;
        case FI_CLASS_MR:
            as<Region>(object).domain->regions.remove_if(
                [&](const Region& each) { return &each.fid == object; });
            break;
        case FI_CLASS_DOMAIN:
            EXPECT_TRUE(as<Domain>(object).regions.empty() && as<Domain>(object).endpoints == 0)
                << "something is open";
            delete &as<Domain>(object);
            break;
        case FI_CLASS_CQ: delete &as<Queue>(object); break;
        case FI_CLASS_AV: delete &as<Addresses>(object); break;
        default: delete &as<fid_fabric>(object);
    }
    return 0;
}

int bind(fid* self, fid* to, std::uint64_t) {
    if (self->fclass == FI_CLASS_MR) {
        as<Region>(self).endpoint = &as<Endpoint>(to);
    } else if (to->fclass == FI_CLASS_AV) {
        EXPECT_FALSE(std::exchange(as<Addresses>(to).bound, true))
            << "two endpoints share a table of addresses";
    } else {
        as<Endpoint>(self).queue = &as<Queue>(to);
        as<Queue>(to).endpoint = &as<Endpoint>(self);
    }
    return 0;
}

template <typename Base>
int hand_out(std::type_identity_t<Base>& object, std::size_t kind, Base** result) {
    object.fid = {kind, nullptr, table<fi_ops>([](fi_ops& ops) {
                      ops.close = close_object;
                      ops.bind = bind;
                      ops.control = [](fid* self, int command, void*) {
                          if (self->fclass == FI_CLASS_MR)
                              as<Region>(self).enabled = as<Region>(self).endpoint != nullptr;
                          return command == FI_ENABLE ? 0 : -FI_ENOSYS;
                      };
                  })};
    *result = &object;
    return 0;
}

int register_memory(fid* owner, const void* start, std::size_t length, std::uint64_t access, std::uint64_t,
                    std::uint64_t key, std::uint64_t, fid_mr** result, void*) {
    if (strict_faults().registrations_left == 0) {
        ++strict_faults().registrations_refused;
        return -FI_ENOMEM;
    }
    --strict_faults().registrations_left;
    auto& domain = as<Domain>(owner);
    if (domain.demands(FI_MR_PROV_KEY)) key = world().next_number++ << 32;
    for (const Region& other : domain.regions) EXPECT_NE(other.key, key);
    Region& region = domain.regions.emplace_back(Region{{},
                                                        &domain,
                                                        static_cast<char*>(const_cast<void*>(start)),
                                                        length,
                                                        access,
                                                        nullptr,
                                                        !domain.demands(FI_MR_ENDPOINT)});
    region.key = key;
    region.mem_desc = &region;
    return hand_out(region, FI_CLASS_MR, result);
}

Operation accept(const Endpoint& endpoint, std::uint64_t kind, const iovec& memory, void* registration,
                 void* context) {
    const auto* region = static_cast<const Region*>(registration);
    auto* bytes = static_cast<char*>(memory.iov_base);
    if (endpoint.domain->demands(FI_MR_LOCAL)) {
        EXPECT_TRUE(region && region->enabled && (region->access & kind) != 0 && bytes >= region->start &&
                    bytes + memory.iov_len <= region->start + region->length);
    }
    EXPECT_TRUE(memory.iov_len <= largest_message || (kind & FI_MULTI_RECV) != 0);
    std::memset(context, 0xdb, sizeof(fi_context2));
    return {kind, bytes, memory.iov_len, context};
}

ssize_t post(Endpoint& endpoint, Operation operation, fi_addr_t to) {
    if (strict_faults().refuses_sends || endpoint.outgoing.size() == send_queue || world().random() % 8 == 0)
        return -FI_EAGAIN;
    operation.destination = to;
    strict_faults().injections += operation.context ? 0 : 1;
    if (!strict_faults().swallows_sends) endpoint.outgoing.push_back(std::move(operation));
    return 0;
}

ssize_t send(fid_ep* handle, const void* bytes, std::size_t length, void* registration, fi_addr_t to,
             void* context) {
    auto& endpoint = as<Endpoint>(&handle->fid);
    return post(endpoint,
                accept(endpoint, FI_SEND, {const_cast<void*>(bytes), length}, registration, context), to);
}

ssize_t inject(fid_ep* handle, const void* bytes, std::size_t length, fi_addr_t to) {
    EXPECT_LE(length, largest_injection);
    return post(as<Endpoint>(&handle->fid),
                {FI_SEND, nullptr, length, nullptr, to, {}, {static_cast<const char*>(bytes), length}}, to);
}

template <std::uint64_t kind>
ssize_t access(fid_ep* handle, const fi_msg_rma* message, std::uint64_t flags) {
    auto& endpoint = as<Endpoint>(&handle->fid);
    EXPECT_TRUE(kind == FI_READ || (flags & FI_DELIVERY_COMPLETE) != 0);
    Operation operation = accept(endpoint, kind, *message->msg_iov, *message->desc, message->context);
    operation.remote = *message->rma_iov;
    return post(endpoint, operation, message->addr);
}

ssize_t receive(fid_ep* handle, const fi_msg* message, std::uint64_t flags) {
    auto& endpoint = as<Endpoint>(&handle->fid);
    EXPECT_TRUE(endpoint.domain->provider != "cxi" || (flags & FI_MULTI_RECV) != 0);
    if (endpoint.receives.size() == receive_queue || world().random() % 8 == 0) return -FI_EAGAIN;
    endpoint.receives.push_back(accept(endpoint, FI_RECV | (flags & FI_MULTI_RECV), *message->msg_iov,
                                       *message->desc, message->context));
    return 0;
}

void complete(const Endpoint& endpoint, const Operation& operation, std::uint64_t flags, std::size_t length,
              int error) {
    if (!operation.context) return;
    fi_cq_err_entry& entry = endpoint.queue->completions.emplace_back();
    entry.op_context = operation.context;
    entry.flags = flags;
    entry.buf = operation.bytes;
    entry.len = length;
    entry.err = error;
}

// Messages follow one another in a multi-receive buffer with no gap.
void land(Endpoint& receiver, const Operation& sent) {
    Operation& room = receiver.receives.front();
    ASSERT_LE(sent.length, room.length);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(room.bytes) % 8, 0U);
    std::memcpy(room.bytes, sent.context ? sent.bytes : sent.injected.data(), sent.length);
    const bool many = (room.kind & FI_MULTI_RECV) != 0;
    const bool released = !many || room.length - sent.length < receiver.least_room;
    const bool apart = receiver.domain->provider == "efa";
    complete(receiver, room, FI_RECV | (many && released && !apart ? FI_MULTI_RECV : 0), sent.length, 0);
    if (many && released && apart) complete(receiver, room, FI_MULTI_RECV, 0, 0);
    room.bytes += sent.length;
    room.length -= sent.length;
    if (released) receiver.receives.pop_front();
}

// Returns the error, or 0.
int reach_memory(const Endpoint& target, const Operation& operation) {
    const bool reads = operation.kind == FI_READ;
    for (const Region& region : target.domain->regions) {
        const std::uint64_t offset =
            operation.remote.addr -
            (target.domain->demands(FI_MR_VIRT_ADDR) ? reinterpret_cast<std::uintptr_t>(region.start) : 0);
        if (region.key != operation.remote.key || !region.enabled ||
            (region.endpoint && region.endpoint != &target) ||
            (region.access & (reads ? FI_REMOTE_READ : FI_REMOTE_WRITE)) == 0 || offset > region.length ||
            operation.length > region.length - offset)
            continue;
        std::memcpy(reads ? operation.bytes : region.start + offset,
                    reads ? region.start + offset : operation.bytes, operation.length);
        return 0;
    }
    return FI_EACCES;
}

bool use_one(int& faults) { return faults != 0 && faults-- != 0; }

// False if it must wait.
bool carry_out(const Endpoint& sender, const Operation& operation) {
    StrictFaults& faults = strict_faults();
    const auto target = world().endpoints.find(operation.destination);
    int error = 0;
    if (target == world().endpoints.end()) {
        error = FI_ECONNREFUSED;
    } else if (operation.kind != FI_SEND) {
        if (faults.holds_accesses) return false;
        error = use_one(faults.accesses_to_fail) ? FI_EIO : reach_memory(target->second, operation);
    } else if (use_one(faults.sends_to_fail)) {
        error = FI_EIO;
    } else if (!use_one(faults.sends_to_lose)) {
        if (target->second.receives.empty()) return false;
        land(target->second, operation);
    }
    complete(sender, operation, operation.kind, 0, error);
    return true;
}

ssize_t read_queue(fid_cq* handle, void* entries, std::size_t room) {
    if (strict_faults().queues_broken) return -FI_EIO;
    auto& queue = as<Queue>(&handle->fid);
    std::vector<Operation>& outgoing = queue.endpoint->outgoing;
    std::shuffle(outgoing.begin(), outgoing.end(), world().random);
    std::erase_if(outgoing, [&](const Operation& each) {
        return world().random() % 4 != 0 && carry_out(*queue.endpoint, each);
    });
    if (queue.completions.empty()) return -FI_EAGAIN;
    ssize_t count = 0;
    for (; room != 0 && !queue.completions.empty() && queue.completions.front().err == 0; --room) {
        const fi_cq_err_entry& next = queue.completions.front();
        static_cast<fi_cq_data_entry*>(entries)[count++] = {next.op_context, next.flags, next.len, next.buf,
                                                            0};
        queue.completions.pop_front();
    }
    return count != 0 ? count : -FI_EAVAIL;
}

int open_queue(fid_domain* domain, fi_cq_attr* attributes, fid_cq** result, void*) {
    if (attributes->wait_obj != FI_WAIT_NONE) return -FI_ENOSYS;
    EXPECT_EQ(attributes->format, FI_CQ_FORMAT_DATA);
    EXPECT_TRUE(as<Domain>(&domain->fid).provider != "cxi" || attributes->size == 0);
    Queue& queue = *std::make_unique<Queue>().release();
    queue.ops = table<fi_ops_cq>([](fi_ops_cq& ops) {
        ops.read = read_queue;
        ops.readerr = [](fid_cq* handle, fi_cq_err_entry* entry, std::uint64_t) -> ssize_t {
            auto& completions = as<Queue>(&handle->fid).completions;
            *entry = completions.front();
            completions.pop_front();
            return 1;
        };
    });
    return hand_out(queue, FI_CLASS_CQ, result);
}

int open_addresses(fid_domain*, fi_av_attr*, fid_av** result, void*) {
    Addresses& addresses = *std::make_unique<Addresses>().release();
    addresses.ops = table<fi_ops_av>([](fi_ops_av& ops) {
        ops.insert = [](fid_av*, const void* address, std::size_t, fi_addr_t* resolved, std::uint64_t,
                        void*) {
            std::memcpy(resolved, address, sizeof *resolved);
            return 1;
        };
    });
    return hand_out(addresses, FI_CLASS_AV, result);
}

int open_endpoint(fid_domain* domain, fi_info*, fid_ep** result, void*) {
    cpu_set_t current{};  // As the providers of Omni-Path do.
    CPU_SET(sched_getcpu(), &current);
    sched_setaffinity(0, sizeof current, &current);
    const fi_addr_t address = world().next_number++;
    Endpoint& endpoint = world().endpoints[address];
    endpoint.address = address;
    endpoint.domain = &as<Domain>(&domain->fid);
    ++endpoint.domain->endpoints;
    endpoint.ops = table<fi_ops_ep>([](fi_ops_ep& ops) {
        ops.setopt = [](fid* self, int, int option, const void* value, std::size_t) {
            EXPECT_EQ(option, FI_OPT_MIN_MULTI_RECV);
            as<Endpoint>(self).least_room = *static_cast<const std::size_t*>(value);
            return 0;
        };
    });
    endpoint.msg = table<fi_ops_msg>([](fi_ops_msg& ops) {
        ops.send = send;
        ops.inject = inject;
        ops.recvmsg = receive;
    });
    endpoint.rma = table<fi_ops_rma>([](fi_ops_rma& ops) {
        ops.readmsg = access<FI_READ>;
        ops.writemsg = access<FI_WRITE>;
    });
    endpoint.cm = table<fi_ops_cm>([](fi_ops_cm& ops) {
        ops.getname = [](fid* self, void* name, std::size_t* length) {
            *length = sizeof(fi_addr_t);
            std::memcpy(name, &as<Endpoint>(self).address, *length);
            return 0;
        };
    });
    return hand_out(endpoint, FI_CLASS_EP, result);
}

int open_domain(fid_fabric*, fi_info* info, fid_domain** result, void*) {
    Domain& domain = *std::make_unique<Domain>().release();
    domain.provider = info->fabric_attr->prov_name;
    domain.mr = table<fi_ops_mr>([](fi_ops_mr& ops) { ops.reg = register_memory; });
    domain.ops = table<fi_ops_domain>([](fi_ops_domain& ops) {
        ops.av_open = open_addresses;
        ops.cq_open = open_queue;
        ops.endpoint = open_endpoint;
    });
    return hand_out(domain, FI_CLASS_DOMAIN, result);
}

int open_fabric(fi_fabric_attr*, fid_fabric** result, void*) {
    fid_fabric& fabric = *std::make_unique<fid_fabric>().release();
    fabric.ops = table<fi_ops_fabric>([](fi_ops_fabric& ops) { ops.domain = open_domain; });
    return hand_out(fabric, FI_CLASS_FABRIC, result);
}

int get_info(std::uint32_t, const char*, const char*, std::uint64_t, const fi_info* hints, fi_info** result) {
    const std::string_view provider = hints->fabric_attr->prov_name;
    const int mr_mode = mr_mode_of(provider);
    if ((hints->mode & FI_CONTEXT2) == 0 || (hints->domain_attr->mr_mode & mr_mode) != mr_mode ||
        hints->tx_attr->msg_order != 0 || hints->ep_attr->type != FI_EP_RDM)
        return -FI_ENODATA;
    fi_info& info = *(*result = strict_library().copy_info(hints));
    info.mode = FI_CONTEXT2;
    info.domain_attr->mr_mode = mr_mode;
    info.domain_attr->mr_key_size = 8;
    info.domain_attr->name = strdup("strict0");
    info.fabric_attr->name = strdup("strict");
    info.ep_attr->max_msg_size = largest_message;
    info.tx_attr->size = send_queue;
    info.tx_attr->inject_size = provider == "strict" ? 0 : largest_injection;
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
