// Host files and --host lists.
#include "fuzzing.hpp"
#include "launcher/coordinator/host_list.hpp"

namespace hawser::fuzzing {
namespace {

void check(const Result<launcher::HostList>& hosts) {
    if (!hosts) return require(!hosts.error().message.empty(), "a refusal has a reason");
    for (const launcher::HostEntry& host : *hosts) {
        require(!host.name.empty() && host.name[0] != '-', "ssh cannot take a host for an option");
        require(host.name.find_first_of(" \t\n;&|$`'\"") == std::string::npos,
                "a host means nothing to a shell");
        require(host.slots >= 0, "slots are not negative");
    }
}

}  // namespace

void fuzz(Input& input) {
    const std::string text = input.ConsumeRemainingBytesAsString();
    check(launcher::read_host_file(MemoryFile(text).path()));
    check(launcher::parse_hosts(text));
}

}  // namespace hawser::fuzzing
