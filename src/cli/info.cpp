// `hawser info`: this installation, and what a job started here would have.
#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <string>
#include <variant>
#include <vector>

#include "base/prefix.hpp"
#include "base/settings_sources.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/json.hpp"
#include "cli/machine.hpp"
#include "cli/output.hpp"
#include "job/report.hpp"

namespace hawser::cli {
namespace {

struct Face {
    std::string_view name;
    std::string_view file;  // Under the prefix.
    std::string_view serves;
};

constexpr std::array faces{
    Face{"standard", "lib/libmpi_abi.so.1", "The MPI-5.0 standard ABI"},
    Face{"mpich", "lib/hawser/libmpi.so.12", "MPICH, Intel MPI and MVAPICH"},
    Face{"openmpi", "lib/hawser/libmpi.so.40", "Open MPI"},
};

struct Facts {
    std::string path_of(const Face& face) const { return fmt::format("{}/{}", prefix, face.file); }

    std::string prefix;
    Settings settings;
    SettingSources sources;
    std::vector<Notice> notices;
    Devices devices;
};

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

Json::Value as_json(const std::string& value) { return json_text(value); }
Json::Value as_json(std::size_t value) { return Json::UInt64{value}; }
Json::Value as_json(bool value) { return value; }

Json::Value value_in(const Settings& settings, const SettingRow& row) {
    return std::visit([&](auto field) { return as_json(settings.*field); }, row.field);
}

Json::Value describe_setting(const Facts& facts, const SettingRow& row) {
    const auto source = facts.sources.find(row.name);
    const bool given = source != facts.sources.end();
    const bool filed = given && source->second.line != 0;
    Json::Value entry;
    entry["name"] = json_text(row.name);
    entry["value"] = value_in(facts.settings, row);
    entry["default"] = value_in(Settings(), row);
    entry["help"] = json_text(row.help);
    entry["source"] = filed ? "file" : given ? "environment" : "default";
    entry["file"] = filed ? json_text(source->second.place) : Json::Value();
    entry["line"] = filed ? source->second.line : Json::Value();
    entry["variable"] = given && !filed ? json_text(source->second.place) : Json::Value();
    return entry;
}

void print_as_json(const Facts& facts) {
    Json::Value document;
    document["version"] = HAWSER_VERSION;
    document["prefix"] = json_text(facts.prefix);
    for (const Face& face : faces) {
        Json::Value& entry = document["faces"].append({});
        entry["name"] = json_text(face.name);
        entry["library"] = json_text(facts.path_of(face));
        entry["installed"] = exists(facts.path_of(face));
    }
    add_json(document, facts.devices);
    document["files"] = document["notices"] = Json::arrayValue;
    for (const std::string& path : settings_file_paths()) {
        Json::Value& entry = document["files"].append({});
        entry["path"] = json_text(path);
        entry["exists"] = exists(path);
    }
    for (const SettingRow& row : setting_table()) document["settings"].append(describe_setting(facts, row));
    for (const Notice& notice : facts.notices) {
        Json::Value& entry = document["notices"].append({});
        entry["id"] = job::notice_name(notice.id);
        entry["text"] = json_text(notice.text);
    }
    print_json(document);
}

Table settings_table(const Facts& facts) {
    Table table({"Setting", "Value", "Source"});
    for (const SettingRow& row : setting_table()) {
        const auto found = facts.sources.find(row.name);
        if (found == facts.sources.end()) {
            table.add({std::string(row.name), std::string(row.default_value), "default"});
            continue;
        }
        const auto& [place, line, value] = found->second;
        table.add(
            {std::string(row.name), std::string(trimmed(value).empty() ? row.default_value : value),
             line == 0 ? fmt::format("environment ({})", place) : fmt::format("{}, line {}", place, line)});
    }
    return table;
}

void print_as_text(const Facts& facts) {
    Table face_table({"Face", "For programs of", "Library"});
    for (const Face& face : faces)
        face_table.add({std::string(face.name), std::string(face.serves),
                        exists(facts.path_of(face)) ? std::string(face.file) : "not installed"});
    Table transports({"Transport", "Available", "Devices, or why not"});
    for (const launcher::TransportState& each : facts.devices.transports)
        transports.add({each.name, each.obstacle.empty() ? "yes" : "no",
                        each.obstacle.empty() ? joined(each.devices, ", ") : each.obstacle});
    Table devices({"Device", "State", "Details"});
    for (auto& row : device_rows(facts.devices)) devices.add(std::move(row));
    Table files({"Settings file", "Exists"});
    for (const std::string& path : settings_file_paths()) files.add({path, exists(path) ? "yes" : "no"});
    print(fmt::format("Hawser " HAWSER_VERSION " in {}\n\n{}\n{}\n{}\n{}\n{}", printable(facts.prefix),
                      face_table.text(), transports.text(), devices.text(), files.text(),
                      settings_table(facts).text()));
    if (!facts.notices.empty()) print("\n");
    for (const Notice& notice : facts.notices) print(printable(notice.text) + '\n');
}

Result<int> info(const Arguments& arguments) {
    const auto prefix = own_prefix();
    if (!prefix) return prefix.error();
    Facts facts;
    facts.prefix = *prefix;
    const auto settings = trace_settings(facts.notices, facts.sources);
    if (!settings) return settings.error();
    facts.settings = *settings;
    const auto networks = launcher::HostNetworks::open(*settings, {});
    if (!networks) return networks.error();
    facts.devices = survey_devices(*settings, **networks);
    arguments.has("--json") ? print_as_json(facts) : print_as_text(facts);
    return 0;
}

constexpr std::array info_options{json_option};

}  // namespace

const Command info_command{.name = "info",
                           .summary = "List the settings and their sources, the transports and the faces",
                           .options = info_options,
                           .run = info};

}  // namespace hawser::cli
