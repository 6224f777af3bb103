#include "launcher/report/sarif.hpp"

#include <fmt/format.h>
#include <json/writer.h>

#include <cctype>
#include <filesystem>

#include "base/text.hpp"
#include "job/report.hpp"

namespace hawser::launcher::report {
namespace {

std::string percent_encoded(std::string_view path) {
    std::string uri;
    for (const unsigned char byte : path)
        if (std::isalnum(byte) != 0 ||
            std::string_view("/-._~").find(static_cast<char>(byte)) != std::string_view::npos)
            uri += static_cast<char>(byte);
        else
            uri += fmt::format("%{:02X}", byte);
    return uri;
}

// SARIF takes brackets for links and braces for arguments.
Json::Value sarif_message(std::string_view words) {
    std::string text;
    for (const char each : words) {
        if (each == '[' || each == ']' || each == '\\') text += '\\';
        if (each == '{' || each == '}') text += each;
        text += each;
    }
    Json::Value message;
    message["text"] = text;
    return message;
}

Json::Value sarif_location(const job::Party& party, const std::string& folder) {
    Json::Value location;
    location["message"] = sarif_message(job::describe_party(party));
    if (party.place.line <= 0) return location;
    Json::Value& physical = location["physicalLocation"];
    physical["region"]["startLine"] = party.place.line;
    Json::Value& file = physical["artifactLocation"];
    const std::string path = std::filesystem::path(party.place.file).lexically_normal();
    if (path.starts_with('/') && !path.starts_with(folder)) {
        file["uri"] = "file://" + percent_encoded(path);
    } else {
        file["uri"] = percent_encoded(path.starts_with('/') ? path.substr(folder.size()) : path);
        file["uriBaseId"] = "SRCROOT";
    }
    return location;
}

const char* sarif_level(const job::Finding& finding) {
    return finding.row().severity == job::Severity::error ? "error" : "warning";
}

Json::Value sarif_result(const Findings::Entry& entry, const std::string& folder) {
    const job::Finding& finding = entry.finding;
    Json::Value result;
    result["ruleId"] = finding.name();
    result["level"] = sarif_level(finding);
    std::string text = printable(finding.what) + ".";
    for (const job::Party& party : finding.parties) {
        text += fmt::format("\n{}", job::describe_party(party));
        Json::Value& list = result[result.isMember("locations") ? "relatedLocations" : "locations"];
        Json::Value location = sarif_location(party, folder);
        location["id"] = static_cast<int>(&party - finding.parties.data());
        list.append(location);
    }
    result["message"] = sarif_message(fmt::format("{}\nFix: {}", text, finding.row().fix));
    for (const int rank : entry.ranks) result["properties"]["ranks"].append(rank);
    return result;
}

}  // namespace

std::string sarif_of(const std::vector<Findings::Entry>& findings) {
    const Result<std::string> directory = job::working_directory();
    const std::string folder = directory && *directory != "/" ? *directory + "/" : "/";
    Json::Value run;
    run["originalUriBaseIds"]["SRCROOT"]["uri"] = "file://" + percent_encoded(folder);
    Json::Value& driver = run["tool"]["driver"];
    driver["name"] = "Hawser";
    driver["version"] = HAWSER_VERSION;
    for (std::size_t id = 0; id < job::finding_table.size(); ++id) {
        const job::Finding example{static_cast<job::FindingId>(id), "", {}};
        Json::Value& rule = driver["rules"].append({});
        rule["id"] = example.name();
        rule["help"] = sarif_message(example.row().fix);
        rule["defaultConfiguration"]["level"] = sarif_level(example);
    }
    run["results"] = Json::arrayValue;
    for (const Findings::Entry& entry : findings) run["results"].append(sarif_result(entry, folder));

    Json::Value log;
    log["version"] = "2.1.0";
    log["runs"].append(run);
    return Json::writeString(Json::StreamWriterBuilder(), log) + "\n";
}

}  // namespace hawser::launcher::report
