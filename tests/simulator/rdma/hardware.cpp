// The functions that make and destroy the adapters' objects.
#include "hardware.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>

#include "../check.hpp"

namespace hawser::simulator::rdma {
namespace {

// The library's functions take nothing that could lead to the adapters.
std::vector<ibv_device*> listed;
std::map<const ibv_device*, Adapter*> adapter_of;

Adapter& adapter(ibv_context* context) { return *static_cast<Adapter*>(context); }
Hardware& hardware(ibv_context* context) { return *adapter(context).hardware; }

template <typename Object>
Object* make(ibv_context* context) {
    auto object = std::make_unique<Object>();
    object->context = context;
    return object.release();
}

template <typename Object, typename Base>
int destroy(Base* object) {
    const std::unique_ptr<Object> owned(static_cast<Object*>(object));
    return 0;
}

template <typename Object>
Object* refuse() {
    errno = ENOMEM;
    return nullptr;
}

// Whether this process has told the real kernel to keep the memory from its children.
bool left_out_of_children(const void* memory) {
    const auto address = reinterpret_cast<std::uintptr_t>(memory);
    std::ifstream mappings("/proc/self/smaps");
    bool inside = false;
    for (std::string line; std::getline(mappings, line);) {
        std::uintptr_t begin = 0;
        std::uintptr_t end = 0;
        char dash = 0;
        if (std::istringstream(line) >> std::hex >> begin >> dash >> end && dash == '-')
            inside = begin <= address && address < end;
        if (inside && line.starts_with("VmFlags:")) return line.find(" dc") != std::string::npos;
    }
    return false;
}

// A program may fork at any time. Where the kernel does not copy pinned pages then, the parent loses them at
// its next write. After ibv_fork_init() the child lacks them instead, so they must not be the program's.
void add_fork_rules(transport::verbs::Functions& table) {
    table.is_fork_initialized = [] {
        const Adapter& first = *adapter_of.at(listed.front());
        if (first.hardware->kernel_copies_pinned_pages) return IBV_FORK_UNNEEDED;
        return first.fork_initialized ? IBV_FORK_ENABLED : IBV_FORK_DISABLED;
    };
    table.fork_init = [] {
        if (adapter_of.at(listed.front())->hardware->program_used_library_first) return EINVAL;
        for (const ibv_device* device : listed) adapter_of.at(device)->fork_initialized = true;
        return 0;
    };
}

void check_safe_across_fork(const Adapter& pinning, const void* memory) {
    if (pinning.hardware->kernel_copies_pinned_pages) return;
    check(pinning.fork_initialized, "fork() would take the adapter's queues from the parent");
    check(left_out_of_children(memory), "memory was registered that a forked child must have");
}

int poll(ibv_cq* queue, int most, ibv_wc* reports) {
    auto& entries = static_cast<Completions*>(queue)->entries;
    auto& pairs = hardware(queue->context).pairs;
    int count = 0;
    for (; count < most && !entries.empty(); entries.pop_front()) {
        reports[count++] = entries.front().report;
        if (const auto pair = pairs.find(entries.front().report.qp_num); pair != pairs.end())
            pair->second.places_freed = std::max(pair->second.places_freed, entries.front().frees_up_to);
    }
    return count;
}

ibv_context_ops operations() {
    ibv_context_ops table{};
    table.poll_cq = poll;
    table.post_send = [](ibv_qp* pair, ibv_send_wr* request, ibv_send_wr**) {
        return hardware(pair->context).post(*static_cast<Pair*>(pair), *request);
    };
    table.post_recv = [](ibv_qp* pair, ibv_recv_wr* request, ibv_recv_wr**) {
        static_cast<Pair*>(pair)->own_receives.push_back({request->wr_id, *request->sg_list});
        return 0;
    };
    table.post_srq_recv = [](ibv_srq* queue, ibv_recv_wr* request, ibv_recv_wr**) {
        static_cast<SharedReceives*>(queue)->posted.push_back({request->wr_id, *request->sg_list});
        return 0;
    };
    return table;
}

void add_queries(transport::verbs::Functions& table) {
    table.get_device_list = [](int* count) {
        *count = static_cast<int>(listed.size());
        return listed.data();
    };
    table.free_device_list = [](ibv_device**) {};
    table.open_device = [](ibv_device* device) -> ibv_context* { return adapter_of.at(device); };
    table.close_device = [](ibv_context*) { return 0; };
    table.get_async_event = [](ibv_context* context, ibv_async_event* event) {
        return hardware(context).next_event(adapter(context), *event);
    };
    table.ack_async_event = [](ibv_async_event*) {};
    table.wc_status_str = [](ibv_wc_status) { return "a completion error"; };
    table.query_device = [](ibv_context* context, ibv_device_attr* limits) {
        limits->phys_port_cnt = 1;
        limits->max_srq = hardware(context).has_shared_receives ? 1 : 0;
        limits->max_qp_wr = 1024;
        limits->max_qp_rd_atom = limits->max_qp_init_rd_atom = hardware(context).most_reads;
        return 0;
    };
    table.query_port = [](ibv_context* context, std::uint8_t, _compat_ibv_port_attr* answer) {
        auto& port = *reinterpret_cast<ibv_port_attr*>(answer);
        port.state = adapter(context).up ? IBV_PORT_ACTIVE : IBV_PORT_DOWN;
        port.active_mtu = IBV_MTU_4096;
        port.lid = adapter(context).lid;
        port.gid_tbl_len = 1;
        port.pkey_tbl_len = static_cast<std::uint16_t>(hardware(context).partition_keys.size());
        port.flags = hardware(context).requires_global_routes ? IBV_QPF_GRH_REQUIRED : 0;
        return 0;
    };
    table.query_pkey = [](ibv_context* context, std::uint8_t, int index, __be16* key) {
        *key = htobe16(hardware(context).partition_keys.at(index));
        return 0;
    };
    // Each plane is a subnet of its own.
    table.query_gid = [](ibv_context* context, std::uint32_t, std::uint32_t, ibv_gid_entry* entry,
                         std::uint32_t, std::size_t) {
        entry->gid.global = {.subnet_prefix = static_cast<__be64>(adapter(context).plane),
                             .interface_id = adapter(context).guid};
        entry->gid_type = IBV_GID_TYPE_IB;
        return 0;
    };
}

void add_memory(transport::verbs::Functions& table) {
    table.alloc_pd = make<ibv_pd>;
    table.dealloc_pd = destroy<ibv_pd>;
    table.reg_mr_iova2 = [](ibv_pd* domain, void* start, std::size_t bytes, std::uint64_t,
                            unsigned access) -> ibv_mr* {
        check(((access & IBV_ACCESS_REMOTE_WRITE) != 0) != ((access & IBV_ACCESS_RELAXED_ORDERING) != 0),
              "writes are to be ordered exactly in the memory that peers write and this process polls");
        Hardware& all = hardware(domain->context);
        check_safe_across_fork(adapter(domain->context), start);
        if (all.random.one_in(all.registration_odds)) return refuse<ibv_mr>();
        const std::uint32_t key = all.next_number++;
        return &(all.registrations[key] = {{domain->context, domain, start, bytes, 0, key, key},
                                           static_cast<int>(access)});
    };
    table.dereg_mr = [](ibv_mr* registration) {
        const std::uint32_t key = registration->lkey;
        hardware(registration->context).registrations.erase(key);
        return 0;
    };
}

ibv_qp* make_pair(ibv_pd* domain, ibv_qp_init_attr* wanted) {
    constexpr std::uint32_t most_inline = 64;
    Hardware& all = hardware(domain->context);
    if (!all.grants_inline_bytes) wanted->cap.max_inline_data = 0;
    if (wanted->cap.max_inline_data > most_inline || adapter(domain->context).pairs >= all.most_pairs)
        return refuse<ibv_qp>();
    all.most_pairs_seen = std::max(all.most_pairs_seen, ++adapter(domain->context).pairs);
    Pair& pair = all.pairs[all.next_number];
    pair.qp_num = all.next_number++;
    pair.context = domain->context;
    pair.pd = domain;
    pair.send_cq = wanted->send_cq;
    pair.srq = wanted->srq;
    pair.qp_type = wanted->qp_type;
    pair.state = IBV_QPS_RESET;
    pair.limits = wanted->cap;
    return &pair;
}

bool is_usable(ibv_context* context, const ibv_ah_attr& path) {
    const Hardware& all = hardware(context);
    check(
        path.sl == all.service_level && (path.is_global == 0 || path.grh.traffic_class == all.traffic_class),
        "a path has another service level or traffic class than the fabric's");
    return path.is_global != 0 || !all.requires_global_routes;
}

void add_queues(transport::verbs::Functions& table) {
    table.create_comp_channel = [](ibv_context* context) {
        auto* channel = make<ibv_comp_channel>(context);
        channel->fd = -1;
        return channel;
    };
    table.destroy_comp_channel = destroy<ibv_comp_channel>;
    table.create_cq = [](ibv_context* context, int entries, void*, ibv_comp_channel*, int) -> ibv_cq* {
        auto* queue = make<Completions>(context);
        queue->cqe = entries;
        return queue;
    };
    table.destroy_cq = destroy<Completions>;
    table.create_srq = [](ibv_pd* domain, ibv_srq_init_attr*) -> ibv_srq* {
        return make<SharedReceives>(domain->context);
    };
    table.destroy_srq = destroy<SharedReceives>;
    table.create_ah = [](ibv_pd* domain, ibv_ah_attr* path) {
        ibv_ah* route = is_usable(domain->context, *path) ? make<ibv_ah>(domain->context) : refuse<ibv_ah>();
        if (route) route->handle = path->dlid;
        return route;
    };
    table.destroy_ah = destroy<ibv_ah>;
    table.create_qp = make_pair;
    table.destroy_qp = [](ibv_qp* pair) {
        hardware(pair->context).destroy(*static_cast<Pair*>(pair));
        return 0;
    };
    table.modify_qp = [](ibv_qp* base, ibv_qp_attr* wanted, int mask) {
        Pair& pair = *static_cast<Pair*>(base);
        if ((mask & IBV_QP_AV) && !is_usable(pair.context, wanted->ah_attr)) return EINVAL;
        if (mask & IBV_QP_PKEY_INDEX)
            check(hardware(pair.context).partition_keys.at(wanted->pkey_index) > 0x8000,
                  "a queue pair is no full member of a partition, so its like cannot hear it");
        if (mask & IBV_QP_AV) pair.far_lid = wanted->ah_attr.dlid;
        if ((mask & IBV_QP_PKEY_INDEX) && hardware(pair.context).jobs_partition != 0)
            check(hardware(pair.context).partition_keys.at(wanted->pkey_index) ==
                      hardware(pair.context).jobs_partition,
                  "a queue pair is in another partition than the job's");
        if (mask & IBV_QP_MAX_QP_RD_ATOMIC)
            check(wanted->max_rd_atomic == hardware(pair.context).most_reads,
                  "it is to have {} reads under way", wanted->max_rd_atomic);
        if (mask & IBV_QP_DEST_QPN) pair.far_number = wanted->dest_qp_num;
        if (wanted->qp_state == IBV_QPS_ERR) hardware(pair.context).fail(pair, IBV_WC_WR_FLUSH_ERR);
        pair.state = wanted->qp_state;
        return 0;
    };
}

}  // namespace

void Completions::add(const Entry& entry) {
    check(std::ssize(entries) < cqe, "a completion queue of {} was overrun", cqe);
    entries.push_back(entry);
    adapter(context).wake();
}

transport::verbs::Functions Hardware::install(const std::function<void()>& wake) {
    listed.clear();
    for (int plane = 0; plane < planes_; ++plane) {
        Adapter& made = adapters_.emplace_back();
        made.ops = operations();
        made.async_fd = -1;
        made.hardware = this;
        made.description.transport_type = IBV_TRANSPORT_IB;
        fmt::format_to(made.description.name, "ib{}", plane);
        made.wake = wake;
        made.guid = made.lid = static_cast<std::uint16_t>(adapters_.size());
        made.plane = plane;
        listed.push_back(&made.description);
        adapter_of[&made.description] = &made;
    }
    transport::verbs::Functions table;
    add_queries(table);
    add_fork_rules(table);
    add_memory(table);
    add_queues(table);
    return table;
}

}  // namespace hawser::simulator::rdma
