#include "job/mpirun_client.hpp"

#include <spawn.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/kernel_files.hpp"
#include "base/prefix.hpp"
#include "job/local_socket.hpp"

namespace hawser::job {

// Its own process group keeps it from the terminal's signals, which are the program's to handle.
Result<pid_t> run_mpirun(const char* option, int input) {
    const auto prefix = own_prefix();
    if (!prefix) return prefix.error();
    std::string path = *prefix + "/bin/mpirun";
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    for (const int descriptor : numbered_entries("/proc/self/fd"))
        if (descriptor > STDERR_FILENO) posix_spawn_file_actions_addclose(&actions, descriptor);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
    std::string argument = option;
    std::array<char*, 3> words{path.data(), argument.data(), nullptr};
    pid_t process = 0;
    const int error = posix_spawn(&process, path.c_str(), &actions, &attributes, words.data(), environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (error == 0) return process;
    errno = error;
    return system_error("cannot run " + path);
}

int await_exit(pid_t process) {
    int status = 0;
    while (waitpid(process, &status, 0) < 0)
        if (errno != EINTR) return 1;  // The program has reaped it.
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

std::vector<int> MpirunClient::descriptors() const {
    return mpirun_.descriptor() < 0 ? std::vector<int>() : std::vector{mpirun_.descriptor()};
}

News MpirunClient::collect_news() {
    News news;
    if (mpirun_.descriptor() < 0) return news;
    while (auto message = mpirun_.receive()) {
        if (const auto* death = std::get_if<Death>(&*message)) news.deaths.push_back(*death);
        if (const auto* question = std::get_if<Question>(&*message)) news.questions.push_back(*question);
        if (auto* answer = std::get_if<Answer>(&*message)) news.answers.push_back(std::move(*answer));
        if (auto* card = std::get_if<PeerCard>(&*message)) news.cards.push_back(std::move(*card));
    }
    if (mpirun_.ended() && own_mpirun_ != 0)
        abort(std::max(await_exit(own_mpirun_), 1), "was ended with the processes that it had spawned");
    // The launcher was killed before it could end this process, which must not outlive it.
    if (mpirun_.ended()) raise(SIGKILL);
    return news;
}

Result<> MpirunClient::ask(const LauncherRpc& rpc) {
    if (mpirun_.descriptor() < 0) {
        auto [ours, theirs] = socket_pair();
        if (!ours) return system_error("cannot make a socket for mpirun");
        const auto process = run_mpirun(singleton_option, theirs.get());
        if (!process) return process.error();
        own_mpirun_ = *process;
        mpirun_ = {std::move(ours), largest_frame_to_rank};
        mpirun_.send(SingletonHello{protocol_version, placement_.job_id, secret_});
    }
    mpirun_.send_now(rpc);
    return {};
}

void MpirunClient::finish_own_mpirun() {
    if (own_mpirun_ == 0 || is_forked_child()) return;
    mpirun_.send_now(Finish{});
    await_exit(own_mpirun_);
}

}  // namespace hawser::job
