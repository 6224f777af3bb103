// Starting and ending MPI.
#include "api/environment/lifetime.hpp"

#include <unistd.h>

#include <cstdio>
#include <memory>

#include "api/comm/comm.hpp"
#include "api/core/modules.hpp"
#include "api/core/operation.hpp"
#include "api/procedures.hpp"
#include "coll/collectives.hpp"
#include "engine/engine.hpp"
#include "engine/transports.hpp"

namespace hawser::api {
namespace {

// What this process's engine is handed. The job outlives MPI_Finalize, for MPI_Abort's sake.
struct Process {
    SystemClock clock;
    std::unique_ptr<job::Job> job;
    std::unique_ptr<Engine> engine;
};

// Never destroyed: other threads, and exit handlers, may still be in MPI when the process exits.
Process& process() {
    static Process& the_process = *std::make_unique<Process>().release();
    return the_process;
}

template <typename T>
T or_end_job(Result<T> result) {
    if (!result) end_job(1, "cannot start MPI: " + result.error().message);
    return std::move(*result);
}

void start_engine() {
    auto& [clock, job, engine] = process();
    job = or_end_job(job::join());
    std::vector<Notice> notices;
    Settings settings = or_end_job(Settings::from_environment(notices));
    for (const Notice& notice : notices) job->notify(notice);
    engine = std::make_unique<Engine>(std::move(settings), runtime.lock, clock, or_end_job(WaitSet::create()),
                                      *job);
    or_end_job(engine->open());
    or_end_job(add_transports(*engine));
    runtime.engine = engine.get();
}

void initialize(int level) {
    if (runtime.phase != Phase::before_init)
        Call::fail(MPI_ERR_OTHER, "MPI has been {} already",
                   runtime.phase == Phase::running ? "initialised" : "finalised");
    if (level != MPI_THREAD_SINGLE && level != MPI_THREAD_FUNNELED && level != MPI_THREAD_SERIALIZED &&
        level != MPI_THREAD_MULTIPLE)
        Call::fail(MPI_ERR_ARG, "required is {}; it must be one of the MPI_THREAD_ levels", level);
    start_engine();
    define_datatypes();
    define_operations();
    define_communicators();
    define_sends();
    if (level != MPI_THREAD_MULTIPLE) runtime.lock.bias();
    runtime.thread_level = level;
    runtime.main_thread = pthread_self();
    runtime.phase = Phase::running;
}

// Sends whose requests were freed must still arrive, but one that nobody receives must not hold
// anyone up. After the first barrier every message has been offered and every receive posted; the
// second keeps senders alive until those that matched have been delivered.
void settle_with_peers(Engine& engine, Comm& world) {
    for (int round = 0; round < 2; ++round) {
        engine.progress().catch_up();
        engine.progress().wait_until([&] { return engine.messenger().settled(); });
        world.collectives().barrier().run();
    }
    engine.router().close();
}

void release_objects() {
    drop_detached_operations();
    for (const Kind kind : {Kind::request, Kind::message}) runtime.handles.clear(kind);
    release_sends();
    for (const Kind kind : {Kind::comm, Kind::group, Kind::op, Kind::datatype}) runtime.handles.clear(kind);
}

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

void end_job(int status, const std::string& reason) {
    if (process().job) process().job->abort(status, reason);
    fmt::print(stderr, "hawser: this process {}\n", reason);
    std::fflush(nullptr);
    _exit(status % 256 != 0 ? status : 1);
}

int init(int*, char***) noexcept {
    return enter("MPI_Init", [&](Call&) { initialize(MPI_THREAD_SINGLE); });
}

int init_thread(int*, char***, int required, int* provided) noexcept {
    return enter("MPI_Init_thread", [&](Call&) {
        int& level = Call::out(provided, "provided");
        initialize(required);
        level = required;
    });
}

int finalize() noexcept {
    return enter("MPI_Finalize", [&](Call&) {
        Engine& engine = Call::engine();
        delete_predefined_attributes();
        settle_with_peers(engine, Call::object(MPI_COMM_WORLD, "comm"));
        release_objects();
        engine.job().finish(engine.services().counters);
        runtime.engine = nullptr;
        process().engine.reset();
        runtime.phase = Phase::finalized;
    });
}

int abort(CommHandle, int errorcode) noexcept {
    return enter_any_time("MPI_Abort", [&](Call&) {
        end_job(errorcode, fmt::format("called MPI_Abort with code {}", errorcode));
    });
}

int initialized(int* flag) noexcept {
    return answer("MPI_Initialized", flag, "flag", false, runtime.phase != Phase::before_init);
}

int finalized(int* flag) noexcept {
    return answer("MPI_Finalized", flag, "flag", false, runtime.phase == Phase::finalized);
}

int query_thread(int* provided) noexcept {
    return answer("MPI_Query_thread", provided, "provided", true, runtime.thread_level);
}

int is_thread_main(int* flag) noexcept {
    return answer("MPI_Is_thread_main", flag, "flag", true, runtime.main_thread == pthread_self());
}

}  // namespace hawser::api
