// Starts a device's RMA reads and writes, from an endpoint that does nothing else.
//
// A provider gives an operation's memory back early only when its endpoint is closed. So when a rail fails
// with the program's memory in use, this endpoint is closed, and the other rails post their operations again
// on the next. Peers notice nothing: the memory that they reach belongs to the device's other endpoint.
#pragma once

#include <unordered_map>

#include "transport/ofi/outbox.hpp"

namespace hawser::transport::ofi {

// One call of the provider's.
struct Operation : Link<Operation> {
    enum class State : std::uint8_t { unposted, posted, done };
    struct Context {
        fi_context2 providers;  // First, so that a completion's context leads here.
        Operation* owner;
    };

    Context context{{}, this};
    State state = State::unposted;
    int error = 0;
    bool reads = false;
    std::span<std::byte> memory;
    void* registration = nullptr;
    std::uint64_t address = 0;
    std::uint64_t key = 0;
};

class Initiator {
public:
    Initiator(Services& services, Device& device, FunctionRef<void()> on_readable)
        : services_(services), device_(device), on_readable_(on_readable) {}

    // False if the provider has no RMA, or has refused the endpoint for it.
    bool usable() const { return device_.has_rma() && !refused_; }
    // Returns 0, -FI_EAGAIN or an error.
    long post(Operation& operation, const Contact& contact);
    // Marks the operations that have completed. True if there were any.
    bool poll();
    // Makes every posted operation unposted.
    void recall();

    Endpoint* endpoint() const { return endpoint_.get(); }  // Null while there is none.

private:
    Result<fi_addr_t> address_of(const Contact& contact);

    Services& services_;
    Device& device_;
    FunctionRef<void()> on_readable_;
    std::unique_ptr<Endpoint> endpoint_;
    std::unordered_map<const Contact*, fi_addr_t> addresses_;
    List<Operation, Operation> posted_;
    bool refused_ = false;
};

}  // namespace hawser::transport::ofi
