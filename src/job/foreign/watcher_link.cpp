#include "job/foreign/watcher_link.hpp"

#include "base/kernel_files.hpp"
#include "base/text.hpp"
#include "job/local_socket.hpp"
#include "job/mpirun_client.hpp"
#include "job/rank_listener.hpp"

namespace hawser::job::foreign {

WatchOffer WatcherLink::start(WatchOrder order) {
    const auto refused = [](std::string reason) { return WatchOffer{{}, std::move(reason), {}}; };
    auto [ours, theirs] = socket_pair();
    if (!ours) return refused(system_error("cannot make a socket").message);
    const auto process = run_mpirun(watcher_option, theirs.get());
    if (!process) return refused(process.error().message);
    theirs = {};
    await_exit(*process);  // It forks first, so that the program has no child that it knows nothing of.
    const std::string words = read_kernel_file("/proc/self/cmdline");
    for (const std::string_view word : split(words, '\0')) order.command.emplace_back(word);
    watcher_ = {std::move(ours), largest_frame_from_rank};
    watcher_.send_now(order);
    return watcher_.expect<WatchOffer>().value_or(refused("Hawser's mpirun did not start"));
}

void WatcherLink::confirm(const WatchOffers& offers) {
    if (offers.by_host.empty())
        watcher_ = {{}, 0};
    else
        watcher_.send_now(offers);
}

void WatcherLink::join(const std::string& socket, int rank, const Token& secret) {
    Descriptor connection = connect_to(AbstractAddress(socket));
    if (!connection) return;
    if (auto admission = ask_admission(std::move(connection), rank, secret, "the watcher", {}))
        agent_ = Channel<FromRank, ToRank>(std::move(admission->channel));
}

void WatcherLink::tell(const FromRank& message, int attachment) {
    if (!joined()) return;
    if (attachment >= 0) agent_.attach(attachment);
    agent_.send_now(message);
}

void WatcherLink::collect_questions(News& news) {
    if (!joined()) return;
    while (const auto message = agent_.receive())
        if (const auto* question = std::get_if<Question>(&*message)) news.questions.push_back(*question);
}

void WatcherLink::finish() {
    if (watcher_.descriptor() < 0) return;
    shutdown(watcher_.descriptor(), SHUT_WR);
    watcher_.await();
    watcher_ = {{}, 0};
}

}  // namespace hawser::job::foreign
