// How a rail moves a packet's body with no copy. Its sender registers the body and sends a ReadRequest in its
// place. The receiver reads it by RDMA and says how much it has taken, and the sender sends the rest.
#pragma once

#include <optional>

#include "transport/registry.hpp"

namespace hawser::transport {

struct ReadRequest {
    // The receiver's buffer about `target`, which holds the request's bytes from `taken` on.
    std::span<const std::byte> around(std::span<const std::byte> target, std::size_t taken) const {
        const std::size_t before = bytes_before + taken;
        return {target.data() - before, before + target.size() + bytes_after};
    }

    std::uint64_t address;
    std::uint64_t key;
    std::uint64_t bytes;
    // How much of the same buffer lies on either side. Both ends register that at the same time.
    std::uint32_t bytes_before;
    std::uint32_t bytes_after;
};

struct Loan {
    Pin pin;
    ReadRequest request;
};

// As much of the front of `part` as can be registered. `whole` is the program's buffer that holds it.
inline std::optional<Loan> lend(Registry& registry, MemoryDomain& domain, std::span<const std::byte> part,
                                std::span<const std::byte> whole) {
    // Buffers are registered in overlapping stretches, so that a later transfer finds its pieces cached
    // however it cuts them, and a huge buffer does not delay its first piece.
    constexpr std::size_t stretch_bytes = 2 * largest_packet_body;
    const auto offset = static_cast<std::size_t>(part.data() - whole.data());
    const std::size_t begin = offset / stretch_bytes * stretch_bytes;
    const auto around =
        whole.subspan(begin, std::min(stretch_bytes + largest_packet_body, whole.size() - begin));
    Pin pin = registry.pin_front(domain, part, around);
    if (!pin) return std::nullopt;
    const std::size_t before = offset - begin;
    const ReadRequest request{pin.remote_address(part.data()), pin.remote_key(), pin.bytes(),
                              static_cast<std::uint32_t>(before),
                              static_cast<std::uint32_t>(around.size() - before - pin.bytes())};
    return Loan{std::move(pin), request};
}

}  // namespace hawser::transport
