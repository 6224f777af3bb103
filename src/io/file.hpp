// A file that the members of a communicator opened together.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "comm/communicator.hpp"
#include "io/shared_pointer.hpp"
#include "io/transfer.hpp"

namespace hawser::io {

// Its functions are called under the engine's lock, and let go of it to wait. Those that are collective
// fail on every member if they fail on one.
class File {
public:
    // The communicator is the file's own, and must outlive it.
    explicit File(comm::Communicator& communicator);

    // Collective. `flags` are those of open(2).
    FileError open(const std::string& path, int flags, const Info& info);
    // No transfer may be under way. It is closed even if this fails. `earlier` is for the others to hear of.
    FileError close(bool remove, FileError earlier);
    FileError sync(FileError earlier);
    // Only once every member has made its last access, as it has after check_same().
    FileError resize(std::int64_t size, bool preallocate);
    // Every member takes those of rank 0.
    FileError change_hints(const Info& info);
    // `what` is the argument's name.
    FileError check_same(std::int64_t value, const char* what);
    // Returns `mine` if that is an error, and otherwise the error of the lowest rank that has one.
    FileError agree(FileError mine);
    // Moves the shared pointer past every member's bytes, in the order of their ranks.
    FileError take_turn(std::int64_t bytes, std::int64_t& position);

    // Local.
    Moved size();
    // Members must make the collective ones in the same order.
    std::unique_ptr<Transfer> make_transfer(Access access, bool collective);
    WorkerPool::Queue& queue() { return queue_; }
    SharedPointer& shared_pointer() { return *shared_pointer_; }
    const Hints& hints() const { return hints_; }
    // Ends whatever refers to the engine, with no word to the other members.
    void abandon() { shared_pointer_.reset(); }

private:
    auto unlocked(auto action);
    FileError share_hints(Hints hints);
    int rank() const { return communicator_.local().rank(); }

    comm::Communicator& communicator_;
    Storage storage_;
    std::string absolute_path_;  // The program may change its directory before the file is deleted.
    Hints hints_;
    std::vector<int> aggregators_;  // Every rank, the best first.
    int hosts_ = 1;
    std::optional<SharedPointer> shared_pointer_;
    WorkerPool::Queue queue_;
};

}  // namespace hawser::io
