// The functions of libibverbs that Hawser calls. The library is loaded only where there are devices,
// and a test can stand in for it. Posting and polling go through each context's own table.
#pragma once

#include <infiniband/verbs.h>

#include <memory>

#include "base/result.hpp"

namespace hawser::transport::verbs {

#define HAWSER_VERBS_FUNCTIONS(ROW) \
    ROW(ack_async_event)            \
    ROW(ack_cq_events)              \
    ROW(alloc_pd)                   \
    ROW(close_device)               \
    ROW(create_ah)                  \
    ROW(create_comp_channel)        \
    ROW(create_cq)                  \
    ROW(create_qp)                  \
    ROW(create_srq)                 \
    ROW(dealloc_pd)                 \
    ROW(dereg_mr)                   \
    ROW(destroy_ah)                 \
    ROW(destroy_comp_channel)       \
    ROW(destroy_cq)                 \
    ROW(destroy_qp)                 \
    ROW(destroy_srq)                \
    ROW(fork_init)                  \
    ROW(free_device_list)           \
    ROW(get_async_event)            \
    ROW(get_cq_event)               \
    ROW(get_device_list)            \
    ROW(is_fork_initialized)        \
    ROW(modify_qp)                  \
    ROW(open_device)                \
    ROW(query_device)               \
    ROW(query_pkey)                 \
    ROW(query_port)                 \
    ROW(reg_mr_iova2)               \
    ROW(wc_status_str)

struct Functions {
    // Fails if the library is missing or older than rdma-core 35.
    static Result<Functions> load();

#define ROW(name) decltype(&ibv_##name) name{};  // NOLINT(bugprone-macro-parentheses)
    HAWSER_VERBS_FUNCTIONS(ROW)
#undef ROW
    decltype(&_ibv_query_gid_ex) query_gid{};
};

// An object of the library's, with the function that destroys it.
template <typename T>
using Owned = std::unique_ptr<T, int (*)(T*)>;

}  // namespace hawser::transport::verbs
