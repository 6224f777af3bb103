#include "coll/direct/meeting.hpp"

#include <algorithm>
#include <bit>

#include "coll/collectives.hpp"
#include "transport/shm/shm_transport.hpp"

namespace hawser::coll::direct {

using datatype::Buffer;
using transport::shm::Board;

namespace {

constexpr int refusal = -1;
constexpr std::size_t smallest_measured = 4 << 10;

// Every member's vote, or nothing if any refused.
std::vector<int> poll_members(Collectives& collectives, int vote) {
    std::vector<int> votes(collectives.local().size());
    const bool gathered = collectives.allgather(&vote, votes.data(), sizeof vote).run().fault == Fault::none;
    if (!gathered || std::find(votes.begin(), votes.end(), refusal) != votes.end()) votes.clear();
    return votes;
}

bool all_attached(const transport::shm::ShmTransport& shm, const Group& group) {
    for (int rank = 0; rank < group.size(); ++rank)
        if (!shm.member_of(group[rank])) return false;
    return true;
}

}  // namespace

std::unique_ptr<Meeting> Meeting::convene(Collectives& collectives) {
    Scheduler& scheduler = collectives.scheduler();
    Services& services = scheduler.messenger().services();
    transport::shm::ShmTransport* shm = scheduler.shared_memory();
    const Team& team = collectives.local();

    const bool willing = services.settings.direct_collectives && shm && all_attached(*shm, team.group());
    const auto own = willing ? shm->boards().claim() : std::nullopt;
    const std::vector<int> numbers = poll_members(collectives, own ? own->number : refusal);
    if (numbers.empty()) return nullptr;

    std::vector<Board> boards;
    for (int rank = 0; rank < team.size(); ++rank)
        if (auto board = shm->boards().view(*shm->member_of(team.group()[rank]), numbers[rank]))
            boards.push_back(std::move(*board));
    if (poll_members(collectives, std::ssize(boards) == team.size() ? 0 : refusal).empty()) return nullptr;
    return std::make_unique<Meeting>(
        Rounds(scheduler.messenger(), team, shm->boards().waker(), std::move(boards)), scheduler.choice(),
        services);
}

Meeting::Measured::Measured(Meeting& meeting, std::size_t bytes) : meeting_(meeting), bytes_(bytes) {
    if (bytes_ < smallest_measured) return;
    meeting_.uncached_ = meeting_.chooser_.choose(bytes_) == p2p::BulkMethod::uncached;
    start_ = meeting_.services_.clock.now();
}

Meeting::Measured::~Measured() {
    if (bytes_ < smallest_measured) return;
    const auto method =
        std::exchange(meeting_.uncached_, false) ? p2p::BulkMethod::uncached : p2p::BulkMethod::cached;
    meeting_.chooser_.record(bytes_, method, meeting_.services_.clock.now() - start_);
}

// Several pieces let readers start while the poster is still writing.
std::size_t Meeting::piece_of(std::size_t bytes) {
    return std::clamp<std::size_t>(std::bit_floor(bytes / 4), 4 << 10, Rounds::largest_post);
}

bool Meeting::barrier() {
    if (!chosen(Family::barrier, 0)) return false;
    const Signature signature{0, Family::barrier};
    const Round round = rounds_.take();
    rounds_.post(round, signature, 0, [](std::byte*) {});
    for (int member = 0; member < rounds_.size(); ++member)
        if (member != rounds_.rank()) rounds_.read(member, round, signature);
    rounds_.finish(round);
    return true;
}

bool Meeting::bcast(const Buffer& data, int root) {
    if (!chosen(Family::bcast, data.bytes)) return false;
    if (data.bytes == 0) return true;
    const Signature signature{data.bytes, Family::bcast, static_cast<std::uint8_t>(root)};
    const bool is_root = root == rounds_.rank();
    if (is_root) rounds_.account(data.bytes);
    in_pieces(
        data.bytes, piece_of(data.bytes),
        [&](Round round, std::size_t offset, std::size_t bytes) {
            if (is_root)
                rounds_.post(round, signature, bytes, [&](std::byte* to) { stage(data, offset, to, bytes); });
        },
        [&](Round round, std::size_t offset, std::size_t bytes) {
            if (const std::byte* from = is_root ? nullptr : rounds_.read(root, round, signature))
                data.write(offset, from, bytes);
        });
    return true;
}

bool Meeting::allgather(const Buffer& mine, Blocks all) {
    const Buffer own = all(rounds_.rank());
    if (mine.bytes != own.bytes || !chosen(Family::allgather, own.bytes)) return false;
    if (own.bytes == 0) return true;
    const Signature signature{own.bytes, Family::allgather};
    rounds_.account(own.bytes);
    in_pieces(
        own.bytes, piece_of(own.bytes),
        [&](Round round, std::size_t offset, std::size_t bytes) {
            const std::byte* posted = nullptr;
            rounds_.post(round, signature, bytes, [&](std::byte* to) {
                stage(mine, offset, to, bytes);
                posted = to;
            });
            if (posted && !mine.overlays(own))
                own.write(offset, mine.layout ? posted : mine.base + offset, bytes);
        },
        [&](Round round, std::size_t offset, std::size_t bytes) {
            for (int member = 0; member < rounds_.size(); ++member)
                if (const std::byte* from =
                        member == rounds_.rank() ? nullptr : rounds_.read(member, round, signature))
                    all(member).write(offset, from, bytes);
        });
    return true;
}

// A post has a piece for each other member. It is read only after all are posted, so in place works.
bool Meeting::alltoall(Blocks sent, Blocks received) {
    const int rank = rounds_.rank();
    const int others = rounds_.size() - 1;
    const Buffer own = received(rank);
    const Buffer mine = sent(rank);
    if (mine.bytes != own.bytes || !chosen(Family::alltoall, own.bytes)) return false;
    if (own.bytes == 0) return true;
    const Signature signature{own.bytes, Family::alltoall};
    rounds_.account(own.bytes);
    in_pieces(
        own.bytes, std::min(piece_of(own.bytes), Rounds::largest_post >> std::bit_width(others - 1U)),
        [&](Round round, std::size_t offset, std::size_t bytes) {
            rounds_.post(round, signature, others * bytes, [&](std::byte* to) {
                for (int other = 0; other < others; ++other)
                    stage(sent(other + (other >= rank)), offset, to + other * bytes, bytes);
            });
        },
        [&](Round round, std::size_t offset, std::size_t bytes) {
            if (offset == 0 && !mine.overlays(own)) datatype::copy(mine, own, own.bytes);
            for (int member = 0; member <= others; ++member)
                if (const std::byte* from = member == rank ? nullptr : rounds_.read(member, round, signature))
                    received(member).write(offset, from + (rank - (rank > member)) * bytes, bytes);
        });
    return true;
}

}  // namespace hawser::coll::direct
