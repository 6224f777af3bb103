#include "cli/machine.hpp"

#include <fmt/format.h>
#include <glob.h>

#include <algorithm>
#include <memory>

#include "base/kernel_files.hpp"
#include "base/text.hpp"
#include "cli/json.hpp"
#include "transport/tcp/interfaces.hpp"

namespace hawser::cli {
namespace {

std::vector<NetworkInterface> survey_interfaces(const Settings& settings) {
    constexpr int mapping_bits = 96;
    const auto all = transport::tcp::find_interfaces("");
    if (!all) return {};
    const auto found = transport::tcp::find_interfaces(settings.interfaces);
    const std::vector<transport::tcp::Interface> admitted = found ? *found : decltype(admitted)();
    std::vector<NetworkInterface> interfaces;
    for (const transport::tcp::Interface& each : *all) {
        if (each.loopback) continue;
        const auto used = std::find_if(admitted.begin(), admitted.end(),
                                       [&](const auto& other) { return other.name == each.name; });
        NetworkInterface interface {
            each.name, each.up, used != admitted.end(), each.megabits, {}
        };
        for (const auto& [address, bits] : (interface.admitted ? *used : each).addresses)
            interface.addresses.push_back(
                fmt::format("{}/{}", address.text(), bits - (address.is_ipv4() ? mapping_bits : 0)));
        interfaces.push_back(std::move(interface));
    }
    return interfaces;
}

// From sysfs, which also has the ports that are down, and needs no library.
std::vector<RdmaPort> survey_rdma_ports() {
    glob_t found{};
    const std::unique_ptr<glob_t, void (*)(glob_t*)> owner(&found, globfree);
    if (glob("/sys/class/infiniband/*/ports/*", 0, nullptr, &found) != 0) return {};
    std::vector<RdmaPort> ports;
    for (std::size_t i = 0; i < found.gl_pathc; ++i) {
        const std::string folder = found.gl_pathv[i];
        const auto attribute = [&](const char* name) {
            return std::string(trimmed(read_kernel_file(fmt::format("{}/{}", folder, name))));
        };
        const auto steps = split(folder, '/');
        const std::string state = attribute("state");  // As "4: ACTIVE".
        ports.push_back({fmt::format("{}:{}", steps[steps.size() - 3], steps.back()),
                         lower_case(trimmed(state.substr(state.find(':') + 1))), attribute("link_layer"),
                         attribute("rate")});
    }
    return ports;
}

}  // namespace

Devices survey_devices(const Settings& settings, const launcher::HostNetworks& networks) {
    Devices devices{
        {launcher::shared_memory_state(settings)}, survey_interfaces(settings), survey_rdma_ports()};
    devices.transports.insert(devices.transports.end(), networks.states().begin(), networks.states().end());
    return devices;
}

void add_json(Json::Value& object, const Devices& devices) {
    object["transports"] = object["interfaces"] = object["rdma_ports"] = Json::arrayValue;
    for (const launcher::TransportState& transport : devices.transports) {
        Json::Value& entry = object["transports"].append({});
        entry["name"] = json_text(transport.name);
        entry["available"] = transport.obstacle.empty();
        entry["reason"] = transport.obstacle.empty() ? Json::Value() : json_text(transport.obstacle);
        entry["devices"] = json_texts(transport.devices);
    }
    for (const NetworkInterface& interface : devices.interfaces) {
        Json::Value& entry = object["interfaces"].append({});
        entry["name"] = json_text(interface.name);
        entry["up"] = interface.up;
        entry["admitted"] = interface.admitted;
        entry["megabits"] = interface.megabits == 0 ? Json::Value() : interface.megabits;
        entry["addresses"] = json_texts(interface.addresses);
    }
    for (const RdmaPort& port : devices.rdma_ports) {
        Json::Value& entry = object["rdma_ports"].append({});
        entry["name"] = json_text(port.name);
        entry["state"] = json_text(port.state);
        entry["link_layer"] = json_text(port.link_layer);
        entry["rate"] = json_text(port.rate);
    }
}

std::vector<std::vector<std::string>> device_rows(const Devices& devices) {
    std::vector<std::vector<std::string>> rows;
    rows.reserve(devices.rdma_ports.size() + devices.interfaces.size());
    for (const RdmaPort& port : devices.rdma_ports)
        rows.push_back({port.name, port.state, fmt::format("{}, {}", port.link_layer, port.rate)});
    for (const NetworkInterface& interface : devices.interfaces) {
        std::vector<std::string> details = interface.addresses;
        // Every interface has one of these.
        if (details.size() > 1) std::erase_if(details, [](auto& text) { return text.starts_with("fe80:"); });
        if (interface.megabits != 0) details.push_back(fmt::format("{} Mb/s", interface.megabits));
        rows.push_back({interface.name,
                        !interface.admitted ? "left out"
                        : interface.up      ? "up"
                                            : "down",
                        joined(details, ", ")});
    }
    return rows;
}

}  // namespace hawser::cli
