#include "transport/ofi/initiator.hpp"

#include <rdma/fi_errno.h>
#include <rdma/fi_rma.h>

namespace hawser::transport::ofi {

Result<fi_addr_t> Initiator::address_of(const Contact& contact) {
    if (const auto known = addresses_.find(&contact); known != addresses_.end()) return known->second;
    if (!endpoint_) {
        auto opened = Endpoint::open(device_.domain(), services_.progress.wait_set(), on_readable_);
        refused_ = !opened;
        if (refused_) return opened.error();
        endpoint_ = std::move(*opened);
    }
    auto address = endpoint_->resolve(contact.name);
    if (address) addresses_.emplace(&contact, *address);
    return address;
}

long Initiator::post(Operation& operation, const Contact& contact) {
    const Result<fi_addr_t> address = address_of(contact);
    if (!address) return -FI_ENOTCONN;
    const iovec local{operation.memory.data(), operation.memory.size()};
    const fi_rma_iov remote{operation.address, operation.memory.size(), operation.key};
    const fi_msg_rma message{&local, &operation.registration, 1, *address, &remote, 1, &operation.context, 0};
    // By default a write may complete before its bytes are in the target's memory.
    const long result = operation.reads
                            ? fi_readmsg(endpoint_->get(), &message, FI_COMPLETION)
                            : fi_writemsg(endpoint_->get(), &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
    if (result != 0) return result;
    operation.state = Operation::State::posted;
    posted_.push_back(operation);
    return 0;
}

bool Initiator::poll() {
    if (!endpoint_) return false;
    const auto events = endpoint_->collect();
    for (const Endpoint::Event& event : events) {
        Operation& operation = *static_cast<Operation::Context*>(event.entry.op_context)->owner;
        operation.unlink();
        operation.state = Operation::State::done;
        operation.error = event.error;
    }
    if (endpoint_->failure().empty()) return !events.empty();
    endpoint_.reset();
    addresses_.clear();
    while (Operation* operation = posted_.pop_front()) {
        operation->state = Operation::State::done;
        operation->error = FI_EIO;
    }
    return true;
}

void Initiator::recall() {
    endpoint_.reset();
    addresses_.clear();
    while (Operation* operation = posted_.pop_front()) operation->state = Operation::State::unposted;
}

}  // namespace hawser::transport::ofi
