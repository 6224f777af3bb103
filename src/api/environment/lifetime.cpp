// Starting and ending MPI. The world model and all sessions share one engine.
#include "api/environment/lifetime.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "api/check/checker.hpp"
#include "api/core/modules.hpp"
#include "api/core/operation.hpp"
#include "api/diagnosis/diagnosis.hpp"
#include "api/diagnosis/unreceived.hpp"
#include "api/procedures.hpp"
#include "api/spawn/connections.hpp"
#include "api/tools/tools.hpp"
#include "base/shortage.hpp"
#include "base/thread.hpp"
#include "comm/job_shutdown.hpp"
#include "engine/engine.hpp"
#include "engine/transports.hpp"
#include "job/fatal_exit.hpp"
#include "job/report.hpp"
#include "memory/discovery.hpp"
#include "memory/staging_block.hpp"
#include "profile/recorder.hpp"

namespace hawser::api {
namespace {

using observe::Observer;

// What this process's engine is handed. The job outlives MPI_Finalize, for MPI_Abort's sake.
struct Process {
    SystemClock clock;
    std::unique_ptr<job::Job> job;
    observe::Observers observers;
    std::unique_ptr<Engine> engine;
    pid_t rank = 0;  // The process that started the engine, as against a child that it has forked.
};

// Who needs the engine. Sessions come and go on each rank apart, so no rank can tell which is the
// job's last: an engine that they have used stops only at MPI_Finalize or at exit.
struct Users {
    int sessions = 0;
    std::atomic<int> sole_session_level{MPI_THREAD_MULTIPLE};
    pid_t exit_watcher = 0;  // The process that will stop the engine at its exit.
    bool exiting = false;
    bool leaving = false;  // A thread is waiting in leave_job().
    bool voted = false;    // It has told the other ranks whether this one has a session.
} users;

// Never destroyed: other threads, and exit handlers, may still be in MPI when the process exits.
Process& process() {
    alignas(Process) static std::array<std::byte, sizeof(Process)> room;  // end_job() may have no other.
    static Process& the_process = *new (room.data()) Process;
    return the_process;
}

// What the program's own code runs out of is the program's to deal with.
void end_job_if_in_mpi() {
    const CallCounter& call_counter = *runtime.call_counter;
    if (on_own_thread()) end_job(MPI_ERR_NO_MEM, "ran out of memory");
    if (call_counter.entered == call_counter.left) return;
    std::array<char, 128> reason;
    std::snprintf(reason.data(), reason.size(), "ran out of memory in %s", call_counter.procedure.load());
    end_job(MPI_ERR_NO_MEM, reason.data());
}

template <typename T>
T or_end_job(Result<T> result) {
    if (!result) end_job(1, "cannot start MPI: " + result.error().message);
    return std::move(*result);
}

void announce(job::Job& job, const Notice& notice) {
    job.notify(notice);
    process().observers.tell_all(&Observer::on_notice, notice);
}

void start_profile(Engine& engine, observe::Observers& observers) {
    const job::Placement& placement = engine.job().placement();
    if (!placement.reported && !placement.traced) return;
    auto recorder = std::make_unique<profile::Recorder>(engine, runtime.poll_countdowns);
    profile::Recorder& observer = *recorder;
    engine.attach(std::move(recorder));  // First, since it destroys the recorder if it runs out of memory.
    observers.add(observer, observe::Follows::calls);
}

// With null, no more are sent.
void send_call_events_to(observe::Observers* observers) {
    runtime.observers = observers;
    runtime.engine->messenger().observe(observers);
}

[[noreturn]] void abort_job(int status, std::string_view reason) {
    job::exit_soon(job::abort_exit_status(status));
    if (process().job) process().job->abort(status, reason);
    job::exit_saying(status, reason);
}

void start_engine() {
    when_memory_runs_out(end_job_if_in_mpi);
    memory::when_a_copy_fails([](const std::string& reason) { abort_job(MPI_ERR_BUFFER, reason); });
    const memory::LibraryWatch library_watch;
    auto& [clock, job, observers, engine, rank] = process();
    rank = getpid();
    job = or_end_job(job ? job->join_again() : job::join());
    observers.add(event_observer(), observe::Follows::rare_events);
    observers.add(counter_observer(), observe::Follows::rare_events);
    std::vector<Notice> notices;
    Settings settings = or_end_job(starting_settings(notices));
    for (const Notice& notice : notices) announce(*job, notice);
    engine = std::make_unique<Engine>(std::move(settings), runtime.lock, clock, or_end_job(WaitSet::create()),
                                      *job);
    engine->services().notify = FunctionRef<void(const Notice&)>::to<announce>(*job);
    memory::configure_staging(engine->services().settings, &engine->services().counters);
    or_end_job(engine->open());
    or_end_job(add_transports(*engine));
    // Others may need its answers, and it their deaths, while the program computes.
    if (engine->services().settings.fault_tolerance) or_end_job(engine->start_helper());
    runtime.engine = engine.get();
    start_diagnosis(*engine, observers);
    define_datatypes();
    define_operations();
    define_communicators();
    define_sends();
    start_profile(*engine, observers);
    if (engine->services().settings.check) checking::start(*engine, observers);
    if (observers.any_follows_calls()) send_call_events_to(&observers);
}

void need_engine() {
    while (users.voted) {
        const Unlocked pause(runtime.lock);
        usleep(1000);
    }
    if (!runtime.engine) whole_or_fatal(start_engine);
}

// Two users may call from two threads at once, whatever their own thread levels. A session alone gets
// the bias only before MPI_Init, since the main thread would take it for its own.
void choose_bias() {
    const bool world_alone = runtime.phase == Phase::running && users.sessions == 0;
    const bool session_alone = runtime.phase == Phase::before_init && users.sessions == 1;
    const bool serial = world_alone ? runtime.thread_level != MPI_THREAD_MULTIPLE
                                    : session_alone && users.sole_session_level != MPI_THREAD_MULTIPLE;
    runtime.concurrent = !serial;
    serial ? runtime.lock.bias() : runtime.lock.unbias();
}

void initialize(int level) {
    if (runtime.phase != Phase::before_init)
        Call::fail(MPI_ERR_OTHER, "MPI has been {} already",
                   runtime.phase == Phase::running ? "initialised" : "finalised");
    if (level != MPI_THREAD_SINGLE && level != MPI_THREAD_FUNNELED && level != MPI_THREAD_SERIALIZED &&
        level != MPI_THREAD_MULTIPLE)
        Call::fail(MPI_ERR_ARG, "required is {}; it must be one of the MPI_THREAD_ levels", level);
    need_engine();
    runtime.engine->job().tell_agent(job::Began{true});
    publish_world();
    connect_to_parents();
    runtime.thread_level = level;
    runtime.main_thread = pthread_self();
    runtime.phase = Phase::running;
    choose_bias();
    // Many programs ask for this level, and then call from one thread.
    if (level == MPI_THREAD_MULTIPLE && users.sessions == 0) runtime.lock.bias_to_this_thread();
    process().observers.tell_all(&Observer::on_safe_point);
}

void release_objects() {
    detached_requests().clear();
    for (const Kind kind : {Kind::request, Kind::message, Kind::win}) runtime.handles.clear(kind);
    release_sends();
    for (const Kind kind : {Kind::comm, Kind::group, Kind::op, Kind::datatype}) runtime.handles.clear(kind);
    release_communicators();
}

void stop_engine(Engine& engine) {
    observe::Observers& observers = process().observers;
    observers.tell_all(&Observer::on_stopping);
    close_files();
    close_ports();
    engine.router().close();
    if (!runtime.holds && !runtime.had_error && !engine.messenger().troubled())
        name_unreceived_messages(engine);
    observers.tell_all(&Observer::on_stopped, engine.services().counters,
                       runtime.handles.find(MPI_COMM_WORLD));
    send_call_events_to(nullptr);
    observers.clear();
    release_objects();
    engine.job().finish(engine.services().counters);
    memory::configure_staging(engine.services().settings, nullptr);
    runtime.engine = nullptr;
    process().engine.reset();
}

// Collective over the job. All ranks stop their engines, or none.
void leave_job() {
    users.leaving = true;
    const struct Done {
        ~Done() { users.leaving = users.voted = false; }
    } done;
    disconnect_from_other_jobs(users.sessions > 0);
    // A rank that still has a session may need the others.
    const auto has_session = [] {
        users.voted = true;
        return users.sessions > 0;
    };
    if (!runtime.engine->job_shutdown().run(has_session)) stop_engine(*runtime.engine);
}

void leave_if_last() {
    if (!users.exiting || users.leaving || users.sessions > 0 || runtime.phase == Phase::running) return;
    std::fflush(stdout);
    while (runtime.engine) leave_job();
}

// A process that fails must not wait for ranks that may be waiting for it, and a forked child is no rank.
void at_process_exit(int status, void*) {
    if (status != 0 || getpid() != users.exit_watcher) return;
    enter_any_time("exit", [](Call&) {
        users.exiting = true;
        leave_if_last();
    });
}

void stop_at_exit() {
    if (users.exit_watcher != 0) return;
    if (on_exit(at_process_exit, nullptr) != 0) Call::fail(MPI_ERR_NO_MEM, "out of memory");
    users.exit_watcher = getpid();
}

void need_world() { Call::object(MPI_COMM_WORLD, "comm"); }

// These few read only what MPI_Init published, so they need no lock unless they fail.
int answer(const char* procedure, int* result, const char* argument, bool needs_engine, int value) {
    if (result && (!needs_engine || runtime.phase == Phase::running)) {
        *result = value;
        return MPI_SUCCESS;
    }
    return enter_any_time(procedure, [&](Call&) {
        Call::out(result, argument) = value;
        Call::engine();
    });
}

}  // namespace

void end_job(int status, std::string_view reason) {
    process().observers.tell_all(&Observer::on_abort);
    try {
        abort_job(status, reason);
    } catch (const std::bad_alloc&) {
        job::exit_saying(status, reason);
    }
}

void begin_session(int level) {
    const bool starts_engine = !runtime.engine;
    need_engine();
    if (starts_engine) runtime.engine->job().tell_agent(job::Began{false});
    stop_at_exit();
    users.sole_session_level = ++users.sessions == 1 ? level : MPI_THREAD_MULTIPLE;
    choose_bias();
    process().observers.tell_all(&Observer::on_safe_point);
}

void end_session() {
    process().observers.tell_all(&Observer::on_safe_point);
    --users.sessions;
    choose_bias();
    leave_if_last();
}

int init(int*, char***) {
    return enter_any_time("MPI_Init", [&](Call&) { initialize(MPI_THREAD_SINGLE); });
}

int init_thread(int*, char***, int required, int* provided) {
    return enter_any_time("MPI_Init_thread", [&](Call&) {
        int& level = Call::out(provided, "provided");
        initialize(required);
        level = required;
    });
}

int finalize() {
    return enter("MPI_Finalize", [&](Call&) {
        need_world();
        // A forked child may get here by its parent's exit handlers. It must leave the rank's peers alone.
        if (getpid() != process().rank) {
            runtime.phase = Phase::finalized;
            return;
        }
        process().observers.tell_all(&Observer::on_safe_point);
        delete_predefined_attributes();
        leave_job();
        withdraw_world();
        runtime.phase = Phase::finalized;
        if (!runtime.engine) return;
        stop_at_exit();
        choose_bias();
        leave_if_last();
    });
}

// Programs call it from signal handlers, which may have interrupted an MPI call or malloc.
int abort(CommHandle, int errorcode) {
    std::array<char, 48> text;
    const int length = std::snprintf(text.data(), text.size(), "called MPI_Abort with code %d", errorcode);
    const std::string_view reason(text.data(), length);
    const CallCounter& call_counter = *runtime.call_counter;
    if (!runtime.observers || call_counter.entered != call_counter.left) abort_job(errorcode, reason);
    // A report's last figures need the lock and memory. By then the launcher is ending the job anyway.
    job::exit_soon(job::abort_exit_status(errorcode));
    process().job->announce_abort(errorcode, reason);
    return enter_any_time("MPI_Abort", [&](Call&) { end_job(errorcode, reason); });
}

int initialized(int* flag) {
    return answer("MPI_Initialized", flag, "flag", false, runtime.phase != Phase::before_init);
}

int finalized(int* flag) {
    return answer("MPI_Finalized", flag, "flag", false, runtime.phase == Phase::finalized);
}

int query_thread(int* provided) {
    const int level = runtime.phase == Phase::running ? runtime.thread_level : users.sole_session_level;
    return answer("MPI_Query_thread", provided, "provided", true, level);
}

int is_thread_main(int* flag) {
    return answer("MPI_Is_thread_main", flag, "flag", true, runtime.main_thread == pthread_self());
}

}  // namespace hawser::api
