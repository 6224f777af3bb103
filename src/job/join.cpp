// A rank's side of the conversation with its launcher.
#include <fmt/format.h>
#include <stdio_ext.h>
#include <sys/stat.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/text.hpp"
#include "job/fatal_exit.hpp"
#include "job/foreign/ancestors.hpp"
#include "job/foreign/detection.hpp"
#include "job/local_socket.hpp"
#include "job/lost_variables.hpp"
#include "job/mpirun_client.hpp"
#include "job/rank_listener.hpp"
#include "job/report.hpp"
#include "job/solo_job.hpp"
#include "job/variables.hpp"

namespace hawser::job {
namespace {

// A job that Hawser's mpirun has started.
class LaunchedJob final : public MpirunClient {
public:
    LaunchedJob(Admission admission, const Token& secret) : memory_(std::move(admission.memory)) {
        placement_ = std::move(admission.welcome.placement);
        secret_ = secret;
        mpirun_ = Channel<FromRank, ToRank>(std::move(admission.channel));
        placement_.common_ancestor = peer_of(mpirun_.descriptor()).pid;
    }

    int shared_memory() const override { return memory_.get(); }
    bool has_agent() const override { return true; }
    bool agent_sets_status() const override { return true; }

    void tell_agent(const FromRank& message, int attachment) override {
        if (is_forked_child()) return;
        if (attachment >= 0) mpirun_.attach(attachment);
        mpirun_.send_now(message);
    }

    Result<> publish_card(std::string_view own) override {
        if (own.size() > largest_card)
            return Error{Fault::invalid, fmt::format("a rank's addresses take {} bytes, over the limit of {}",
                                                     own.size(), largest_card)};
        mpirun_.send_now(BusinessCard{std::string(own)});
        return {};
    }

    std::optional<PeerCard> ask_for_card(int rank) override {
        mpirun_.send_now(CardQuery{rank});
        return std::nullopt;
    }

    void notify(const Notice& notice) override {
        mpirun_.send_now(Notify{{notice.id, notice.text.substr(0, longest_text)}});
    }

    void announce_abort(int status, std::string_view reason) override {
        // The launcher's SIGTERM must not cut short what follows; its SIGKILL may.
        std::signal(SIGTERM, SIG_IGN);
        if (aborting_.exchange(true)) return;
        // If the message cannot be sent, the launcher still gets the printed line and the exit status.
        if (!mpirun_.send_from_anywhere<Abort>(status, reason.substr(0, longest_text)))
            print_line({fatal_line_start, reason});
        flush_standard_streams();
    }

    [[noreturn]] void abort(int status, std::string_view reason) override {
        announce_abort(status, reason);
        // This comes last, since it can block on a stream that another thread is reading.
        std::fflush(nullptr);
        _exit(abort_exit_status(status));
    }

    void finish(const Counters& counters) override {
        if (is_forked_child()) return;
        Finish message;
        if (counters_wanted()) message.counters.assign(counters.values.begin(), counters.values.end());
        mpirun_.send_now(message);
    }

private:
    Descriptor memory_;
    std::atomic<bool> aborting_{false};
};

// stdio holds whole blocks back from a pipe, and they are lost when the rank crashes or is ended.
void buffer_output_by_line() {
    struct stat output {};
    const bool unbuffered = __fbufsize(stdout) == 1;
    if (unbuffered || fstat(STDOUT_FILENO, &output) != 0 || !S_ISFIFO(output.st_mode)) return;
    setlinebuf(stdout);
    std::fflush(stdout);
}

}  // namespace

Result<std::unique_ptr<Job>> join() {
    if (variable(socket_variable).empty() && !foreign::other_launcher_is_nearer())
        if (const auto recovered = recover_lost_variables(); !recovered) return recovered.error();
    if (foreign::launcher_variable(socket_variable).empty() || foreign::other_launcher_is_nearer()) {
        auto job = foreign::join_without_mpirun();
        if (job && (*job)->placement().size > 1) buffer_output_by_line();
        return job;
    }
    const auto secret = token_from_hex(variable(secret_variable));
    const auto rank = parse_integer(variable(rank_variable));
    if (!secret || !rank || *rank < 0 || *rank >= most_ranks)
        return Error{Fault::invalid, fmt::format("{}, which mpirun sets, is missing or has been changed",
                                                 secret ? rank_variable : secret_variable)};
    Descriptor connection = connect_to(AbstractAddress(variable(socket_variable)));
    if (!connection)
        return system_error(fmt::format(
            "cannot reach the mpirun that {} names (it has ended, or is in another network namespace)",
            socket_variable));
    auto admission = ask_admission(std::move(connection), static_cast<int>(*rank), *secret, "mpirun",
                                   fmt::format("was {} or {} changed?", secret_variable, rank_variable));
    if (!admission) return admission.error();
    if (admission->welcome.rank_is_taken) return start_alone();
    buffer_output_by_line();
    return std::unique_ptr<Job>(std::make_unique<LaunchedJob>(std::move(*admission), *secret));
}

}  // namespace hawser::job
