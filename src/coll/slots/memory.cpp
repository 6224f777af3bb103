#include "coll/slots/memory.hpp"

#include "host/host.hpp"
#include "host/shared_file.hpp"

namespace hawser::coll::slots {

using host::SharedBlock;

namespace {

constexpr int most_teams_with_slots = 32;

// The most that a rank maps for slots, counting those of a team that has made this many calls: 16 MiB
// at 16 calls, and four times as much for sixteen times as many. Seldom used teams thus cannot pile them up.
// On a host with many ranks each team's slots are larger, and so is the limit.
std::size_t allowed_bytes(std::uint64_t calls, int host_size) {
    const std::size_t scale = std::max(1, host_size / most_paired_members);
    return scale * (4 << 20) << (std::bit_width(calls) / 2);
}

std::size_t block_bytes(int members) {
    return rounded_up(AreaLayout::alignment + members * AreaLayout(members).bytes(), page_bytes());
}

std::optional<AddressSpaceGrant> reserve_address_space(Resources& resources, int members,
                                                       std::uint64_t calls) {
    const SlotUsage& usage = resources.slot_usage();
    if (!resources.messenger().services().settings.direct_collectives ||
        usage.teams == most_teams_with_slots ||
        (usage.teams != 0 &&
         usage.bytes + block_bytes(members) > allowed_bytes(calls, resources.host()->size())))
        return std::nullopt;
    return AddressSpaceGrant::request(block_bytes(members));
}

}  // namespace

std::unique_ptr<SlotMemory> SlotMemory::create(Resources& resources, int members, std::uint64_t calls,
                                               std::uint64_t last_call) {
    std::optional<AddressSpaceGrant> grant = reserve_address_space(resources, members, calls);
    if (!grant) return nullptr;
    auto block = SharedBlock::create(resources.host()->file(), block_bytes(members), page_bytes());
    if (!block) return nullptr;
    // The key is unique on the host, and scrambled so that it looks like no data of a program's.
    constexpr std::uint64_t odd_scrambler = 0x9e3779b97f4a7c15;
    SlotUsage& usage = resources.slot_usage();
    Head& made = head(**block);
    made.key = (++usage.created * resources.host()->size() + resources.host()->own()) * odd_scrambler;
    made.users = 1;
    made.agreement = {1, 0, last_call};
    return std::make_unique<SlotMemory>(resources, members, 0, std::move(*grant), std::move(*block));
}

std::unique_ptr<SlotMemory> SlotMemory::attach(Resources& resources, int members, int own,
                                               const Invitation& invitation, std::uint64_t last_call) {
    std::optional<AddressSpaceGrant> grant = reserve_address_space(resources, members, invitation.calls);
    if (!grant) return nullptr;
    const int file = resources.host()->file();
    std::unique_ptr<SharedBlock> block;
    {
        // Nobody frees an extent while this is held. One that is already free may lie past the file's end.
        const host::LockedFile locked(file);
        std::uint64_t key = 0;
        if (invitation.block.kind == host::BlockId::Kind::in_file &&
            (pread(file, &key, sizeof key, static_cast<off_t>(invitation.block.key + head_at)) < 0 ||
             key != invitation.key))
            return nullptr;
        auto mapped = SharedBlock::attach(file, invitation.block, block_bytes(members), page_bytes());
        if (!mapped || head(**mapped).key != invitation.key) return nullptr;
        block = std::move(*mapped);
        std::uint64_t users = head(*block).users;
        while (users != 0 && !head(*block).users.compare_exchange_weak(users, users + 1)) continue;
        if (users == 0) return nullptr;
    }
    std::atomic<Agreement>& agreement = head(*block).agreement;
    auto memory = std::make_unique<SlotMemory>(resources, members, own, std::move(*grant), std::move(block));
    for (Agreement seen = agreement; !seen.cancelled;) {
        Agreement joined = seen;
        ++joined.attached;
        joined.last_call = std::max<std::uint64_t>(seen.last_call, last_call);
        if (agreement.compare_exchange_weak(seen, joined)) return memory;
    }
    return nullptr;
}

SlotMemory::SlotMemory(Resources& resources, int members, int own, AddressSpaceGrant grant,
                       std::unique_ptr<SharedBlock> block)
    : usage_(resources.slot_usage()),
      members_(members),
      layout_(members),
      grant_(std::move(grant)),
      block_(std::move(block)) {
    block_->mapping().leave_out_of_dumps();
    // No other member uses the area before this one counts as attached.
    std::memset(area_of(own)->part_at<std::byte>(0), 0, layout_.pairs_at);
    if (members > 2) area_of(own)->locality = resources.locality();
    ++usage_.teams;
    usage_.bytes += block_->mapping().bytes();
}

// The last user frees the block. A forked child is not a user.
SlotMemory::~SlotMemory() {
    --usage_.teams;
    usage_.bytes -= block_->mapping().bytes();
    if (getpid() == process_ && --head(*block_).users == 0) block_->set_users(1);
}

SlotMemory::Verdict SlotMemory::decide(std::uint64_t call, bool last_chance) {
    std::atomic<Agreement>& agreement = head(*block_).agreement;
    for (Agreement seen = agreement; !seen.cancelled;) {
        if (call <= seen.last_call && (!last_chance || seen.attached == members_)) return Verdict::messages;
        if (seen.attached == members_) return Verdict::slots;
        if (agreement.compare_exchange_weak(seen, {seen.attached, last_chance, call}) && !last_chance)
            return Verdict::messages;
    }
    return Verdict::cancelled;
}

}  // namespace hawser::coll::slots
