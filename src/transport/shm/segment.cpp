#include "transport/shm/segment.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <cerrno>

namespace hawser::transport::shm {
namespace {

constexpr std::size_t largest_page = 64 << 10;
static_assert(pool_bytes % largest_page == 0 && board_bytes % largest_page == 0);

std::size_t whole_pages(std::size_t bytes) { return rounded_up(bytes, largest_page); }

}  // namespace

Segment::Offsets::Offsets(std::size_t members)
    : rings(whole_pages(members * sizeof(Mailbox))),
      pools(rings + whole_pages(members * members * sizeof(Ring))),
      bays(pools + members * pool_bytes),
      boards(bays + members * bays_per_member * bay_bytes),
      end(boards + members * boards_per_member * board_bytes) {}

Result<Segment> Segment::attach(int descriptor, int members) {
    if (members > most_members)
        return Error{Fault::invalid, fmt::format("a host may have {} ranks, not {}", most_members, members)};
    const Offsets offsets(members);
    // Growing a file past this limit would kill the process with SIGXFSZ.
    if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < offsets.end)
        return Error{Fault::system,
                     fmt::format("shared memory for {} ranks needs `ulimit -f` of at least {} KiB", members,
                                 offsets.end >> 10)};
    // Unlike ftruncate this never shrinks the file, to which other ranks may have added windows.
    while (fallocate(descriptor, 0, static_cast<off_t>(offsets.end - 1), 1) != 0)
        if (errno != EINTR) return system_error("sizing shared memory");
    auto mapping = Mapping::of(descriptor, 0, offsets.boards);
    if (!mapping) return mapping.error();
    return Segment(descriptor, members, std::move(*mapping));
}

Result<Mapping> Segment::map_board(int member, int board) const {
    return Mapping::of(descriptor_, offsets_.boards + (member * boards_per_member + board) * board_bytes,
                       board_bytes);
}

}  // namespace hawser::transport::shm
