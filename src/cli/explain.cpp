// `hawser explain`: a notice at length.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "base/notices.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/output.hpp"
#include "job/report.hpp"

namespace hawser::cli {
namespace {

struct Explanation {
    NoticeId id;
    std::string_view summary;
    std::string_view cause;
    std::string_view action;  // What Hawser did.
    std::string_view remedy;
};

constexpr std::array explanations{
    Explanation{
        NoticeId::unknown_setting, "A variable starts with HAWSER_ and is not a setting",
        "The environment has a variable whose name starts with HAWSER_, but no setting has that name. It is "
        "misspelt, or meant for another version of Hawser.",
        "It ignored the variable. The setting that was meant has the value that it would have had anyway.",
        "Correct the name or unset the variable. `hawser info` lists the settings, with the value of each "
        "and where that came from."},
    Explanation{
        NoticeId::over_budget, "Ranks wait for each other to receive, and the buffers are full",
        "Each rank has `eager_budget` bytes for messages that arrive before their receives. Some ranks had "
        "used theirs up, and had stopped receiving while a sender waited for room. The program relies on MPI "
        "to "
        "buffer its sends, which the standard does not promise.",
        "It let small messages go over the budget, so that the job could go on. No "
        "message was lost or reordered, but those ranks' memory grows with every message that waits.",
        "Post receives before the sends that match them, with MPI_Irecv or MPI_Sendrecv. If the program "
        "cannot change, raise `eager_budget`, as with `mpirun --set eager_budget=256M`."},
    Explanation{
        NoticeId::link_failed, "A network link between two hosts failed",
        "A connection to another host was reset, or what was sent on it went unanswered. The usual causes "
        "are a cable, a switch port, a driver that reset its device, or a new firewall rule.",
        "It moved the traffic to another rail, or kept reconnecting where there was none, and sent again "
        "whatever had not been acknowledged. Each message arrives once and in order. The failed link is "
        "used again when it returns. A peer that no rail reaches for `grace_seconds` counts as failed.",
        "Run `hawser doctor -H A,B` with the two hosts' names to see which rails work. Look at `ip link` and "
        "the kernel's log on both. `--set interfaces=^NAME` leaves a bad rail out until it is mended."},
    Explanation{
        NoticeId::locked_memory, "RDMA is short of locked memory",
        "An RDMA device reaches only memory that is registered with it, and the kernel counts that memory "
        "against `ulimit -l`. The limit, or the `registered_memory` setting, is lower than this job needs. "
        "Ranks on other hosts inherit their limit from sshd or the scheduler's daemon, not from your shell.",
        "It released idle registrations, moved messages in smaller pieces or through buffers that were "
        "already registered, or left RDMA for another transport. The results are the same, but come slower.",
        "Put `* - memlock unlimited` in /etc/security/limits.conf, and `LimitMEMLOCK=infinity` in the "
        "systemd unit of sshd or slurmd. In a container, use `--ulimit memlock=-1`. `hawser doctor "
        "--hostfile FILE` shows the limit that ranks get on each host."},
    Explanation{
        NoticeId::peer_unreachable, "No transport leads from one rank to another",
        "A rank had to talk to another, and every transport declined; the notice gives each one's reason. "
        "Either the `transports` or `interfaces` setting leaves out the only way, or the two hosts share no "
        "network.",
        "It gave an error to each call that needs that rank. By default such an error ends the job.",
        "`hawser info` shows the two settings and where their values came from. `hawser doctor --hostfile "
        "FILE` shows which hosts reach each other, and on which rails."},
    Explanation{
        NoticeId::deadlock, "Every rank waits for another, so the job can never go on",
        "Each rank is blocked in an MPI call that only another rank can end, no message is on its way, and "
        "no other thread may call MPI. The usual causes are receives that all come before their sends, "
        "large sends that all come before their receives, a wrong tag, source or communicator, and a "
        "collective call that some rank leaves out.",
        "It listed a cycle of waits, each rank's call, and any message or collective call that nearly "
        "matches. It left the job running, unless `end_on_deadlock` is set.",
        "Start from the cycle. Compile with -g to have source lines. `hawser ps --json` gives each rank's "
        "process id for a debugger. In batch jobs, set `end_on_deadlock` so that no time is wasted."},
    Explanation{
        NoticeId::collective_mismatch, "Members of a communicator made different collective calls",
        "All members must make the same collective calls in the same order, with the same root and amount "
        "of data. At MPI_Finalize, their latest calls or their numbers of calls differed.",
        "Nothing: the calls had returned. Small ones can do so without having met, with data from another "
        "call or none. With more data or more ranks, the same program may hang.",
        "Look for a collective call under a condition that depends on the rank, or a root or count that "
        "each rank works out for itself."},
    Explanation{
        NoticeId::unreceived_messages, "Messages were sent that no receive ever matched",
        "A rank reached the end of MPI_Finalize with messages that it had not received. MPI requires every "
        "send to be matched before then.",
        "It dropped them. The exit status is the program's own.",
        "Compare the tags, ranks and communicators of the sends and the receives, and how often each is "
        "made. `mpirun --check` gives the line of each such send."},
    Explanation{
        NoticeId::probably_stuck, "No rank has sent anything for a long time",
        "Every rank waits in MPI or polls, and none has sent a message for `stuck_seconds`. That proves no "
        "deadlock: a rank that polls may give up, and a thread that is outside MPI may yet call it.",
        "It said what each rank is doing, and left the job running.",
        "Look for the rank that the others wait for, and why it does not send. If the job is only waiting "
        "for something outside MPI, raise `stuck_seconds`, or set it to 0."},
    Explanation{
        NoticeId::settings_file, "A settings file has a line that cannot be used",
        "A line of etc/hawser.conf or ~/.config/hawser.conf is not `name = value`, names no setting, or has "
        "a value that its setting does not take. Or the whole file is unreadable or too large.",
        "It ignored that line, or that file, and applied the rest.",
        "Correct the line that the notice names, or start it with # to make it a comment. `hawser info` "
        "lists the settings, the files that were read, and the line that each value came from."},
    Explanation{
        NoticeId::mtu_mismatch, "A link passes small packets and drops large ones",
        "An interface's MTU is more than a switch, a tunnel or the other host's interface carries, and "
        "nothing "
        "on the way reports that. Pings and logins work over such a link, but a transfer stalls.",
        "It found this when it connected, by sending one packet of full size each way. It does without the "
        "link while there is another, and tries it again at growing intervals. With no other, it uses "
        "smaller packets. No data was lost.",
        "Give the interfaces and the switches between them the same MTU. `ping -M do -s SIZE HOST` shows the "
        "largest size that passes."},
    Explanation{
        NoticeId::peer_silent, "A host has not answered since it was first needed",
        "A rank has tried every interface for some seconds, and no connection to its peer has come about. A "
        "firewall may drop the packets, or the hosts may share none of the networks that they may use.",
        "It goes on trying for `grace_seconds`. After that, calls that involve the peer fail.",
        "The notice gives each address and port that was tried. Open a range of ports in the firewall and "
        "name it in the `ports` setting, or correct `interfaces`. `hawser doctor --host A,B` tries every "
        "way."},
    Explanation{
        NoticeId::slow_network, "A host has a fast device, but reaches a peer by TCP",
        "The host has an active InfiniBand or RoCE port, or a Slingshot, EFA or Omni-Path adapter. Its "
        "library is missing, it refused to start, or the peer has no such device or does not answer on it.",
        "It uses TCP for that peer. The results are the same, but messages take longer.",
        "The notice gives the reason, and `hawser doctor --host A,B` checks both ends. If TCP is what you "
        "want, say so with `transports=^verbs,ofi`."},
    Explanation{
        NoticeId::never_joined, "Ranks behind a wrapper ended without joining the job",
        "The command has a wrapper that can hide a program from mpirun, such as `env -i`, sudo or Docker, "
        "and the "
        "ranks ended without calling Hawser's MPI_Init. If they ran an MPI program, each was a job of one.",
        "It leaves the exit status alone, since the program may have had no need of MPI.",
        "Have the wrapper keep the environment and the network namespace, or put `hawser run` after it. Use "
        "a "
        "container runtime that has no daemon, or run mpirun inside the container. `--no-redirect` turns "
        "this "
        "notice off."},
};

Json::Value as_json(const Explanation& explanation) {
    Json::Value entry;
    entry["id"] = job::notice_name(explanation.id);
    entry["summary"] = json_text(explanation.summary);
    entry["cause"] = json_text(explanation.cause);
    entry["action"] = json_text(explanation.action);
    entry["remedy"] = json_text(explanation.remedy);
    return entry;
}

void list_notices(bool json) {
    Table table({"ID", "Meaning"});
    Json::Value document;
    for (const Explanation& explanation : explanations) {
        table.add({job::notice_name(explanation.id), std::string(explanation.summary)});
        document["notices"].append(as_json(explanation));
    }
    json ? print_json(document) : print(table.text());
}

Result<const Explanation*> find_explanation(const std::string& typed) {
    std::string wanted = lower_case(typed);
    std::replace(wanted.begin(), wanted.end(), '_', '-');
    std::vector<std::string> names;
    for (const Explanation& explanation : explanations)
        if (names.emplace_back(job::notice_name(explanation.id)) == wanted) return &explanation;
    const std::vector<std::string_view> known(names.begin(), names.end());
    return usage_error(fmt::format("there is no notice '{}'; {}", typed,
                                   suggestion(wanted, known, "`hawser explain` lists them")));
}

Result<int> explain(const Arguments& arguments) {
    if (arguments.operands.empty()) {
        list_notices(arguments.has("--json"));
        return 0;
    }
    const auto found = find_explanation(arguments.operands[0]);
    if (!found) return found.error();
    const Explanation& notice = **found;
    if (arguments.has("--json"))
        print_json(as_json(notice));
    else
        print(fmt::format("{}: {}\n\nCause\n{}\nWhat Hawser did\n{}\nWhat you can do\n{}",
                          job::notice_name(notice.id), notice.summary, wrapped(notice.cause, 2),
                          wrapped(notice.action, 2), wrapped(notice.remedy, 2)));
    return 0;
}

constexpr std::array explain_options{json_option};

}  // namespace

const Command explain_command{.name = "explain",
                              .operands = "[ID]",
                              .summary = "Explain a notice that a job printed",
                              .details = "Without an ID, list the notices.",
                              .options = explain_options,
                              .most_operands = 1,
                              .run = explain};

}  // namespace hawser::cli
