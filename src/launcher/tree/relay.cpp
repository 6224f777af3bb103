#include "launcher/tree/relay.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <algorithm>

#include "job/variables.hpp"
#include "launcher/tree/branches.hpp"
#include "launcher/tree/local_agent.hpp"

namespace hawser::launcher {
namespace {

constexpr std::size_t largest_relay_backlog = 1 << 20;
// A launch agent may give a standard input that neither ends nor brings anything.
constexpr int milliseconds_for_input = 4000;
constexpr int no_limit = -1;

std::optional<std::string> read_exactly(std::size_t count, int milliseconds) {
    std::string bytes(count, '\0');
    for (std::size_t had = 0; had < count;) {
        pollfd input{STDIN_FILENO, POLLIN, 0};
        if (poll(&input, 1, milliseconds) == 0) return std::nullopt;
        const ssize_t got = read(STDIN_FILENO, bytes.data() + had, count - had);
        if (got <= 0) return std::nullopt;
        had += got;
    }
    return bytes;
}

// See framed().
std::optional<std::string> read_frame(int milliseconds) {
    const auto length =
        job::decode<std::uint32_t>(read_exactly(sizeof(std::uint32_t), milliseconds).value_or(""));
    return length && *length <= largest_frame ? read_exactly(*length, no_limit) : std::nullopt;
}

Result<Invitation> invitation_in(std::string_view bytes) {
    auto invitation = job::decode<Invitation>(bytes);
    if (!invitation || invitation->version != HAWSER_VERSION)
        return Error{Fault::invalid, "this host has another version of Hawser, " HAWSER_VERSION};
    return std::move(*invitation);
}

// Completes the invitation that a step's tasks share. False if the step ends without a call for this node.
bool await_summons(Invitation& invitation) {
    const std::string_view own = job::variable("SLURMD_NODENAME");
    while (const auto summons = job::decode<Summons>(read_frame(no_limit).value_or(""))) {
        const auto child = std::ranges::find(summons->children, own, &Summons::Child::name);
        if (child == summons->children.end()) continue;
        invitation.node = child->subtree.node;
        invitation.end = child->subtree.end;
        invitation.parent = summons->parent;
        invitation.parent_card = summons->parent_card;
        if (invitation.node >= std::ssize(invitation.names))
            invitation.names.resize(invitation.node + 1, child->name);
        return true;
    }
    return false;
}

class Relay {
public:
    Relay(ChannelToAgent& agent, const Invitation& invitation, bool has_login)
        : invitation_(invitation),
          branches_(agent, invitation, [this](const FromAgent& news) { tell(news); }),
          has_login_(has_login),
          must_probe_parent_(!has_login) {}

    Result<> run() {
        auto opened = branches_.open_links({[this](int, LinkMessage message) { hear_parent(message); },
                                            [this](int, const std::string& reason) { leave(reason); },
                                            {}});
        if (!opened) return opened;
        const int parent = invitation_.parent;
        auto introduced =
            branches_.links().introduce(parent, invitation_.parent_card, invitation_.names[parent]);
        if (!introduced) return introduced;
        branches_.grow();
        while (!over_) turn();
        branches_.dismiss();
        return outcome_;
    }

private:
    void turn() {
        const bool behind =
            held_by_parent_ || branches_.links().backlog(invitation_.parent) > largest_relay_backlog;
        if (launched_ && behind != paused_) branches_.send(PauseOutput{paused_ = behind});
        if (branches_.done() && !std::exchange(said_done_, true)) tell(Done{});
        Poller poller;
        if (has_login_) poller.watch(STDIN_FILENO, POLLIN, [this] { read_login(); });
        if (branches_.links().has_heard(invitation_.parent) && std::exchange(must_probe_parent_, false))
            branches_.links().doubt(invitation_.parent);
        branches_.watch(poller);
        await_first_word(poller);
        poller.wait();
    }

    // Gives up while the parent still listens to the login, which carries the reason.
    void await_first_word(Poller& poller) {
        Links& links = branches_.links();
        if (links.has_heard(invitation_.parent)) return;
        poller.at(started_ + std::chrono::milliseconds(invitation_.reach.timeout_milliseconds / 2), [&] {
            if (!over_ && !links.has_heard(invitation_.parent)) leave(links.obstacles(invitation_.parent));
        });
    }

    void tell(const FromAgent& news) { branches_.links().send(invitation_.parent, news); }

    void hear_parent(LinkMessage& message) {
        if (std::holds_alternative<Shutdown>(message)) over_ = true;
        auto* order = std::get_if<ToAgent>(&message);
        if (!order) return;
        if (const auto* pause = std::get_if<PauseOutput>(order)) {
            held_by_parent_ = pause->paused;
            return;
        }
        launched_ |= std::holds_alternative<Launch>(*order);
        branches_.send(*order);
    }

    // In a step, what comes is for other tasks.
    void read_login() {
        std::array<char, 4096> unwanted;
        if (read(STDIN_FILENO, unwanted.data(), unwanted.size()) > 0) return;
        has_login_ = false;
        if (branches_.links().has_heard(invitation_.parent))
            branches_.links().doubt(invitation_.parent);
        else
            leave("the login ended first");
    }

    void leave(const std::string& reason) {
        over_ = true;
        branches_.links().forget(invitation_.parent);
        outcome_ = Error{Fault::peer_failed,
                         fmt::format("{} cannot reach {}: {}", invitation_.names[invitation_.node],
                                     invitation_.names[invitation_.parent], reason)};
    }

    const Invitation& invitation_;
    Branches branches_;
    Result<> outcome_;
    SteadyClock::time_point started_ = SteadyClock::now();
    bool has_login_;  // Its standard input, whose end tells that the parent may have died.
    bool must_probe_parent_;
    bool launched_ = false;
    bool held_by_parent_ = false;
    bool paused_ = false;
    bool said_done_ = false;
    bool over_ = false;
};

Result<int> serve(const Invitation& invitation, bool has_login) {
    auto agent = LocalAgent::start();
    if (!agent) return agent.error();
    // A launch agent's path may be relative. Whether the ranks need the directory is the agent's to say.
    std::ignore = chdir(invitation.directory.c_str());
    const Result<> outcome = Relay(agent->channel, invitation, has_login).run();
    agent->reap();
    return outcome ? Result<int>(0) : outcome.error();
}

}  // namespace

Result<int> run_relay(std::span<const std::string> arguments) {
    prctl(PR_SET_NAME, "hawser-relay");
    // The login may go while the job lives.
    block_signals({SIGPIPE, SIGHUP});
    const bool in_step = arguments.front() == step_option;
    if (in_step && job::variable("SLURM_LOCALID") != "0") return 0;
    const bool by_file = arguments.size() > 1;
    std::optional<std::string> bytes;
    if (by_file) {
        auto read = InvitationFile::read(arguments.subspan(1));
        if (!read) return read.error();
        bytes = std::move(*read);
    } else {
        bytes = read_frame(in_step ? no_limit : milliseconds_for_input);
    }
    if (!bytes) return no_input_status;
    auto invitation = invitation_in(*bytes);
    if (!invitation) return invitation.error();
    if (in_step && !await_summons(*invitation)) return 0;
    return serve(*invitation, !by_file);
}

}  // namespace hawser::launcher
