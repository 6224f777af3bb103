#include "launcher/tree/login.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cctype>
#include <csignal>

#include "base/shortage.hpp"
#include "base/text.hpp"
#include "launcher/agent/spawn.hpp"
#include "launcher/environment.hpp"
#include "launcher/tree/schedulers.hpp"

namespace hawser::launcher {
namespace {

constexpr std::size_t longest_words = 2000;

Application application_for(const Invitation& invitation, const Login::Command& command) {
    Application direct{{invitation.own_path}, invitation.environment, {}};
    direct.command.insert(direct.command.end(), command.arguments.begin(), command.arguments.end());
    if (command.on_this_host) return direct;
    const std::string& host = invitation.names[invitation.node];
    if (command.by_scheduler)
        return task_on(allocated_name(invitation.reach, host).value_or(host), invitation, direct.command);
    direct.command = login_command(invitation.reach, host, direct.command);
    return direct;
}

Result<std::array<Descriptor, 2>> open_pipe(std::size_t our_end) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) return system_error("cannot make a pipe (see `ulimit -n`)");
    fcntl(ends[our_end], F_SETFL, O_NONBLOCK);
    return std::array{Descriptor(ends[0]), Descriptor(ends[1])};
}

}  // namespace

std::string quoted_for_shell(const std::string& word) {
    constexpr std::string_view harmless = "/._+-";
    const auto plain = [&](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               harmless.find(static_cast<char>(letter)) != std::string_view::npos;
    };
    if (std::all_of(word.begin(), word.end(), plain)) return word;
    std::string quoted = "'";
    for (const char letter : word)
        quoted += letter == '\'' || letter == '!' || letter == '\\' ? fmt::format("'\\{}'", letter)
                                                                    : std::string(1, letter);
    return quoted + "'";
}

std::vector<std::string> login_command(const Reach& reach, const std::string& host,
                                       const std::vector<std::string>& words, bool with_terminal) {
    std::vector<std::string> command = reach.launch_agent;
    const bool is_ssh = command.empty();
    if (is_ssh) command = {"ssh", reach.forwards_display ? "-X" : "-x", with_terminal ? "-t" : "-T"};
    // ssh keeps the first value that it gets for an option, so the user's come before ours.
    for (const auto& [name, port] : reach.ports)
        if (name == lower_case(host)) command.insert(command.end(), {"-p", std::to_string(port)});
    command.insert(command.end(), reach.login_options.begin(), reach.login_options.end());
    // ssh gives up first, so that its own reason is the one shown.
    const auto seconds = std::max<std::int64_t>(1, reach.timeout_milliseconds / 1000 - 2);
    if (is_ssh)
        command.insert(command.end(),
                       {"-o", "BatchMode=yes", "-o", fmt::format("ConnectTimeout={}", seconds)});
    command.push_back(host);
    for (const std::string& word : words) command.push_back(quoted_for_shell(word));
    return command;
}

Result<std::unique_ptr<Login>> Login::start(const Invitation& invitation, const Command& command) {
    return run(application_for(invitation, command), command.input, command.has_output);
}

Result<std::unique_ptr<Login>> Login::run(Application application, std::string said, bool has_output) {
    take_host_variables(application.environment, host_variables());
    Program program;
    if (const auto failure = find_program(application, program)) return Error{Fault::system, failure->text};
    auto input = open_pipe(1);
    if (!input) return input.error();
    auto errors = open_pipe(0);
    if (!errors) return errors.error();
    // Whatever the remote shell prints on its way in goes nowhere, unless the command's output is wanted.
    auto output = has_output ? open_pipe(0)
                             : std::array{Descriptor(), Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC))};
    if (!output) return output.error();
    const auto process =
        spawn(program, {std::move((*input)[0]), std::move((*output)[1]), std::move((*errors)[1])}, {});
    if (!process) return process.error();
    return std::make_unique<Login>(*process, std::move((*input)[1]), std::move((*output)[0]),
                                   std::move((*errors)[0]), std::move(said));
}

Login::~Login() {
    kill(-process_, SIGKILL);
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
}

void Login::watch(Poller& poller) {
    if (!unwritten_.empty()) poller.watch(input_.get(), POLLOUT, [this] { write_input(); });
    if (errors_) poller.watch(errors_.get(), POLLIN, [this] { read_errors(); });
}

void Login::end_input() {
    unwritten_.clear();
    input_ = {};
}

void Login::write_input() {
    const ssize_t written = write(input_.get(), unwritten_.data(), unwritten_.size());
    if (written >= 0)
        unwritten_.erase(0, written);
    else if (!worth_retrying())
        unwritten_.clear();
}

bool Login::read_errors() {
    std::array<char, 64 << 10> block;
    const ssize_t got = read(errors_.get(), block.data(), block.size());
    if (got == 0) errors_ = {};
    if (got <= 0) return false;
    said_.append(block.data(), got);
    said_.erase(0, said_.size() - std::min(said_.size(), longest_words));
    return true;
}

std::optional<int> Login::status() const {
    // Left unreaped, so that its id stays ours to signal.
    siginfo_t child{};
    if (waitid(P_PID, process_, &child, WEXITED | WNOHANG | WNOWAIT) != 0 || child.si_pid == 0)
        return std::nullopt;
    return child.si_code == CLD_EXITED ? child.si_status : 128 + child.si_status;
}

std::string Login::last_words() {
    if (errors_) read_errors();
    std::string line;
    for (const std::string_view piece : split(said_, '\n'))
        line += fmt::format("{}{}", line.empty() ? "" : " / ", piece);
    return line;
}

}  // namespace hawser::launcher
