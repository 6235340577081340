#include "schema/records/status.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>

#include "base/json/json_limits.h"

namespace reins {
namespace {

constexpr std::array<std::string_view, 6> kRunStates = {"starting", "running", "paused",
                                                        "finished", "stopped", "failed"};
constexpr std::array<std::string_view, 6> kRankStates = {"ok",      "slow",   "waiting",
                                                         "stalled", "silent", "dead"};

template <typename State>
State state_named(const std::array<std::string_view, 6>& names, const Json& json, State default_state) {
    const auto found = std::ranges::find(names, json.value("state", ""));
    return found != names.end() ? static_cast<State>(found - names.begin()) : default_state;
}

Json or_null(const std::optional<int>& value) {
    return value ? Json(*value) : Json();
}

Json or_null(const std::optional<double>& value) {
    return value ? number_to_json(*value) : Json();
}

Json or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

const Json& field(const Json& json, const char* key) {
    static const Json null;
    return json.contains(key) ? json[key] : null;
}

std::string string_field(const Json& json, const char* key) {
    return field(json, key).is_null() ? "" : json[key].get<std::string>();
}

std::optional<int> int_field(const Json& json, const char* key) {
    return field(json, key).is_null() ? std::nullopt : std::optional(integer_field<int>(json, key));
}

}  // namespace

std::string to_string(RunState state) {
    return std::string(kRunStates.at(static_cast<size_t>(state)));
}

std::string to_string(RankState state) {
    return std::string(kRankStates.at(static_cast<size_t>(state)));
}

bool has_ended(RunState state) {
    return state == RunState::Finished || state == RunState::Stopped || state == RunState::Failed;
}

Json to_json(const Heartbeat& heartbeat) {
    Json gpu;
    if (heartbeat.gpu) {
        gpu = {{"use_percent", or_null(heartbeat.gpu->use_percent)},
               {"celsius", or_null(heartbeat.gpu->celsius)},
               {"watts", or_null(heartbeat.gpu->watts)},
               {"memory_total_bytes", or_null(heartbeat.gpu->memory_total_bytes)}};
    }
    Json timeline = Json::array();
    for (const PhaseSpan& span : heartbeat.timeline) {
        timeline.push_back({{"phase", span.phase},
                            {"start", span.start},
                            {"seconds", span.seconds},
                            {"waited", span.waited}});
        if (!span.tool.empty()) timeline.back()["tool"] = span.tool;
    }
    return {{"phase", heartbeat.phase},
            {"collective", or_null(heartbeat.collective)},
            {"collectives_enqueued", heartbeat.collectives_enqueued},
            {"collectives_completed", heartbeat.collectives_completed},
            {"progress", heartbeat.progress},
            {"tokens_per_second", heartbeat.tokens_per_second},
            {"memory_bytes", heartbeat.memory_bytes},
            {"peak_memory_bytes", heartbeat.peak_memory_bytes},
            {"reward", or_null(heartbeat.reward)},
            {"gpu", gpu},
            {"timeline", timeline},
            {"tool", or_null(heartbeat.tool)}};
}

Heartbeat heartbeat_from_json(const Json& json) {
    Heartbeat heartbeat{.phase = string_field(json, "phase"),
                        .collective = string_field(json, "collective"),
                        .collectives_enqueued = integer_field<int64_t>(json, "collectives_enqueued"),
                        .collectives_completed = integer_field<int64_t>(json, "collectives_completed"),
                        .progress = integer_field<int64_t>(json, "progress"),
                        .tokens_per_second = json.value("tokens_per_second", 0.0),
                        .memory_bytes = integer_field<int64_t>(json, "memory_bytes"),
                        .peak_memory_bytes = integer_field<int64_t>(json, "peak_memory_bytes"),
                        .reward = string_field(json, "reward"),
                        .tool = string_field(json, "tool")};
    if (const Json& gpu = field(json, "gpu"); gpu.is_object()) {
        const auto number = [&](const char* key) { return number_from_json(field(gpu, key)); };
        heartbeat.gpu = {number("use_percent"), number("celsius"), number("watts"),
                         number("memory_total_bytes")};
    }
    for (const Json& span : field(json, "timeline")) {
        heartbeat.timeline.push_back({string_field(span, "phase"), span.value("start", 0.0),
                                      span.value("seconds", 0.0), span.value("waited", 0.0),
                                      string_field(span, "tool")});
    }
    return heartbeat;
}

Json to_json(const Status& status) {
    Json json = {{"name", status.name},
                 {"state", to_string(status.state)},
                 {"step", status.step},
                 {"steps", status.steps},
                 {"pid", status.pid},
                 {"socket", or_null(status.socket)},
                 {"pending", or_null(status.pending)},
                 {"download", nullptr},
                 {"reward", or_null(status.reward)},
                 {"kl", or_null(status.kl)},
                 {"loss", or_null(status.loss)},
                 {"seconds_left", or_null(status.seconds_left)},
                 {"checkpoint_step", or_null(status.checkpoint_step)},
                 {"started", status.started},
                 {"watched", or_null(status.watched)},
                 {"ranks", Json::array()},
                 {"diagnosis", nullptr}};
    if (const auto& download = status.download) {
        json["download"] = {{"file", download->file},
                            {"done_bytes", download->done_bytes},
                            {"total_bytes", download->total_bytes}};
    }
    for (const RankStatus& rank : status.ranks) {
        Json entry = {{"rank", rank.rank},          {"pid", rank.pid},       {"state", to_string(rank.state)},
                      {"host", or_null(rank.host)}, {"device", rank.device}, {"threads", rank.threads}};
        entry.update(to_json(rank.heartbeat));
        json["ranks"].push_back(std::move(entry));
    }
    if (const auto& diagnosis = status.diagnosis) {
        json["diagnosis"] = {{"rank", or_null(diagnosis->rank)},
                             {"text", diagnosis->text},
                             {"log", diagnosis->log},
                             {"stack", diagnosis->stack}};
    }
    return json;
}

Status status_from_json(const Json& json) {
    Status status{.name = string_field(json, "name"),
                  .state = state_named(kRunStates, json, RunState::Running),
                  .step = integer_field<int>(json, "step"),
                  .steps = integer_field<int>(json, "steps"),
                  .pid = integer_field<int>(json, "pid"),
                  .socket = string_field(json, "socket"),
                  .pending = string_field(json, "pending"),
                  .reward = number_from_json(field(json, "reward")),
                  .kl = number_from_json(field(json, "kl")),
                  .seconds_left = number_from_json(field(json, "seconds_left")),
                  .checkpoint_step = int_field(json, "checkpoint_step"),
                  .started = json.value("started", 0.0),
                  .loss = number_from_json(field(json, "loss")),
                  .watched = string_field(json, "watched")};
    if (const Json& download = field(json, "download"); download.is_object()) {
        status.download = {string_field(download, "file"), integer_field<int64_t>(download, "done_bytes"),
                           integer_field<int64_t>(download, "total_bytes")};
    }
    for (const Json& rank : field(json, "ranks")) {
        status.ranks.push_back({integer_field<int>(rank, "rank"), integer_field<int>(rank, "pid"),
                                state_named(kRankStates, rank, RankState::Ok), string_field(rank, "device"),
                                integer_field<int>(rank, "threads"), heartbeat_from_json(rank),
                                string_field(rank, "host")});
    }
    if (const Json& diagnosis = field(json, "diagnosis"); diagnosis.is_object()) {
        status.diagnosis = {int_field(diagnosis, "rank"), string_field(diagnosis, "text"),
                            string_field(diagnosis, "log"), string_field(diagnosis, "stack")};
    }
    return status;
}

double seconds_since_1970() {
    const auto now = std::chrono::system_clock::now().time_since_epoch();
    return static_cast<double>(std::chrono::duration_cast<std::chrono::milliseconds>(now).count()) / 1000;
}

std::string format_duration(double seconds) {
    const int64_t minutes = std::llround(seconds / 60);
    if (seconds < 90) return fmt::format("{:.0f} s", seconds);
    if (minutes < 90) return fmt::format("{} min", minutes);
    return fmt::format("{} h {} min", minutes / 60, minutes % 60);
}

std::string format_bytes(int64_t bytes) {
    const auto size = static_cast<double>(bytes);
    if (size < 999'500) return fmt::format("{:.0f} kB", size / 1e3);
    return size < 999'500'000 ? fmt::format("{:.0f} MB", size / 1e6) : fmt::format("{:.1f} GB", size / 1e9);
}

}  // namespace reins
