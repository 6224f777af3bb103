// Moves memory to and from a rank on this host, by cross-memory attach.
//
// That leaves lines of each program's buffer in the other core's cache, and the programs pay for them later.
// So a message goes as frames, with both cores copying, unless one of the two cores is not there to copy.
#pragma once

#include "base/services.hpp"
#include "host/copy_chooser.hpp"
#include "transport/shm/cross_memory.hpp"
#include "transport/transport.hpp"

namespace hawser::transport::shm {

class ShmMover final : public Mover {
public:
    // `reserved` is where the ring's writer describes the frame that is being filled.
    ShmMover(Services& services, const Mailbox& peer, const Marker& reserved)
        : services_(services), reserved_(reserved), cross_memory_(peer) {}

    MoverKind kind() const override { return MoverKind::copying; }
    Moving put(const Move& move) override { return copy(process_vm_writev, move); }
    Moving get(const Move& move) override { return copy(process_vm_readv, move); }
    Key offer(const datatype::Buffer& source) override;
    Plan plan(const datatype::Buffer& target, const Key& offered, bool exchange) override;
    void stage(std::byte* to, const datatype::Buffer& from, std::size_t offset, std::size_t bytes) override;

private:
    Moving copy(CrossMemory::Call call, const Move& move);

    Services& services_;
    const Marker& reserved_;
    CrossMemory cross_memory_;
    unsigned pieces_ = 0;
    host::CopyChooser chooser_;
};

}  // namespace hawser::transport::shm
