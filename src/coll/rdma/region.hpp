// The registered memory of one member of a team, into which the others put through their movers.
//
// Members count rounds alike, and each puts to another at most once in a round. None gets more than one
// round ahead of another, because it needs that one's put to end a round, so two sets of slots suffice.
//
// A put arrives as an RDMA write's notification, or as frames, or as both if its rail failed. Whichever is
// complete first counts, and the rest is dropped.
#pragma once

#include "base/mapping.hpp"
#include "group/team.hpp"
#include "route/router.hpp"
#include "transport/network.hpp"

namespace hawser::coll::rdma {

// What a put's notification holds. Only the low bits of the region's id and of the round fit.
struct Notification {
    std::uint32_t round : 12;
    std::uint32_t member : 8;  // The one that puts.
    std::uint32_t region : 12;
};

// The header of a put's frames.
struct RegionPut {
    static constexpr route::FrameType type = route::FrameType::region_put;

    Notification notification;
    std::uint16_t generation;  // The next bits of the region's id.
    std::uint16_t slot_bytes;  // The length of a put into a slot, and 0 for one into the program's buffer.
    std::uint64_t offset;
};

class Region;

// All of one process's regions.
class RegionTable {
public:
    // Without a network, no region can be registered.
    RegionTable(route::Router& router, transport::Network* network);

    route::Router& router() { return router_; }

private:
    friend class Region;

    // Returns its id, or nothing if there are too many.
    std::optional<std::uint64_t> add(Region& region);
    void on_notification(PeerId peer, std::uint32_t word);
    void on_frame(PeerId peer, const RegionPut& put, std::span<const std::byte> payload);
    void on_put_done(PeerId peer, std::uint64_t id);
    void on_peer_failed(PeerId peer);

    route::Router& router_;
    transport::Network* network_;
    std::vector<Region*> regions_;  // By the low bits of their ids.
    std::uint64_t next_id_ = 0;
};

class Region {
public:
    static constexpr int most_members = 256;
    // How other members name it.
    struct Address {
        std::uint64_t id = 0;
        transport::RemoteMemory slots{};
    };

    // `on_change` is called from handlers, when a put has arrived or one of this member's has ended.
    Region(RegionTable& table, const Team& team, std::size_t bytes, FunctionRef<void()> on_change);
    Region(Region&&) = delete;
    ~Region();

    // Nothing, if the memory could not be had or registered.
    std::optional<Address> address() const {
        return registered_ && id_ ? std::optional(Address{*id_, registered_->remote}) : std::nullopt;
    }
    std::byte* slots() const { return slots_.data(); }

    std::uint64_t round() const { return round_; }
    void begin_round() { ++round_; }
    bool has_arrived(int member) const { return members_[member].incoming[round_ % 2].round == round_; }
    bool putting() const { return puts_ != 0; }

    // `from` lies in this region, and stays as it is while putting() is true.
    void put_slot(int member, const Address& to, std::size_t offset, std::span<const std::byte> from) {
        put(member, to, offset, from, *registered_);
    }
    // Registers the program's buffers for one call, and returns the target's key, or none. The target has a
    // block of equal size for each member.
    transport::RemoteMemory register_buffers(std::span<std::byte> source, std::span<std::byte> target);
    // `from` is a whole block in the source.
    void put_block(int member, const Address& to, transport::RemoteMemory target,
                   std::span<const std::byte> from) {
        put(member, {to.id, target}, rank_ * from.size(), from, *source_);
    }
    void release_buffers(bool faulted);

private:
    friend class RegionTable;
    struct ParkedPut;

    struct Incoming {
        std::uint64_t round = 0;       // The latest whose put has arrived whole.
        std::size_t framed_bytes = 0;  // Of the next one.
    };
    struct Member {
        std::array<Incoming, 2> incoming;  // For even rounds and odd ones.
        int puts = 0;                      // This member's to that one, while they are under way.
    };

    void put(int member, const Address& to, std::size_t offset, std::span<const std::byte> from,
             const transport::Registration& source);
    void end_puts(int member, int count);
    // Null unless that put is still awaited.
    Incoming* awaited(PeerId peer, Notification put);
    std::uint64_t round_of(Notification put) const;
    void note_arrival(Incoming& incoming, Notification put);

    RegionTable& table_;
    const Group& group_;
    int rank_;
    FunctionRef<void()> on_change_;
    std::vector<Member> members_;
    Result<Mapping> memory_;
    std::span<std::byte> slots_;
    std::unique_ptr<transport::Registration> registered_;
    std::optional<std::uint64_t> id_;
    std::uint64_t round_ = 0;
    int puts_ = 0;

    std::unique_ptr<transport::Registration> source_;
    std::unique_ptr<transport::Registration> target_;
    std::span<std::byte> blocks_;  // The target's memory.
    bool had_frames_ = false;      // In this call. An RDMA write of the same bytes may still be on its way.
};

}  // namespace hawser::coll::rdma
