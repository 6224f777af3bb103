// This host's InfiniBand and RoCE ports, and how each is addressed.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "base/settings.hpp"
#include "transport/selection.hpp"
#include "transport/verbs/functions.hpp"

namespace hawser::transport::verbs {

// What a peer must know of a port. A process's card is a list of these.
struct PortCard {
    static auto fields(auto& self) {
        return std::tie(self.gid.bytes, self.datagram_qpn, self.segment_bytes, self.lid, self.mtu,
                        self.gid_type, self.needs_global_route, self.reads);
    }
    // Whether the two could be on one fabric. Only a handshake proves it.
    bool resembles(const PortCard& other) const;
    std::string text() const;

    Address gid;
    std::uint32_t datagram_qpn = 0;   // The number of its datagram queue pair.
    std::uint32_t segment_bytes = 0;  // The size of its receive buffers.
    std::uint16_t lid = 0;
    std::uint8_t mtu = 0;             // An ibv_mtu.
    std::uint8_t gid_type = 0;        // An ibv_gid_type.
    bool needs_global_route = false;  // As a virtual function does, which shares its LID with others.
    std::uint8_t reads = 1;  // How many RDMA reads a connection can have under way, in either direction.
};

// What a site's fabric asks of its users, from the settings.
struct PortPolicy {
    static Result<PortPolicy> of(const Settings& settings);

    std::optional<std::uint16_t> partition;  // Its key, without the bit for full membership.
    std::uint8_t service_level = 0;
    std::optional<std::uint8_t> traffic_class;
};

class Port {
public:
    // The active ones that the selection admits, fastest and then nearest first. Each opens its device for
    // itself.
    static std::vector<Port> find(const Functions& functions, const Selection& selection,
                                  const PortPolicy& policy);

    const std::string& name() const { return name_; }
    ibv_context* context() const { return context_.get(); }
    std::uint8_t number() const { return number_; }
    const PortCard& card() const { return card_; }
    std::uint16_t partition_index() const { return partition_index_; }
    ibv_ah_attr path_to(const PortCard& far) const;

    // Asks the driver. False if the port is down, or no longer has its address. When it has been given
    // another LID, that is false once, since its connections are void.
    bool works();

private:
    Port(const Functions& functions, ibv_device* device, std::uint8_t number, const PortPolicy& policy);

    bool is_active(ibv_port_attr& attributes) const;
    bool survey(const Selection& selection, bool only_port);
    std::optional<std::uint16_t> find_partition(std::uint16_t keys) const;
    std::optional<ibv_gid_entry> gid_at(int index) const;

    const Functions* functions_;
    Owned<ibv_context> context_;
    std::string name_;
    PortPolicy policy_;
    PortCard card_;
    int speed_ = 0;  // Comparable, in no unit.
    int distance_;
    int gid_index_ = 0;
    std::uint16_t partition_index_ = 0;
    std::uint8_t number_;
};

}  // namespace hawser::transport::verbs
