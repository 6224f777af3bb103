// Ending a job that another launcher started.
#pragma once

#include <pthread.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "base/descriptor.hpp"
#include "job/foreign/pmi_client.hpp"

namespace hawser::job::foreign {

// Writes to standard error without stdio, whose lock another thread may hold for ever.
void print_error(std::string_view lines);
// Before the job is ended: MPICH's mpiexec drops what is still in a rank's pipes when it hears of that.
void await_output_taken();

// The line for a death on this host.
std::string describe_death(int rank);

// The node leader writes this once, to a socket that all of its host's ranks peek at.
struct Alarm {
    static constexpr int all_finished = -1;
    int status = all_finished;
};

// How a rank makes the job end.
struct Ending {
    // Whether the alarm alone should end the job. That is so where it reaches every rank, and where asking
    // the launcher would replace the ranks' exit status with that of being killed.
    bool alarm_suffices() const {
        return !pmi_client ||
               (!pmi_client->gives_abort_status() && std::cmp_equal(host_size, pmi_client->identity().size));
    }
    // Exits, having asked the launcher to end the other ranks if the alarm does not.
    [[noreturn]] void leave(int status) const;

    PmiClient* pmi_client = nullptr;  // Null once it has been finalised.
    std::size_t host_size = 0;        // Zero until it is known.
};

// Most launchers end the job at a death, and then give the dead rank's status. This lets them go first.
void wait_for_launcher();

// A thread that ends its process at the alarm, or at the node leader's death, whatever the program is doing.
class AlarmThread {
public:
    // One rank of each host `speaks`: it prints the line that says that the node leader has died.
    static Result<std::unique_ptr<AlarmThread>> start(Descriptor alarm, const Ending& ending, int node_leader,
                                                      bool speaks);

    AlarmThread(Descriptor alarm, const Ending& ending, int node_leader, bool speaks)
        : alarm_(std::move(alarm)), ending_(ending), node_leader_(node_leader), speaks_(speaks) {}
    // Returns when every rank of the host has finished.
    void await_end() const { pthread_join(thread_, nullptr); }

private:
    void run() const;

    Descriptor alarm_;
    Ending ending_;
    int node_leader_;
    bool speaks_;
    pthread_t thread_{};
};

}  // namespace hawser::job::foreign
