#include "spawn/socket_swap.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <string_view>

#include "base/shortage.hpp"
#include "job/wire.hpp"

namespace hawser::spawn {
namespace {

constexpr std::string_view greeting = "hawser-join-1";
constexpr std::size_t longest_description = 64 << 10;

// After a call that moved nothing. The program may have made its socket nonblocking.
Result<> await(int socket, short events) {
    if (!worth_retrying()) return Error{Fault::invalid, system_error("cannot use fd").message};
    pollfd entry{socket, events, 0};
    poll(&entry, 1, -1);
    return {};
}

Result<> write_all(int socket, std::string_view bytes) {
    while (!bytes.empty()) {
        const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
        if (sent >= 0)
            bytes.remove_prefix(sent);
        else if (Result<> ready = await(socket, POLLOUT); !ready)
            return ready;
    }
    return {};
}

Result<std::string> read_exactly(int socket, std::size_t count) {
    std::string bytes(count, '\0');
    for (std::size_t had = 0; had < count;) {
        const ssize_t got = recv(socket, bytes.data() + had, count - had, 0);
        if (got == 0) return Error{Fault::system, "the other end of fd has closed it"};
        if (got > 0)
            had += got;
        else if (const Result<> ready = await(socket, POLLIN); !ready)
            return ready.error();
    }
    return bytes;
}

}  // namespace

Result<std::string> swap_over_socket(Lock& lock, int socket, const std::string& ours) {
    const Unlocked pause(lock);
    if (const Result<> sent = write_all(socket, std::string(greeting) + job::encode(ours)); !sent)
        return sent.error();
    auto head = read_exactly(socket, greeting.size() + sizeof(std::uint32_t));
    if (!head) return head;
    const auto length = job::decode<std::uint32_t>(head->substr(greeting.size()));
    if (!head->starts_with(greeting) || !length || *length > longest_description)
        return Error{Fault::system, "the other end of fd is not in Hawser's MPI_Comm_join"};
    return read_exactly(socket, *length);
}

}  // namespace hawser::spawn
