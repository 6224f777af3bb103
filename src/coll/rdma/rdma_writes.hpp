// The medium of ranks that write into each other's memory by RDMA, for barrier, allgather and alltoall.
//
// Each member has a registered region with a slot for every other. Small blocks go into the slots. For
// large ones the slots carry a vote and a key, and the blocks then go straight between the
// programs' buffers. If any member cannot register those, all decline the stage.
//
// Members learn of each other's regions within a stage. These calls need every member anyway, so setting up
// makes nobody wait who otherwise would not.
#pragma once

#include <optional>

#include "coll/collective.hpp"
#include "coll/rdma/region.hpp"
#include "datatype/numbers.hpp"

namespace hawser::coll {

class RdmaWrites final : public Medium {
public:
    // Whether the job has RDMA, and all members are of it, some on other hosts. All get the same answer.
    static bool reaches(const Resources& resources, const Team& team);
    // A persistent request may be started only once, so it must first earn its region.
    RdmaWrites(Resources& resources, Members members, bool persistent);

    bool suits(const StageCall& call) const override;
    // Runs a blocking call's stage without a schedule. Null if it is declined.
    [[gnu::noinline]] const p2p::Outcome* run_inline(const StageCall& call, int tag);

private:
    enum class Phase : std::uint8_t { idle, setting_up, barrier, headers, blocks, flushing };

    // What each member tells the others when they set up.
    struct Offer {
        rdma::Region::Address address;
        std::uint64_t kinds = 0;  // A bit for each CollectiveKind that it will do this way.
    };
    // The start of a slot. A small block follows it.
    struct SlotHeader {
        static SlotHeader at(const std::byte* slot) { return datatype::load<SlotHeader>(slot); }

        std::uint64_t bytes;
        transport::RemoteMemory target;
        CollectiveKind kind;
        bool ready;
    };

    void advance(Stage& stage) override;
    std::uint64_t position() const override { return region_ ? region_->round() * size_ + step_ : 0; }
    void describe_running(p2p::Awaited& awaited) const override;

    void start_setting_up(const Stage& stage);
    void finish_setting_up(Stage& stage);
    void begin(Stage& stage);
    transport::RemoteMemory register_buffers(const StageCall& call);
    void advance_barrier(Stage& stage);
    bool all_arrived();
    bool agrees(const Stage& stage, int member);
    void read_headers(const Stage& stage);
    void write_blocks(const StageCall& call);
    void finish(Stage& stage);

    int awaited_member() const { return phase_ == Phase::barrier ? (rank_ + size_ - step_) % size_ : step_; }
    bool fits_slot(std::size_t bytes) const { return bytes <= slot_bytes_ - sizeof(SlotHeader); }
    // The region has slots for even rounds, slots for odd ones, and outgoing ones.
    std::size_t slot_offset(int member) const {
        return (region_->round() % 2 * size_ + member) * slot_bytes_;
    }
    std::byte* slot(int member) const { return region_->slots() + slot_offset(member); }
    std::byte* outgoing(int member) const { return region_->slots() + (2 * size_ + member) * slot_bytes_; }
    void write_slot(int member, const std::byte* from, std::size_t bytes) {
        region_->put_slot(member, offers_[member].address, slot_offset(rank_), {from, bytes});
    }

    Resources& resources_;
    int rank_;
    int size_;
    std::size_t slot_bytes_;
    std::optional<rdma::Region> region_;
    std::vector<Offer> offers_;
    Collective gathering_offers_;
    std::uint64_t kinds_ = 0;  // Those that all have offered.
    std::uint64_t calls_ = 0;
    std::uint64_t next_attempt_;

    Phase phase_ = Phase::idle;
    int step_ = 0;  // A barrier's distance, or else the first member that has not been heard.
    bool declined_ = false;
    p2p::Outcome fault_;  // It lasts, since the members may no longer be in step.
    p2p::Outcome inline_outcome_;
};

}  // namespace hawser::coll
