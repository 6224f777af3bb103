#include "transport/shm/boards.hpp"

#include <cstring>

namespace hawser::transport::shm {
namespace {

std::atomic<std::uint32_t>& viewers(std::byte* board) {
    return *reinterpret_cast<std::atomic<std::uint32_t>*>(board);
}

}  // namespace

Board::Board(Mapping mapping, Mailbox& owner) : mapping_(std::move(mapping)), owner_(&owner) {
    ++viewers(mapping_.start());
}

Board::~Board() {
    if (mapping_.start()) --viewers(mapping_.start());
}

std::optional<Boards::Claimed> Boards::claim() {
    for (int number = 0; number < boards_per_member; ++number) {
        auto mapping = segment_.map_board(own_, number);
        if (!mapping) return std::nullopt;
        if (viewers(mapping->start()) != 0) continue;
        Board board(std::move(*mapping), segment_.mailbox(own_));
        if (number < ever_claimed_) std::memset(board.start(), 0, Board::zeroed_bytes);
        ever_claimed_ = std::max(ever_claimed_, number + 1);
        return Claimed{number, std::move(board)};
    }
    return std::nullopt;
}

Result<Board> Boards::view(int member, int number) const {
    auto mapping = segment_.map_board(member, number);
    if (!mapping) return mapping.error();
    return Board(std::move(*mapping), segment_.mailbox(member));
}

}  // namespace hawser::transport::shm
