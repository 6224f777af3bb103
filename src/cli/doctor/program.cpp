#include "cli/doctor/program.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <set>

#include "base/text.hpp"
#include "cli/command.hpp"
#include "job/report.hpp"
#include "launcher/agent/executable.hpp"
#include "launcher/agent/redirect.hpp"
#include "launcher/agent/spawn.hpp"
#include "launcher/environment.hpp"
#include "launcher/redirect/refusal.h"

namespace hawser::cli::doctor {
namespace {

constexpr std::string_view arrow = " => ";
constexpr const char* rebuild_advice = "Rebuild it with Hawser's mpicc, mpicxx or mpifort.";

// What the loader says, on both streams, when it is asked to load the program and bind its symbols.
Result<std::string> ask_loader(const std::string& path, std::vector<std::string> environment) {
    launcher::set_variable(environment, "LC_ALL", "C");
    launcher::Program ldd;
    if (const auto failure = launcher::find_program({{"ldd", "-r", "--", path}, environment, ""}, ldd))
        return Error{Fault::system, failure->text};
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot make a pipe");
    const Descriptor said(ends[0]);
    const auto process =
        launcher::spawn(ldd,
                        {Descriptor(open("/dev/null", O_RDONLY | O_CLOEXEC)), Descriptor(ends[1]),
                         Descriptor(fcntl(ends[1], F_DUPFD_CLOEXEC, 0))},
                        {});
    if (!process) return process.error();
    std::string text;
    std::array<char, 4096> block{};
    for (ssize_t got = 0; (got = read(said.get(), block.data(), block.size())) > 0;)
        text.append(block.data(), got);
    waitpid(*process, nullptr, 0);
    return text;
}

std::string_view abi_of(std::string_view library) {
    if (library.starts_with("libmpi_abi.so")) return "standard";
    if (library.ends_with(".so.40")) return "openmpi";
    return library.ends_with(".so.12") || library.ends_with(".so.0") ? "mpich" : "other";
}

void add_needs(const std::string& file, std::vector<MpiNeed>& needs) {
    for (const std::string& library : launcher::Executable(file).mpi_libraries())
        needs.push_back({file, library, abi_of(library)});
}

// A library's line is "NAME => PATH (ADDRESS)".
std::vector<MpiNeed> needs_among(const std::string& program, std::string_view listing) {
    std::vector<MpiNeed> needs;
    add_needs(program, needs);
    for (const std::string_view line : split(listing, '\n')) {
        const std::size_t name_end = line.find(arrow);
        const std::size_t path = name_end == std::string_view::npos ? 0 : name_end + arrow.size();
        const std::string name(line.substr(0, name_end));
        if (!is_mpi_library(name.c_str()) && !name.starts_with("libhawser"))
            add_needs(std::string(line.substr(path, line.rfind(" (0x") - path)), needs);
    }
    return needs;
}

void add_refusal(std::string_view line, Findings& findings) {
    const std::string_view why =
        line.substr(line.find(HAWSER_REFUSAL) + std::string_view(HAWSER_REFUSAL).size());
    findings.add("program-refused", job::own_host_name(),
                 fmt::format("It would be refused: {}.", why.substr(0, why.find(HAWSER_REBUILD))),
                 rebuild_advice);
}

void judge_listing(std::string_view listing, Findings& findings) {
    constexpr std::string_view undefined = "undefined symbol: ";
    std::set<std::string> symbols;
    for (const std::string_view line : split(listing, '\n')) {
        if (line.find(HAWSER_REFUSAL) != std::string_view::npos) {
            add_refusal(line, findings);
        } else if (line.ends_with("=> not found")) {
            findings.add("missing-library", job::own_host_name(),
                         fmt::format("The loader does not find {}.", line.substr(0, line.find(arrow))),
                         "Install it, or add its folder to LD_LIBRARY_PATH.");
        } else if (line.starts_with(undefined)) {
            const std::string symbol(
                line.substr(undefined.size(), line.find_first_of(",\t") - undefined.size()));
            if (is_mpi_symbol(symbol.c_str())) symbols.insert(symbol);
        }
    }
    if (!symbols.empty())
        findings.add("missing-symbol", job::own_host_name(),
                     fmt::format("It imports what Hawser lacks, and would end where it uses that: {}.",
                                 joined(std::vector(symbols.begin(), symbols.end()), ", ")),
                     "Build it without the other MPI's own extensions.");
}

}  // namespace

Result<std::vector<MpiNeed>> examine_program(const std::string& name, Findings& findings) {
    launcher::Program program;
    if (const auto failure = launcher::find_program({{name}, launcher::own_environment(), ""}, program)) {
        if (!launcher::Executable(name).is_elf()) return usage_error(failure->text);
        program.file = name;  // A library need not be executable.
    }
    // The first listing is whole even where the second, with Hawser in place, stops at a refusal.
    const auto plain = ask_loader(program.path(), program.environment);
    if (!plain) return plain.error();
    if (const auto failure = launcher::add_redirect(program, 2)) {
        if (failure->status != refusal_status) return Error{Fault::system, failure->text};
        add_refusal(failure->text, findings);
    } else {
        const auto redirected = ask_loader(program.path(), program.environment);
        if (!redirected) return redirected.error();
        judge_listing(*redirected, findings);
    }
    return needs_among(program.path(), *plain);
}

}  // namespace hawser::cli::doctor
