#include "job/solo_job.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "base/settings.hpp"
#include "job/cores.hpp"
#include "job/own_launcher.hpp"
#include "job/proof.hpp"
#include "job/report.hpp"

namespace hawser::job {
namespace {

class SoloJob final : public Job {
public:
    SoloJob(std::uint64_t job_id, const Token& secret) : secret_(secret) {
        placement_.host_names = {own_host_name()};
        placement_.job_id = job_id;
        placement_.universe_size = placement_.usable_cores = usable_cores();
        std::vector<Notice> given_later;
        if (const auto settings = Settings::from_environment(given_later);
            settings && settings->universe_size != 0)
            placement_.universe_size = static_cast<int>(settings->universe_size);
    }

    const Placement& placement() const override { return placement_; }
    const Token& secret() const override { return secret_; }
    Result<std::vector<std::string>> exchange_cards(std::string_view own) override {
        return std::vector{std::string(own)};
    }
    int shared_memory() const override { return -1; }
    int descriptor() const override { return launcher_ ? launcher_->descriptor() : -1; }

    News collect_news() override {
        News news;
        if (!launcher_) return news;
        while (auto message = launcher_->channel().receive()) note(std::move(*message), news);
        if (launcher_->channel().ended())
            abort(std::max(launcher_->await_end(), 1), "was ended with the processes that it had spawned");
        return news;
    }

    Result<> ask(const Errand& errand) override {
        if (!launcher_) {
            auto started = OwnLauncher::start({protocol_version, placement_.job_id, secret_});
            if (!started) return started.error();
            launcher_.emplace(std::move(*started));
        }
        launcher_->tell(errand);
        return {};
    }

    void notify(const Notice& notice) override {
        const auto [lines, is_new] = said_.insert(describe_notice(notice, {0}, placement_.host_names));
        if (is_new) std::fputs(lines->c_str(), stderr);
    }

    [[noreturn]] void abort(int status, std::string_view reason) override {
        std::fflush(stdout);
        std::fputs(fmt::format("hawser: rank 0 {}\n", reason).c_str(), stderr);
        std::fflush(stderr);
        _exit(abort_exit_status(status));
    }

    void finish(const Counters& counters) override {
        if (counters_wanted()) std::fputs(describe_counters(counters).c_str(), stderr);
        if (!launcher_ || !launcher_->is_ours()) return;
        // As after any mpirun, nothing is left running or still to be printed.
        launcher_->tell(Finish{});
        launcher_->await_end();
    }

private:
    Placement placement_;
    Token secret_;
    std::set<std::string> said_;
    std::optional<OwnLauncher> launcher_;
};

// The variable that shows this process to be one of several that another launcher started.
const char* sign_of_foreign_launcher() {
    if (std::getenv(socket_variable)) return nullptr;  // A rank's child: mpirun sets some of these itself.
    for (const char* name :
         {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"})
        if (const char* size = std::getenv(name); size && *size)
            return std::string_view(size) == "1" ? nullptr : name;
    // PMIx keeps the size out of the environment.
    return std::getenv("PMIX_RANK") ? "PMIX_RANK" : nullptr;
}

}  // namespace

Result<std::unique_ptr<Job>> start_alone() {
    if (const char* sign = sign_of_foreign_launcher())
        return Error{Fault::invalid,
                     fmt::format("this program was started by a launcher that Hawser cannot talk to ({}={}); "
                                 "start it with Hawser's mpirun",
                                 sign, std::getenv(sign))};
    const auto job_id = random_job_id();
    if (!job_id) return job_id.error();
    const auto secret = random_token();
    if (!secret) return secret.error();
    return std::unique_ptr<Job>(std::make_unique<SoloJob>(*job_id, *secret));
}

}  // namespace hawser::job
