#include "api/check/reporter.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "api/core/runtime.hpp"
#include "job/fatal_exit.hpp"

namespace hawser::api::checking {
namespace {

void fail_at_exit() {
    static pid_t failing = 0;
    if (std::exchange(failing, getpid()) != 0) return;
    on_exit(
        [](int status, void*) {
            // A second exit() runs the remaining handlers, and its status is the one that counts.
            if (status == 0 && getpid() == failing) std::exit(1);
        },
        nullptr);
}

}  // namespace

std::string name_of(const Comm& comm) { return comm.name.empty() ? "an unnamed communicator" : comm.name; }

Caller Reporter::here(const char* procedure) {
    const job::Place& place = call_sites_.here(&runtime.lock);
    Site& site = sites_[&place];
    site.place = &place;
    ++site.calls;
    return {procedure, &site};
}

void Reporter::report(FindingId id, std::string what, std::vector<job::Party> parties) {
    const job::Finding finding{id, std::move(what), std::move(parties)};
    if (!reported_.insert(finding.likeness()).second) return;
    if (finding.row().severity == job::Severity::error && !job_.agent_sets_status()) fail_at_exit();
    if (job_.has_agent()) return job_.tell_agent(finding);
    if (id == FindingId::failed_call) return;  // The error itself is about to be printed.
    const std::string lines = job::describe_finding(finding);
    job::print_line({std::string_view(lines).substr(0, lines.size() - 1)});
}

}  // namespace hawser::api::checking
