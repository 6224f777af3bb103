#include "launcher/coordinator/options.hpp"

#include <algorithm>
#include <charconv>

#include "base/settings.hpp"
#include "base/text.hpp"
#include "launcher/coordinator/placement_options.hpp"
#include "launcher/coordinator/program_file.hpp"
#include "launcher/coordinator/runtime_options.hpp"
#include "launcher/coordinator/stream_options.hpp"
#include "launcher/coordinator/variable_options.hpp"

namespace hawser::launcher {
namespace {

Result<> read_ranks(Parser& parser) { return read_count(parser, parser.value, parser.segment().ranks); }

template <std::string CommandLine::*file>
Result<> read_file_name(Parser& parser) {
    if (parser.value.empty()) return parser.expected("a file");
    parser.line.*file = parser.value;
    return {};
}

Result<> read_ranks_per_host(Parser& parser) {
    parser.line.placement.has_pattern = false;
    return read_count(parser, parser.value, parser.line.placement.ranks_per_host);
}

Result<> read_most_hosts(Parser& parser) {
    return parser.value == "-1" ? Result<>()
                                : read_count(parser, parser.value, parser.line.placement.most_hosts);
}

Result<> read_default_host_file(Parser& parser) {
    parser.line.placement.default_host_file = parser.value == "none" ? "" : parser.value;
    return {};
}

template <bool PlacementPolicy::*flag, bool value>
Result<> read_placement_flag(Parser& parser) {
    parser.line.placement.*flag = value;
    return {};
}

// Open MPI hands its parameters to the ranks as variables, and McaParameters finds them there.
Result<> read_parameter(Parser& parser) {
    const std::string_view name = parser.value;
    if (name.empty() || name.find('=') != std::string_view::npos || !parser.next_value())
        return parser.expected("a parameter's name and its value");
    parser.line.variables.emplace_back(
        fmt::format("{}_MCA_{}", parser.option.ends_with("prtemca") ? "PRTE" : "OMPI", name), parser.value);
    return {};
}

Result<> read_parameter_files(Parser& parser) {
    if (parser.value.ends_with(".dat"))  // Intel MPI's choices of algorithms.
        parser.line.ignored.emplace_back(parser.option);
    else
        parser.line.parameter_files.emplace_back(parser.value);
    return {};
}

// -genvall, -genvnone and -genvlist, and the same without the g for one program.
template <bool for_job, bool all, bool listed>
Result<> read_forwarded(Parser& parser) {
    Forwarding& forwarding = for_job ? parser.line.forwarding : parser.segment().forwarding.emplace();
    forwarding = {all, {}};
    if (listed)
        for (const std::string_view name : split(parser.value, ',')) forwarding.names.emplace_back(name);
    return {};
}

Result<> read_exec_agent(Parser& parser) {
    const auto words = split(parser.value, ' ');
    parser.line.exec_agent.assign(words.begin(), words.end());
    return {};
}

Result<> read_display_forwarding(Parser& parser) {
    parser.line.reach.forwards_display = true;
    return {};
}

Result<> read_launch_agent(Parser& parser) {
    if (trimmed(parser.value).empty()) return parser.expected("a program");
    parser.line.reach.launch_agent = launch_agent_from(parser.value);
    return {};
}

Result<> read_universe_size(Parser& parser) {
    if (lower_case(parser.value) == "system") return {};
    if (lower_case(parser.value) == "infinite")
        return read_as(parser, "-usize", std::to_string(job::most_ranks));
    parser.line.variables.emplace_back(setting_variable("universe_size"), parser.value);
    int count = 0;
    return read_count(parser, parser.value, count);
}

Result<> read_into_setting(Parser& parser, std::string_view name) {
    parser.line.variables.emplace_back(setting_variable(name), parser.value);
    return {};
}

Result<> read_check(Parser& parser) {
    parser.line.variables.emplace_back(setting_variable("check"), "1");
    return parser.value.data() ? read_file_name<&CommandLine::findings_file>(parser) : Result<>();
}

Result<> read_ignored(Parser& parser) {
    parser.line.ignored.emplace_back(parser.option);
    return {};
}

Result<> read_directory(Parser& parser) {
    if (parser.value.empty()) return parser.expected("a directory");
    parser.segment().directory = parser.value;
    return {};
}

Result<> read_setting(Parser& parser) {
    const std::size_t equals = parser.value.find('=');
    if (equals == std::string_view::npos) return parser.expected("name=value");
    const std::string name = lower_case(parser.value.substr(0, equals));
    const std::string_view value = parser.value.substr(equals + 1);
    parser.line.variables.emplace_back(setting_variable(name), value);
    return Settings().assign(name, value);
}

Result<> read_launch_timeout(Parser& parser) {
    Duration timeout{};
    if (!read_seconds(parser, timeout) || timeout == Duration{})
        return parser.expected("a number of seconds above 0");
    parser.line.reach.timeout_milliseconds = std::chrono::ceil<std::chrono::milliseconds>(timeout).count();
    parser.line.reach.timeout_is_given = true;
    return {};
}

template <bool CommandLine::*flag, bool value>
Result<> read_flag(Parser& parser) {
    parser.line.*flag = value;
    return {};
}

// Open MPI's option takes a word, with or without an equals sign. Here it may be left out.
Result<> read_fault_tolerance(Parser& parser) {
    constexpr std::array<std::string_view, 5> on{"ulfm", "mpi", "yes", "true", "1"};
    constexpr std::array<std::string_view, 3> off{"no", "false", "0"};
    const auto among = [](const auto& words, std::string_view word) {
        return std::find(words.begin(), words.end(), word) != words.end();
    };
    // `yes` and `true` are programs too.
    const std::string_view next = parser.rest.size() > 1 ? parser.rest.front() : "";
    if (parser.value.empty() && (among(on, next) || among(off, next))) parser.next_value();
    if (!parser.value.empty() && !among(on, parser.value) && !among(off, parser.value))
        return parser.expected("ulfm, mpi or no");
    parser.line.variables.emplace_back(setting_variable("fault_tolerance"),
                                       among(off, parser.value) ? "0" : "1");
    return {};
}

Result<> read_program_file(Parser& parser) {
    if (!parser.file_views.empty()) return bad(fmt::format("{} FILE may come only once", parser.option));
    if (parser.file_words.empty()) {  // It may be a pipe, so an earlier reading of it is kept.
        auto words = words_of_program_file(std::string(parser.value));
        if (!words) return words.error();
        parser.file_words = std::move(*words);
    }
    parser.file_views.assign(parser.file_words.begin(), parser.file_words.end());
    parser.file_is_due = true;
    return {};
}

template <bool OutputPolicy::*flag>
Result<> read_output_flag(Parser& parser) {
    parser.line.output.*flag = true;
    return {};
}

Result<> read_program_folders(Parser& parser) {
    for (const std::string_view folder : split(parser.value, ':'))
        parser.segment().folders.emplace_back(folder);
    return {};
}

Result<> read_version(Parser& parser) {
    parser.line.reply = "mpirun (Hawser) " HAWSER_VERSION "\n";
    return {};
}

Result<> read_nothing(Parser&) { return {}; }
Result<> read_help(Parser& parser);

struct Option {
    std::string_view names;     // Each may be typed with one dash or two.
    std::string_view value;     // Empty if it takes none, and in brackets if it may be left out.
    std::string_view help;      // For one that is refused, what to do instead.
    Result<> (*read)(Parser&);  // Null for one that stands for another, or is refused.
    std::pair<std::string_view, std::string_view> stands_for{};  // That option, and its value.

    bool refused() const { return !read && stands_for.first.empty(); }
    Result<> apply(Parser& parser) const {
        return read ? read(parser) : read_as(parser, stands_for.first, stands_for.second);
    }
};

// docs/options.md is made from these two tables, by way of --help.
constexpr std::array options{
    Option{"-n, -np", "COUNT", "Ranks of this program (default: the hosts' slots, or 1)", read_ranks},
    Option{"-H, --host, -hosts", "HOST[:SLOTS],...", "Where this program's ranks run", read_hosts},
    Option{"-f, --hostfile, -machinefile", "FILE", "A host on each line (default: the batch job's)",
           read_host_file_name},
    Option{"-ppn, -N, -npernode", "COUNT", "Ranks on each host", read_ranks_per_host},
    Option{"--map-by", "POLICY",
           "slot (fill each host), node (take hosts in turn), socket, numa, l3cache, core, hwthread, seq or "
           "ppr:COUNT:OBJECT (add :PE=COUNT for each rank's cores)",
           read_mapping},
    Option{"--rank-by", "ORDER",
           "slot (number each host's ranks together), node (take hosts in turn), fill (number each object's "
           "ranks together) or span (take objects in turn)",
           read_ranking},
    Option{"--nolocal, -skip-launch-node", "", "Run no rank on this host",
           read_placement_flag<&PlacementPolicy::uses_own_host, false>},
    Option{"--nooversubscribe", "", "Refuse more ranks than there are slots",
           read_placement_flag<&PlacementPolicy::oversubscribes, false>},
    Option{"--universe-size, -usize", "COUNT", "The value of MPI_UNIVERSE_SIZE (default: the hosts' slots)",
           read_universe_size},
    Option{"--launch-agent", "COMMAND", "What starts a command on another host (default ssh)",
           read_launch_agent},
    Option{"--launch-timeout", "SECONDS", "Time that a host has to answer (default 9)", read_launch_timeout},
    Option{"--fan-out", "COUNT", "Hosts that one host logs in to (default 16)",
           [](Parser& parser) { return read_count(parser, parser.value, parser.line.reach.fan_out); }},
    Option{"--mca, -gmca, -omca, -gomca, -prtemca, -gprtemca, -pmixmca, -gpmixmca", "NAME VALUE",
           "An Open MPI parameter, translated", read_parameter},
    Option{"--tune, -am", "FILE,...", "Files of Open MPI's parameters, and of -x options",
           read_parameter_files},
    Option{"--app, -configfile", "FILE", "Take the programs and their options from a file, one on each line",
           read_program_file},
    Option{"-wdir, -wd", "DIRECTORY", "Where this program runs", read_directory},
    Option{"-env", "NAME VALUE", "Set a variable for this program",
           [](Parser& parser) { return read_variable(parser, parser.segment().variables); }},
    Option{"-genv", "NAME VALUE", "Set a variable for every program",
           [](Parser& parser) { return read_variable(parser, parser.line.variables); }},
    Option{"-x", "NAME[=VALUE]", "Like -genv for the first program, and like -env for a later one",
           read_export},
    Option{"--set", "NAME=VALUE", "Change one of Hawser's settings", read_setting},
    Option{"-initial-errhandler", "NAME", "mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return",
           [](Parser& parser) { return read_into_setting(parser, "initial_errhandler"); }},
    Option{"-memory-alloc-kinds", "LIST", "Kinds of memory that the program uses",
           [](Parser& parser) { return read_into_setting(parser, "memory_alloc_kinds"); }},
    Option{"--bind-to", "UNIT",
           "core, hwthread, l3cache, numa, socket or none (default: a share of the cores)",
           read_spelled<&placement::Request::bind_to>},
    Option{"--cpu-set, -cpu-list", "LIST", "The cores that the job may use on each host, as in 0-3,8",
           read_spelled<&placement::Request::cpu_set>},
    Option{"--use-hwthread-cpus", "", "Count hardware threads where cores would be counted",
           read_hwthread_cpus},
    Option{"--rankfile, -rf", "FILE", "Each rank's host and cores, in lines like: rank 0=node1 slot=0-3",
           read_rank_file_name},
    Option{"-membind", "POLICY",
           "The NUMA nodes that ranks take memory from, as in bind:0-1 and interleave:0-3",
           read_spelled<&placement::Request::membind>},
    Option{"--gpus-per-rank, -gpus-per-proc", "COUNT",
           "Show each rank only that many GPUs, the nearest to its cores",
           [](Parser& parser) { return read_count(parser, parser.value, parser.line.gpus_per_rank); }},
    Option{"--show-map", "", "Print each rank's host and CPUs, and the transports between ranks",
           read_flag<&CommandLine::show_map, true>},
    Option{"--tag-output",
           "",
           "Start each line of output with its rank",
           nullptr,
           {"-prepend-pattern", "[%r] "}},
    Option{"-prepend-pattern", "PATTERN",
           "Start each line with this, in which %r is the rank and %h its host", read_prefix},
    Option{"--timestamp-output, -prepend-timestamp", "", "Start each line with the time",
           read_output_flag<&OutputPolicy::timestamps>},
    Option{"-outfile-pattern", "FILE", "Write the ranks' output there, with %r and %h as above",
           read_output_file},
    Option{"-errfile-pattern", "FILE", "The same for their standard error", read_error_file},
    Option{"--merge-stderr-to-stdout", "", "Send the ranks' standard error where their output goes",
           read_output_flag<&OutputPolicy::merges>},
    Option{"--stdin, -s", "RANKS", "Who gets standard input: all, none, or ranks as in 0,2-4 (default 0)",
           read_input_ranks},
    Option{"--check, -check_mpi", "[=FILE]",
           "Look for mistakes in the use of MPI, and also write them to FILE as SARIF", read_check},
    Option{"--report", "FILE", "Write a web page that shows where the job's time went",
           read_file_name<&CommandLine::report_file>},
    Option{"--trace", "FILE", "Write a timeline of every MPI call, for Perfetto",
           read_file_name<&CommandLine::trace_file>},
    Option{"--timeout", "SECONDS", "End the job after this long, with status 124 (default 0: never)",
           [](Parser& parser) { return read_seconds(parser, parser.line.timeout); }},
    Option{"--grace", "SECONDS", "Time that ranks have to exit after Ctrl-C or SIGTERM (default 3)",
           [](Parser& parser) { return read_seconds(parser, parser.line.grace); }},
    Option{"--with-ft, -disable-auto-cleanup", "[ulfm]",
           "Go on when a rank dies, and give the survivors errors", read_fault_tolerance},
    Option{"--no-redirect", "", "Do not put Hawser in place of the MPI a program was built for",
           read_flag<&CommandLine::redirect, false>},
    Option{"--oversubscribe", "", "Allow more ranks than slots, as is the default", read_oversubscribe},
    Option{"--allow-run-as-root", "", "Accepted, and never needed", read_nothing},
    Option{"-h, --help", "[all]", "Print this, and with all other launchers' options too", read_help},
    Option{"-V, --version", "", "Print the version", read_version},
};

// Those of Open MPI 4 and 5, Hydra and Intel MPI that are not also mpirun's own.
constexpr std::array other_options{
    Option{"-c", "COUNT", "The same as -n", read_ranks},
    Option{"-perhost", "COUNT", "The same as -ppn", read_ranks_per_host},
    Option{"-pernode", "", "-ppn 1", nullptr, {"-ppn", "1"}},
    Option{"-machine", "FILE", "The same as --hostfile", read_host_file_name},
    Option{"-default-hostfile", "FILE", "The host file for when none is named", read_default_host_file},
    Option{"-add-host", "HOST[:SLOTS],...", "Hosts beside those of the file or the batch job",
           read_added_hosts},
    Option{"-add-hostfile", "FILE", "The same, from a file", read_added_host_file},
    Option{"-hosts-group", "RANGES", "Hosts as Slurm writes them, such as node[01-16]", read_host_ranges},
    Option{"-max-vm-size", "COUNT", "Use only the first hosts of the list", read_most_hosts},
    Option{"-order-nodes", "ORDER", "Sort the hosts by their slots: ascending or descending",
           read_host_order},
    Option{"-rankmap", "LIST", "Each rank's host by its place in the list, as in 0,0,1 or (vector,(0,2,4))",
           read_rank_map},
    Option{"-rmk", "NAME", "With user, the batch job's hosts are not used", read_resource_manager},
    Option{"-bynode, -rr", "", "--map-by node", nullptr, {"--map-by", "node"}},
    Option{"-byslot", "", "--map-by slot", nullptr, {"--map-by", "slot"}},
    Option{"-bycore", "", "--map-by core", nullptr, {"--map-by", "core"}},
    Option{"-bysocket", "", "--map-by socket", nullptr, {"--map-by", "socket"}},
    Option{"-ppr", "COUNT:OBJECT", "--map-by ppr:COUNT:OBJECT", read_pattern},
    Option{"-npersocket", "COUNT", "--map-by ppr:COUNT:socket", read_ranks_per_package},
    Option{
        "-cpus-per-proc, -cpus-per-rank", "COUNT", "--map-by :PE=COUNT",
        [](Parser& parser) { return read_count(parser, parser.value, parser.line.request.cpus_per_rank); }},
    Option{"-bind-to-core", "", "--bind-to core", nullptr, {"--bind-to", "core"}},
    Option{"-bind-to-socket", "", "--bind-to socket", nullptr, {"--bind-to", "socket"}},
    Option{"-report-bindings, -display-map, -display-devel-map, -print-rank-map, -prot", "", "--show-map",
           read_flag<&CommandLine::show_map, true>},
    Option{"-do-not-launch", "", "--show-map without the job", read_flag<&CommandLine::launches, false>},
    Option{"-launcher, -bootstrap", "NAME",
           "ssh or rsh logs in by that program, even under Slurm, and fork keeps all ranks on this host",
           read_launcher},
    Option{"-rsh", "", "-launcher rsh", nullptr, {"-launcher", "rsh"}},
    Option{"-launcher-exec, -bootstrap-exec, -r", "COMMAND", "The same as --launch-agent", read_launch_agent},
    Option{"-bootstrap-exec-args", "OPTIONS", "Options for ssh or the launch agent", read_login_options},
    Option{"-enable-x", "", "Log in with ssh -X", read_display_forwarding},
    Option{"-iface", "INTERFACE", "The setting interfaces",
           [](Parser& parser) { return read_into_setting(parser, "interfaces"); }},
    Option{"-path", "FOLDERS", "Look for this program there first", read_program_folders},
    Option{"-exec-agent", "COMMAND", "A command before each program", read_exec_agent},
    Option{"-set-env", "NAME=VALUE", "The same as -x", read_export},
    Option{"-unset-env", "NAME", "Take a variable from the ranks, or with a * at the end all that start so",
           read_unset},
    Option{"-prepend-env", "NAME[:] VALUE", "Add to the front of a variable, with that separator",
           read_prepended},
    Option{"-append-env", "NAME[:] VALUE", "Add to its end", read_appended},
    Option{"-genvall", "", "Send other hosts every variable, as is the default",
           read_forwarded<true, true, false>},
    Option{"-genvnone", "", "Send them only those that options set, and Hawser's own",
           read_forwarded<true, false, false>},
    Option{"-genvlist", "NAME,...", "Send them those too", read_forwarded<true, false, true>},
    Option{"-envall", "", "-genvall for one program", read_forwarded<false, true, false>},
    Option{"-envnone", "", "-genvnone for one program", read_forwarded<false, false, false>},
    Option{"-envlist", "NAME,...", "-genvlist for one program", read_forwarded<false, false, true>},
    Option{"-l, -prepend-rank", "", "--tag-output", nullptr, {"--tag-output", ""}},
    Option{"-output-filename, -output-directory", "FOLDER[:nocopy]",
           "Copy each rank's streams to stdout and stderr in FOLDER/1/rank.RANK, or with nocopy move "
           "them there",
           read_output_folder},
    Option{"-output", "FORM,...",
           "tag, timestamp, merge, dir=FOLDER as above, or file=NAME for NAME.1.RANK.out and .err",
           read_output_forms},
    Option{"-report-pid", "FILE",
           "Write mpirun's process id there, or with - to its output and with + to its error",
           read_file_name<&CommandLine::pid_file>},
    Option{"-runtime-options, -rtos", "LIST",
           "Open MPI 5's directives, such as recoverable, timeout=TIME and error-nonzero-status=false",
           read_runtime_options},
    Option{"-enable-recovery", "", "--with-ft", nullptr, {"--with-ft", "yes"}},
    Option{"-disable-recovery", "", "--with-ft=no", nullptr, {"--with-ft", "no"}},
    Option{"-report-child-jobs-separately",
           "",
           "A spawned rank's exit status is no failure",
           nullptr,
           {"--runtime-options", "report-child-jobs-separately"}},
    Option{"-info", "", "--version", read_version},
    Option{"-q, -quiet, -noprefix, -silent-abort, -ssh, -export, -export-all, -disable-x, -cleanup, "
           "-novm, -pmi-port",
           "", "Accepted, and never needed", read_nothing},
    Option{"-prefix, -personality", "VALUE", "Accepted, and never needed", read_nothing},
    Option{"-v, -verbose, -d, -debug-devel, -debug-daemons, -debug-daemons-file, -leave-session-attached, "
           "-get-stack-traces, -report-state-on-timeout, -display-allocation, -display-devel-allocation, "
           "-display-diffable-map, -display-topo, -output-proctable, -show-progress, -print-all-exitcodes, "
           "-profile",
           "", "Another launcher's reports on itself: ignored, with a line that says so", read_ignored},
    Option{"-disable-hostname-propagation, -do-not-resolve, -use-regexp, -fwd-mpirun-port, "
           "-enable-instant-on-support, -index-argv-by-rank",
           "", "Another launcher's tuning: ignored likewise", read_ignored},
    Option{"-demux, -localhost, -soft, -arch, -display, -topolib, -binding, -cartofile, -cf, -tmpdir, "
           "-stream-buffering",
           "VALUE", "Ignored likewise", read_ignored},
    // These are refused.
    Option{"-xml, -xml-file", "", "use --tag-output to tell the ranks' lines apart", nullptr},
    Option{"-cpu-bind", "", "use --bind-to, or --cpu-set", nullptr},
    Option{"-max-restarts, -continuous", "", "a rank is never started again; with --with-ft the others go on",
           nullptr},
    Option{"-preload-binary, -preload-files, -hybrid-hosts", "",
           "each host needs the files at the same paths as here", nullptr},
    Option{"-set-cwd-to-session-dir", "", "a job has no folder of its own; use -wdir", nullptr},
    Option{"-ompi-server, -nameserver, -report-uri, -report-events, -dvm, -hnp", "",
           "mpirun serves its own job alone, and a port's name is all that another job needs: pass it in"
           " a file",
           nullptr},
    Option{"-gdb, -gdb-args, -gtool, -gtoolfile, -tv, -xterm, -debug, -debugger, -aps, -mps", "",
           "put the tool before the program, as in mpirun -n 2 xterm -e gdb ./a.out, or use hawser "
           "attach",
           nullptr},
    Option{"-ilp64", "", "Fortran's integers must have 4 bytes", nullptr},
};

std::string describe_options(std::span<const Option> table) {
    std::string text;
    for (const Option& option : table)
        text += fmt::format("  {}\n      {}{}\n", trimmed(fmt::format("{} {}", option.names, option.value)),
                            option.refused() ? "Refused: " : "", option.help);
    return text;
}

Result<> read_help(Parser& parser) {
    if (parser.value.empty()) parser.next_value();
    parser.line.reply =
        "Usage: mpirun [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM [ARGUMENT...]]...\n\n" +
        describe_options(options);
    if (parser.value == "all")
        parser.line.reply += "\nOther launchers' options:\n" + describe_options(other_options);
    return {};
}

std::string_view without_dashes(std::string_view name) { return name.substr(name.starts_with("--") ? 2 : 1); }

Result<const Option*> find_option(std::string_view typed) {
    std::vector<std::string_view> long_names;
    for (const auto table : {std::span<const Option>(options), std::span<const Option>(other_options)})
        for (const Option& option : table)
            for (const std::string_view name : split(option.names, ',')) {
                if (without_dashes(name) == without_dashes(typed))
                    return !option.refused() ? Result<const Option*>(&option)
                                             : bad(fmt::format("Hawser has no {}; {}", typed, option.help));
                if (!option.refused() && without_dashes(name).size() > 2) long_names.push_back(name);
            }
    const auto meant = nearest(typed, long_names);
    return bad(fmt::format("unknown option '{}'; {}", typed,
                           meant ? fmt::format("did you mean '{}'?", *meant) : "see mpirun --help"));
}

}  // namespace

Result<> read_option(Parser& parser, std::string_view word) {
    const std::size_t equals = word.find('=');
    parser.option = word.substr(0, equals);
    const auto found = find_option(parser.option);
    if (!found) return found.error();
    const Option& option = **found;
    if (equals != std::string_view::npos) {
        if (option.value.empty()) return bad(fmt::format("{} takes no value", parser.option));
        parser.value = word.substr(equals + 1);
    } else if (option.value.starts_with('[')) {
        parser.value = {};
    } else if (!option.value.empty() && !parser.next_value()) {
        return bad(fmt::format("{} needs {}", parser.option, option.value));
    }
    return option.apply(parser);
}

Result<> read_as(Parser& parser, std::string_view option, std::string_view value) {
    const auto found = find_option(option);
    if (!found) return bad(fmt::format("{}: {}", parser.option, found.error().message));
    parser.value = value;
    return (*found)->apply(parser);
}

bool means_yes(std::string_view value) {
    const std::string word = lower_case(trimmed(value));
    return word.starts_with('t') || word.starts_with('y') || word.starts_with("enable") || word == "on" ||
           parse_integer(word).value_or(0) != 0;
}

Result<> read_count(Parser& parser, std::string_view text, int& field) {
    const auto count = parse_integer(text);
    if (!count || *count < 1 || *count > job::most_ranks)
        return parser.expected(fmt::format("a number from 1 to {}", job::most_ranks));
    field = static_cast<int>(*count);
    return {};
}

Result<> read_hosts(Parser& parser) {
    const auto hosts = parse_hosts(parser.value);
    if (!hosts) return hosts.error();
    parser.segment().hosts.insert(parser.segment().hosts.end(), hosts->begin(), hosts->end());
    return {};
}

Result<> read_seconds(Parser& parser, Duration& duration) {
    double seconds = -1;
    const auto [end, problem] = std::from_chars(parser.value.begin(), parser.value.end(), seconds);
    if (problem != std::errc{} || end != parser.value.end() || !(seconds >= 0 && seconds <= 1e9))
        return parser.expected("a number of seconds");
    duration = std::chrono::ceil<Duration>(std::chrono::duration<double>(seconds));
    return {};
}

}  // namespace hawser::launcher
