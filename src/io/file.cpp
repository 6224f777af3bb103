#include "io/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <map>
#include <numeric>

#include "coll/hierarchy.hpp"
#include "comm/exchange.hpp"
#include "io/names.hpp"
#include "io/two_phase.hpp"

namespace hawser::io {
namespace {

FileError run(coll::Collective exchange) { return error_of_exchange(exchange.run()); }

}  // namespace

// The best aggregators are one rank from each host, then a second from each, and so on.
File::File(comm::Communicator& communicator)
    : communicator_(communicator), aggregators_(communicator.local().size()) {
    shared_pointer_.emplace(communicator.messenger(), communicator.local());
    const Group& group = communicator.local().group();
    const job::RankLayout* const layout = communicator.collectives().resources().layout();
    const std::vector<int> hosts =
        layout ? coll::hosts_of_members(group, group.size(), *layout) : std::vector<int>();
    std::iota(aggregators_.begin(), aggregators_.end(), 0);
    std::map<int, int> seen_on_host;
    std::vector<int> place_on_host(group.size());
    for (const int member : aggregators_)
        place_on_host[member] = seen_on_host[hosts.empty() ? 0 : hosts[member]]++;
    hosts_ = static_cast<int>(seen_on_host.size());
    storage_.spans_hosts = hosts_ > 1;
    std::ranges::stable_sort(aggregators_, {}, [&](int member) { return place_on_host[member]; });
}

auto File::unlocked(auto action) {
    const Unlocked pause(communicator_.messenger().services().lock);
    return action();
}

FileError File::agree(FileError mine) {
    Agreement agreement(communicator_.collectives());
    FileError voting = run(agreement.vote(mine));
    const bool voted = !voting;
    mine.keep_first(std::move(voting));
    mine.keep_first(run(agreement.explain(voted)));
    mine.keep_first(agreement.error());
    return mine;
}

FileError File::check_same(std::int64_t value, const char* what) {
    comm::Gathered<std::int64_t> all;
    if (FileError error = run(comm::plan_gathering(communicator_, value, all))) return error;
    const auto last_same = std::ranges::adjacent_find(all.local, std::not_equal_to());
    if (last_same == all.local.end()) return {};
    return {Fault::mismatch, 0,
            fmt::format("{} differs between ranks 0 and {}; it must be the same on all", what,
                        last_same - all.local.begin() + 1)};
}

FileError File::change_hints(const Info& info) {
    Hints hints = hints_;
    hints.take(info);
    hints.sieve_write = hints_.sieve_write;
    hints.permissions = hints_.permissions;
    hints.striping = hints_.striping;
    return share_hints(hints);
}

FileError File::share_hints(Hints hints) {
    hints.fit(hosts_, static_cast<int>(aggregators_.size()));
    if (FileError error = run(communicator_.collectives().bcast(&hints, sizeof hints, 0))) return error;
    hints_ = hints;
    return {};
}

// Rank 0 alone creates it. A rank that then cannot see it is on another file system, and must not
// write to a file of its own there.
FileError File::open(const std::string& path, int flags, const Info& info) {
    hints_.take(info);
    const auto open_with = [&](int chosen) {
        return unlocked([&] { return storage_.open(path, chosen, hints_.permissions); });
    };
    std::error_code ignored;
    absolute_path_ = std::filesystem::absolute(path, ignored);
    FileError error;
    if (rank() == 0) {
        const bool made = (flags & O_CREAT) != 0 &&
                          unlocked([&] { return create_striped(path, hints_.striping, hints_.permissions); });
        error = open_with(made ? flags & ~O_EXCL : flags);
        if (!error) hints_.striping = unlocked([&] { return storage_.striping(); });
    }
    error.keep_first(share_hints(hints_));
    error = agree(std::move(error));
    if (!error && rank() != 0) {
        error = open_with(flags & ~(O_CREAT | O_EXCL));
        if (error.number == ENOENT && (flags & O_CREAT) != 0 &&
            unlocked([&] { return nfs_server_has(path); }))
            error = open_with(flags & ~O_EXCL);
        if (error) error.message += ", though rank 0 opened its file; all ranks must see the same one";
    }
    queue_.may_block = !storage_.regular();
    return agree(std::move(error));
}

FileError File::sync(FileError earlier) {
    earlier.keep_first(unlocked([&] { return storage_.sync(); }));
    return agree(std::move(earlier));
}

FileError File::close(bool remove, FileError earlier) {
    unlocked([&] {
        if (!remove && hints_.sync_on_close != Switch::disable) earlier.keep_first(storage_.sync());
        earlier.keep_first(storage_.close());
    });
    FileError error = agree(std::move(earlier));
    abandon();
    if (remove)
        error.keep_first(
            agree(rank() == 0 ? unlocked([&] { return remove_file(absolute_path_); }) : FileError{}));
    return error;
}

FileError File::resize(std::int64_t size, bool preallocate) {
    return agree(rank() == 0 ? unlocked([&] { return storage_.resize(size, preallocate); }) : FileError{});
}

FileError File::take_turn(std::int64_t bytes, std::int64_t& position) {
    comm::Gathered<std::int64_t> all;
    FileError error = run(comm::plan_gathering(communicator_, bytes, all));
    const auto past_ranks = [&](std::ptrdiff_t ranks, std::int64_t start) {
        for (const std::int64_t length : std::span(all.local).first(ranks))
            start += std::clamp<std::int64_t>(length, 0, INT64_MAX - start);
        return start;
    };
    position = -1;
    if (!error && rank() == 0)
        error = shared_pointer_->advance(past_ranks(std::ssize(all.local), 0), position);
    error.keep_first(run(communicator_.collectives().bcast(&position, sizeof position, 0)));
    if (position < 0)
        error.keep_first({Fault::peer_failed, 0, "rank 0 lost another member of the file's group"});
    if (!error) position = past_ranks(rank(), position);
    return error;
}

Moved File::size() {
    return unlocked([&] { return storage_.size(); });
}

std::unique_ptr<Transfer> File::make_transfer(Access access, bool collective) {
    if (!collective || communicator_.local().size() == 1)
        return std::make_unique<Transfer>(communicator_.messenger(), storage_, std::move(access));
    return std::make_unique<TwoPhase>(communicator_.collectives(),
                                      std::span(aggregators_).first(hints_.aggregators), hosts_ == 1,
                                      storage_, std::move(access));
}

}  // namespace hawser::io
