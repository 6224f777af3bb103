#include "job/solo_job.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "job/cores.hpp"
#include "job/fatal_exit.hpp"
#include "job/mpirun_client.hpp"
#include "job/report.hpp"

namespace hawser::job {
namespace {

class SoloJob final : public MpirunClient {
public:
    SoloJob(std::uint64_t job_id, const Token& secret) {
        secret_ = secret;
        placement_.job_id = job_id;
        placement_.usable_cores = usable_cores();
        placement_.universe_size = universe_size_or(placement_.usable_cores);
    }

    Result<> publish_card(std::string_view) override { return {}; }
    std::optional<PeerCard> ask_for_card(int rank) override { return PeerCard{rank, {}, {}}; }
    int shared_memory() const override { return -1; }

    void notify(const Notice& notice) override {
        const auto [lines, is_new] = said_.insert(describe_notice(notice, {0}, {own_host_name()}));
        if (is_new) std::fputs(lines->c_str(), stderr);
    }

    [[noreturn]] void abort(int status, std::string_view reason) override {
        flush_standard_streams();
        print_line({"hawser: rank 0 ", reason});
        _exit(abort_exit_status(status));
    }

    void finish(const Counters& counters) override {
        if (counters_wanted()) std::fputs(describe_counters(counters).c_str(), stderr);
        finish_own_mpirun();
    }

private:
    std::set<std::string> said_;
};

}  // namespace

Result<std::unique_ptr<Job>> start_alone() {
    const auto job_id = random_job_id();
    if (!job_id) return job_id.error();
    const auto secret = random_token();
    if (!secret) return secret.error();
    return std::unique_ptr<Job>(std::make_unique<SoloJob>(*job_id, *secret));
}

}  // namespace hawser::job
