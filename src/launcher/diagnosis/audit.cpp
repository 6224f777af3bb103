#include "launcher/diagnosis/audit.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace hawser::launcher {
namespace {

constexpr std::size_t most_named = 6;

}  // namespace

std::string describe_call(const job::CollectiveCall& call) {
    std::vector<std::string> terms;
    if (call.root != job::unspecified) terms.push_back(fmt::format("root {}", call.root));
    if (call.bytes != job::unspecified) terms.push_back(fmt::format("{} bytes", call.bytes));
    return printable(call.procedure) + (terms.empty() ? "" : fmt::format(" ({})", joined(terms, ", ")));
}

void Audit::add(int process, const job::Communicator& communicator) {
    Account& account =
        accounts_.try_emplace(communicator.identity(), Account{communicator, {}, {}}).first->second;
    account.by_total[communicator.collective_calls].insert(process);
    std::uint64_t place = communicator.collective_calls - communicator.latest_calls.size();
    for (const job::CollectiveCall& call : communicator.latest_calls)
        account.calls[++place][call].insert(process);
}

std::string Audit::disagreement(const Account& account, const Names& names) {
    for (const auto& [place, callers] : account.calls) {
        if (callers.size() == 1) continue;
        std::map<int, std::string> versions;  // By first caller.
        for (const auto& [call, processes] : callers)
            versions[*processes.begin()] =
                fmt::format("{} called {}", names.processes(processes), describe_call(call));
        std::vector<std::string> named;
        for (const auto& [first, version] : versions)
            if (named.size() < most_named) named.push_back(version);
        if (versions.size() > most_named) named.emplace_back("and others differ too");
        return fmt::format("Collective call {} on {} differs: {}.", place,
                           names.communicator(account.communicator), joined(named, "; "));
    }
    return "";
}

std::string Audit::absence(const Account& account, const Names& names) {
    if (account.by_total.size() == 1) return "";
    const auto& [fewest, absent] = *account.by_total.begin();
    std::set<int> present;
    for (const auto& [total, processes] : account.by_total)
        if (total != fewest) present.insert(processes.begin(), processes.end());
    const auto missed = account.calls.find(fewest + 1);
    return fmt::format("Collective call {} on {}{} was made by {}, but not by {}.", fewest + 1,
                       names.communicator(account.communicator),
                       missed == account.calls.end()
                           ? ""
                           : fmt::format(", {},", describe_call(missed->second.begin()->first)),
                       names.processes(present), names.processes(absent));
}

std::vector<std::string> Audit::findings(
    const Names& names, const std::function<bool(const job::Communicator&)>& complete) const {
    std::vector<std::string> found;
    for (const auto& [identity, account] : accounts_) {
        std::string finding = disagreement(account, names);
        if (finding.empty() && complete(account.communicator)) finding = absence(account, names);
        if (!finding.empty() && found.size() < most_named) found.push_back(std::move(finding));
    }
    return found;
}

}  // namespace hawser::launcher
