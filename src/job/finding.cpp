#include "job/finding.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace hawser::job {

std::string Finding::name() const {
    std::string spelt(row().name);
    std::ranges::replace(spelt, '_', '-');
    return spelt;
}

std::string Finding::likeness() const {
    std::set<std::string> calls;
    for (const Party& party : parties) calls.insert(party.procedure + party.place.text);
    std::string key(row().name);
    for (const std::string& call : calls) key += '\n' + call;
    return key;
}

std::string describe_party(const Party& party) {
    return printable(fmt::format("rank {}: {}{}{}{}{}", party.rank, party.procedure,
                                 party.action.empty() ? "" : " ", party.action,
                                 party.place.text.empty() ? "" : ", in ", party.place.text));
}

std::string describe_finding(const Finding& finding, std::string_view details) {
    std::string text = fmt::format("hawser: {}: {} [{}]\n{}",
                                   finding.row().severity == Severity::error ? "error" : "warning",
                                   printable(finding.what), finding.name(), details);
    if (details.empty())
        for (const Party& party : finding.parties) text += fmt::format("  {}\n", describe_party(party));
    return text + fmt::format("  Fix: {}\n", finding.row().fix);
}

}  // namespace hawser::job
