#include "cli/ps_json.hpp"

#include <array>

#include "cli/json.hpp"
#include "launcher/diagnosis/overview.hpp"
#include "launcher/diagnosis/wording.hpp"

namespace hawser::cli {
namespace {

using launcher::RankView;

constexpr std::array activity_names{"starting", "computing", "calling", "waiting", "stopped", "finalized"};
constexpr std::array kind_names{"receive", "send", "participation"};

template <typename Names, typename Enumeration>
Json::Value name_in(const Names& names, Enumeration value) {
    const auto index = static_cast<std::size_t>(value);
    return index < names.size() ? Json::Value(names[index]) : Json::Value();
}

Json::Value number_or_null(int number) {
    return number == job::unspecified ? Json::Value() : Json::Value(number);
}
Json::Value text_or_null(std::string_view text) { return text.empty() ? Json::Value() : json_text(text); }
double seconds(std::int64_t milliseconds) { return static_cast<double>(milliseconds) / 1000; }

Json::Value as_json(const RankView& rank, const job::Wait& wait, launcher::Wording& wording) {
    Json::Value entry;
    entry["call"] = json_text(wait.procedure);
    entry["place"] = text_or_null(wait.place.text);
    Json::Value& needs = entry["needs"] = Json::arrayValue;
    for (const job::PeerOperation& need : wait.needs) {
        Json::Value& each = needs.append(Json::objectValue);
        const job::Communicator* on = launcher::communicator_of(rank, need);
        each["kind"] = name_in(kind_names, need.kind);
        each["peer"] = number_or_null(need.peer.rank);
        each["tag"] = number_or_null(need.tag);
        each["bytes"] = Json::UInt64{need.bytes};
        each["communicator"] =
            !on ? Json::Value() : json_text(on->name.empty() ? wording.communicator(*on) : on->name);
    }
    return entry;
}

Json::Value as_json(const RankView& rank, launcher::Wording& wording) {
    Json::Value entry;
    entry["rank"] = rank.rank;
    entry["spawned"] = text_or_null(rank.spawned);
    entry["host"] = json_text(rank.host);
    entry["pid"] = rank.pid;
    entry["state"] = name_in(activity_names, rank.activity);
    entry["seconds"] = seconds(rank.milliseconds);
    entry["call"] = text_or_null(rank.procedure);
    entry["calls_per_second"] = Json::UInt64{rank.calls_per_second};
    Json::Value& waits = entry["waits"] = Json::arrayValue;
    for (const job::Wait& wait : rank.status.waits) waits.append(as_json(rank, wait, wording));
    return entry;
}

Json::Value as_json(const launcher::RailSummary& rail) {
    Json::Value entry;
    entry["host"] = json_text(rail.host);
    entry["name"] = json_text(rail.totals.name);
    entry["state"] = json_text(rail.state());
    entry["bytes_sent"] = Json::UInt64{rail.totals.bytes_sent};
    entry["bytes_received"] = Json::UInt64{rail.totals.bytes_received};
    entry["sent_per_second"] = rail.sent_per_second;
    entry["received_per_second"] = rail.received_per_second;
    return entry;
}

}  // namespace

Json::Value job_as_json(const launcher::RunningJob& job, const launcher::JobView* earlier) {
    Json::Value entry;
    entry["pid"] = job.launcher;
    entry["answered"] = job.view.has_value();
    if (!job.view) return entry;
    entry["command"] = json_texts(job.view->command);
    entry["seconds"] = seconds(job.view->milliseconds);
    launcher::Wording wording(*job.view);
    Json::Value& ranks = entry["ranks"] = Json::arrayValue;
    for (const RankView& rank : job.view->ranks) ranks.append(as_json(rank, wording));
    Json::Value& rails = entry["rails"] = Json::arrayValue;
    for (const launcher::RailSummary& rail : launcher::summarise_rails(*job.view, earlier))
        rails.append(as_json(rail));
    return entry;
}

}  // namespace hawser::cli
