#include "launcher/tree/relay.hpp"

#include <fmt/format.h>
#include <sys/prctl.h>

#include <algorithm>

#include "launcher/tree/branches.hpp"
#include "launcher/tree/local_agent.hpp"

namespace hawser::launcher {
namespace {

constexpr std::size_t largest_relay_backlog = 1 << 20;

std::optional<std::string> read_exactly(std::size_t count) {
    std::string bytes(count, '\0');
    for (std::size_t had = 0; had < count;) {
        pollfd input{STDIN_FILENO, POLLIN, 0};
        poll(&input, 1, -1);
        const ssize_t got = read(STDIN_FILENO, bytes.data() + had, count - had);
        if (got <= 0) return std::nullopt;
        had += got;
    }
    return bytes;
}

Result<Invitation> read_invitation() {
    const auto length = job::decode<std::uint32_t>(read_exactly(sizeof(std::uint32_t)).value_or(""));
    const auto bytes = length && *length <= largest_frame ? read_exactly(*length) : std::nullopt;
    if (!bytes) return Error{Fault::invalid, "the launch agent must pass on its standard input, untouched"};
    auto invitation = job::decode<Invitation>(*bytes);
    if (!invitation || invitation->version != HAWSER_VERSION)
        return Error{Fault::invalid, "this host has another version of Hawser, " HAWSER_VERSION};
    return std::move(*invitation);
}

class Relay {
public:
    Relay(ChannelToAgent& agent, const Invitation& invitation)
        : invitation_(invitation),
          branches_(agent, invitation, [this](const FromAgent& news) { tell(news); }) {}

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
        if (has_login_) poller.watch(STDIN_FILENO, POLLIN, [this] { lose_login(); });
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

    void lose_login() {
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
    bool has_login_ = true;
    bool launched_ = false;
    bool held_by_parent_ = false;
    bool paused_ = false;
    bool said_done_ = false;
    bool over_ = false;
};

}  // namespace

Result<> run_relay() {
    prctl(PR_SET_NAME, "hawser-relay");
    // The login may go while the job lives.
    block_signals({SIGPIPE, SIGHUP});
    const auto invitation = read_invitation();
    if (!invitation) return invitation.error();
    auto agent = LocalAgent::start();
    if (!agent) return agent.error();
    // A launch agent's path may be relative. Whether the ranks need the directory is the agent's to say.
    std::ignore = chdir(invitation->directory.c_str());
    auto outcome = Relay(agent->channel, *invitation).run();
    agent->reap();
    return outcome;
}

}  // namespace hawser::launcher
