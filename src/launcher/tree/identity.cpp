#include "launcher/tree/identity.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>

#include <array>
#include <set>

#include "base/kernel_files.hpp"
#include "base/text.hpp"
#include "job/report.hpp"

namespace hawser::launcher {
namespace {

// Empty, unless it is an IP address.
std::string numeric(const sockaddr* address) {
    std::array<char, NI_MAXHOST> text{};
    if (address && (address->sa_family == AF_INET || address->sa_family == AF_INET6))
        getnameinfo(address, address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6),
                    text.data(), text.size(), nullptr, 0, NI_NUMERICHOST);
    return text.data();
}

std::set<std::string> own_addresses() {
    std::set<std::string> addresses;
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) return addresses;
    for (const ifaddrs* entry = first; entry; entry = entry->ifa_next)
        addresses.insert(numeric(entry->ifa_addr));
    freeifaddrs(first);
    addresses.erase("");
    return addresses;
}

}  // namespace

std::string host_identity() {
    std::string identity = fmt::format("{} {} {}", boot_id(), own_namespace("net"), own_namespace("pid"));
    // Machines restored from one snapshot share all of the above.
    for (const std::string& address : own_addresses()) identity += " " + address;
    return identity + " " + job::own_host_name();
}

bool is_this_host(const std::string& name) {
    const std::string wanted = lower_case(name);
    const std::string own = lower_case(job::own_host_name());
    const std::string own_label = own.substr(0, own.find('.'));
    if (wanted == "localhost" || wanted == own || wanted == own_label) return true;
    const bool alike = wanted.starts_with(own_label + '.') || wanted.starts_with(own_label + '-');
    addrinfo hints{};
    hints.ai_flags = alike ? 0 : AI_NUMERICHOST;
    addrinfo* first = nullptr;
    if (getaddrinfo(name.c_str(), nullptr, &hints, &first) != 0) return false;
    const std::string address = numeric(first->ai_addr);
    freeaddrinfo(first);
    return address.starts_with("127.") || address == "::1" || own_addresses().contains(address);
}

}  // namespace hawser::launcher
