#include "job/foreign/pmi.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <tuple>

#include "base/descriptor.hpp"
#include "base/shortage.hpp"
#include "base/text.hpp"
#include "job/channel.hpp"
#include "job/foreign/ancestors.hpp"
#include "job/protocol.hpp"
#include "job/variables.hpp"

namespace hawser::job::foreign {
namespace {

// Slurm takes a request in one read of at most 1,024 bytes.
constexpr std::size_t longest_request = 1000;
constexpr std::size_t longest_answer = 64 << 10;
constexpr int greeting_seconds = 60;
// A long value takes several keys. Each piece starts with one of these.
constexpr char more_follows = 'm';
constexpr char last_piece = 'e';

// Empty if the line has no such NAME=value.
std::string_view field(std::string_view line, std::string_view name) {
    for (const std::string_view word : split(line, ' '))
        if (word.starts_with(name) && word.substr(name.size()).starts_with('='))
            return word.substr(name.size() + 1);
    return {};
}

// -1, as PMI has it, for what is not known.
int number_in(std::string_view text) {
    const std::int64_t number = parse_integer(text).value_or(-1);
    return number >= 0 && number <= INT32_MAX ? static_cast<int>(number) : -1;
}

class Pmi final : public PmiClient {
public:
    explicit Pmi(Descriptor socket) : socket_(std::move(socket)) {}

    // A process that has dialled is told what others find in their environment.
    Result<> introduce(std::string_view id) {
        auto said = ask(fmt::format("cmd=initack pmiid={}", id), "initack");
        // The three come on one line or on three, and `debug` is the last.
        while (said) {
            said = await("set");
            if (!said) break;
            if (!field(*said, "size").empty()) identity_.size = number_in(field(*said, "size"));
            if (!field(*said, "rank").empty()) identity_.rank = number_in(field(*said, "rank"));
            if (!field(*said, "debug").empty()) return {};
        }
        return said.error();
    }

    void read_environment() {
        identity_.rank = number_in(variable("PMI_RANK"));
        identity_.size = number_in(variable("PMI_SIZE"));
    }

    Result<> start() {
        if (identity_.rank < 0 || identity_.rank >= identity_.size || identity_.size > most_ranks)
            return Error{Fault::invalid, "its rank and size (PMI_RANK and PMI_SIZE) make no sense"};
        if (const auto said = ask("cmd=init pmi_version=1 pmi_subversion=1", "response_to_init"); !said)
            return said.error();
        greeted_ = true;
        const auto limits = ask("cmd=get_maxes", "maxes");
        if (!limits) return limits.error();
        const auto store = ask("cmd=get_my_kvsname", "my_kvsname");
        if (!store) return store.error();
        const auto application = ask("cmd=get_appnum", "appnum");
        if (!application) return application.error();
        const auto universe = ask("cmd=get_universe_size", "universe_size");
        if (!universe) return universe.error();
        longest_value_ = std::max(number_in(field(*limits, "vallen_max")), 0);
        store_ = field(*store, "kvsname");
        is_slurm_ = store_ == fmt::format("{}.{}", variable("SLURM_JOB_ID"), variable("SLURM_STEP_ID"));
        identity_.application = std::max(number_in(field(*application, "appnum")), 0);
        identity_.universe_size = number_in(field(*universe, "size"));
        return {};
    }

    Result<> put(const std::string& key, std::string_view value) override {
        const std::string text = to_base64(value);
        std::string_view rest = text;
        for (int piece = 0; piece == 0 || !rest.empty(); ++piece) {
            const std::string start = fmt::format("cmd=put {} value=", place(identity_.rank, key, piece));
            // The launcher's limit counts a final zero, and the piece's mark takes another byte.
            const std::size_t room =
                std::min(longest_value_, longest_request - std::min(longest_request, start.size()));
            if (room <= 2) return Error{Fault::invalid, "the launcher has no room for values"};
            const std::string_view part = rest.substr(0, room - 2);
            rest.remove_prefix(part.size());
            const char mark = rest.empty() ? last_piece : more_follows;
            if (const auto said = ask(fmt::format("{}{}{}", start, mark, part), "put_result"); !said)
                return said.error();
        }
        return {};
    }

    Result<> fence() override {
        // For `srun a : b`, srun's pmi2 plugin opens a socket for each program but serves only one, so the
        // fence would never end. In a heterogeneous job they share one, and the steps' names have no +.
        if (is_slurm_ && slurm_step().find('+') != std::string::npos)
            return Error{Fault::invalid,
                         "Slurm's pmi2 cannot join the programs of `srun a : b` in an ordinary "
                         "allocation; give srun --mpi=pmix, or use Hawser's mpirun"};
        const auto said = ask("cmd=barrier_in", "barrier_out");
        return said ? Result<>() : said.error();
    }

    Result<std::string> get(int rank, const std::string& key) override {
        std::string text;
        for (int piece = 0; text.size() < largest_frame_to_rank; ++piece) {
            const auto said = ask("cmd=get " + place(rank, key, piece), "get_result");
            if (!said) return said.error();
            const std::string_view value = field(*said, "value");
            if (!value.starts_with(more_follows) && !value.starts_with(last_piece)) break;
            text += value.substr(1);
            if (value.starts_with(more_follows)) continue;
            if (auto bytes = from_base64(text)) return std::move(*bytes);
            break;
        }
        return Error{Fault::invalid,
                     fmt::format("the launcher has lost or changed what rank {} gave it", rank)};
    }

    int lifeline() const override { return socket_.get(); }

    void abort(int status) override {
        std::array<char, 40> line;
        const int length = std::snprintf(line.data(), line.size(), "cmd=abort exitcode=%d\n", status);
        send(socket_.get(), line.data(), length, MSG_NOSIGNAL);
    }
    bool gives_abort_status() const override { return !is_slurm_; }

    void finalize() override { std::ignore = ask("cmd=finalize", "finalize_ack"); }

private:
    // All ranks share one store.
    std::string place(int rank, const std::string& key, int piece) const {
        return fmt::format("kvsname={} key=hawser-{}-{}-{}", store_, key, rank, piece);
    }

    Result<std::string> read_line() {
        while (unread_.find('\n') == std::string::npos) {
            if (unread_.size() > longest_answer)
                return Error{Fault::invalid, "the launcher's answer has no end"};
            pollfd entry{socket_.get(), POLLIN, 0};
            if (poll(&entry, 1, greeted_ ? -1 : 1000 * greeting_seconds) == 0)
                return Error{Fault::system, fmt::format("no answer came in {} s", greeting_seconds)};
            std::array<char, 4096> block;
            const ssize_t got = recv(socket_.get(), block.data(), block.size(), MSG_DONTWAIT);
            if (got == 0 || (got < 0 && !worth_retrying()))
                return Error{Fault::system, "the launcher has hung up"};
            unread_.append(block.data(), std::max<ssize_t>(got, 0));
        }
        std::string line = unread_.substr(0, unread_.find('\n'));
        unread_.erase(0, line.size() + 1);
        return line;
    }

    Result<std::string> await(std::string_view command) {
        auto line = read_line();
        if (!line) return line;
        const std::string_view code = field(*line, "rc");
        if (field(*line, "cmd") == command && (code.empty() || code == "0")) return line;
        return Error{Fault::system, fmt::format("the launcher answered '{:.100}'", *line)};
    }

    Result<std::string> ask(const std::string& request, std::string_view answer) {
        if (!send_all(socket_.get(), request + '\n')) return system_error("the launcher has hung up");
        return await(answer);
    }

    Descriptor socket_;
    std::string unread_;
    bool greeted_ = false;
    std::string store_;
    std::size_t longest_value_ = 0;
    bool is_slurm_ = false;  // It names its store after the step: "12.0".
};

// HOST:PORT.
Result<Descriptor> dial_manager(std::string_view address) {
    const std::size_t colon = address.rfind(':');
    const std::string host(address.substr(0, colon));
    const std::string port(address.substr(colon + 1));
    addrinfo hints{};
    hints.ai_socktype = SOCK_STREAM;
    hints.ai_flags = AI_NUMERICSERV;
    addrinfo* first = nullptr;
    if (const int code = getaddrinfo(host.c_str(), port.c_str(), &hints, &first); code != 0)
        return Error{Fault::system, fmt::format("cannot look up its address: {}", gai_strerror(code))};
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> addresses(first, freeaddrinfo);
    for (const addrinfo* each = first; each; each = each->ai_next) {
        Descriptor connection(socket(each->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
        int outcome = connect(connection.get(), each->ai_addr, each->ai_addrlen);
        while (outcome != 0 && errno == EINTR)
            outcome = connect(connection.get(), each->ai_addr, each->ai_addrlen);
        if (outcome == 0 || errno == EISCONN) return connection;
    }
    return system_error("cannot connect");
}

}  // namespace

bool has_pmi_descriptor() {
    // The number may have been closed and used again by the program. What it opens is mostly marked to
    // close on exec, and an inherited descriptor cannot be.
    const int number = number_in(variable("PMI_FD"));
    sockaddr_storage peer{};
    socklen_t peer_length = sizeof peer;
    int type = 0;
    socklen_t type_length = sizeof type;
    return number >= 0 && fcntl(number, F_GETFD) == 0 &&
           getpeername(number, reinterpret_cast<sockaddr*>(&peer), &peer_length) == 0 &&
           peer.ss_family == AF_UNIX && getsockopt(number, SOL_SOCKET, SO_TYPE, &type, &type_length) == 0 &&
           type == SOCK_STREAM;
}

Result<std::unique_ptr<PmiClient>> connect_pmi() {
    std::unique_ptr<Pmi> pmi;
    if (has_pmi_descriptor()) {
        Descriptor inherited(number_in(variable("PMI_FD")));
        fcntl(inherited.get(), F_SETFD, FD_CLOEXEC);
        pmi = std::make_unique<Pmi>(std::move(inherited));
        pmi->read_environment();
    } else {
        auto dialled = dial_manager(variable("PMI_PORT"));
        if (!dialled) return dialled.error();
        pmi = std::make_unique<Pmi>(std::move(*dialled));
        if (const auto known = pmi->introduce(variable("PMI_ID")); !known) return known.error();
    }
    if (const auto started = pmi->start(); !started) return started.error();
    return std::unique_ptr<PmiClient>(std::move(pmi));
}

}  // namespace hawser::job::foreign
