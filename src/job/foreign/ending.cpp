#include "job/foreign/ending.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <thread>

#include "base/thread.hpp"
#include "job/fatal_exit.hpp"
#include "job/report.hpp"

namespace hawser::job::foreign {

void await_output_taken() {
    const auto holds_output = [](int stream) {
        struct stat file {};
        int bytes = 0;
        return fstat(stream, &file) == 0 && S_ISFIFO(file.st_mode) && ioctl(stream, FIONREAD, &bytes) == 0 &&
               bytes > 0;
    };
    for (int looks = 0; looks < 1000 && (holds_output(STDOUT_FILENO) || holds_output(STDERR_FILENO)); ++looks)
        usleep(1000);
    // srun can lose what is on its way from the node, and gives no word of its arrival.
    std::this_thread::sleep_for(std::chrono::milliseconds(250));
}

void print_error(std::string_view lines) {
    while (!lines.empty()) {
        const ssize_t written = write(STDERR_FILENO, lines.data(), lines.size());
        if (written < 0 && errno != EINTR) return;
        lines.remove_prefix(std::max<ssize_t>(written, 0));
    }
}

std::string describe_death(int rank) {
    return fmt::format("rank {} on {} died, or exited without MPI_Finalize, so the job was ended", rank,
                       own_host_name());
}

void Ending::leave(int status) const {
    if (!alarm_suffices()) {
        await_output_taken();
        pmi_client->abort(status);
    }
    _exit(status);
}

void wait_for_launcher() { std::this_thread::sleep_for(std::chrono::milliseconds(1500)); }

Result<std::unique_ptr<AlarmThread>> AlarmThread::start(Descriptor alarm, const Ending& ending,
                                                        int node_leader, bool speaks) {
    auto alarm_thread = std::make_unique<AlarmThread>(std::move(alarm), ending, node_leader, speaks);
    const auto thread = start_thread<&AlarmThread::run>("hawser-alarm", *alarm_thread);
    if (!thread) return thread.error();
    alarm_thread->thread_ = *thread;
    return alarm_thread;
}

void AlarmThread::run() const {
    Alarm alarm;
    ssize_t got = 0;
    while ((got = recv(alarm_.get(), &alarm, sizeof alarm, MSG_PEEK)) < 0 && errno == EINTR) continue;
    if (got == sizeof alarm) {
        if (alarm.status == Alarm::all_finished) return;
        if (!ending_.alarm_suffices()) wait_for_launcher();
        _exit(alarm.status);
    }
    wait_for_launcher();
    if (speaks_)
        print_line({"hawser: ", describe_death(node_leader_)});
    else if (!ending_.alarm_suffices())
        wait_for_launcher();
    ending_.leave(1);
}

}  // namespace hawser::job::foreign
