#include "control/explain/config_history.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>

#include "assets/checkpoints/checkpoint.h"
#include "base/json/json_limits.h"
#include "base/json/json_lines.h"
#include "base/problem.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/config/live_settings.h"
#include "schema/config/migration.h"
#include "schema/records/event_notes.h"
#include "schema/records/status.h"

namespace reins {
namespace {

// A checkpoint's settings come first, since config.json may have been edited.
Json config_after(const RunFolder& run, int step) {
    for (const int saved : checkpoint_steps(run)) {
        try {
            if (saved >= step) return Checkpoint(checkpoint_folder(run, saved)).config();
        } catch (const InputError&) {
            continue;  // damaged, or just pruned
        }
    }
    return read_run_config(run);
}

// A resume may have moved the reward to another index. Empty if there is no such reward.
std::string weight_key_of(const Json& config, const std::string& reward) {
    const std::vector<LiveSetting> live = live_settings(config);
    const auto found = std::ranges::find(live, reward, &LiveSetting::reward);
    return found != live.end() ? found->key : "";
}

}  // namespace

ConfigHistory::ConfigHistory(const RunFolder& run, int last_step)
    : later_(resolve_config(config_after(run, last_step)).document) {
    for (const FileLine& line : read_lines(run.stream(Stream::Events), 0, INT64_MAX)) {
        const Json event = json_or_discarded(line.text);
        if (event.is_object() && event.value("step", Json()).is_number_integer()) follow(event);
    }
}

void ConfigHistory::follow(const Json& event) {
    const auto text_of = [&](const char* key) {
        const Json value = event.value(key, Json());
        return value.is_string() ? value.get<std::string>() : "";
    };
    const int step = std::min(event.at("step").get<int>(), INT32_MAX - 1);
    if (const std::string type = text_of("type"); type == "change") {
        changes_.push_back({step, text_of("key"), text_of("reward"), event.value("was", Json())});
    } else if (type == "state" && text_of("state") == to_string(RunState::Starting)) {
        // Events outlive a rollback. Their old values still hold for the steps that were kept, but no others.
        for (Change& change : changes_) change.step = std::min(change.step, step + 1);
    } else if (auto change = parse_change_note(text_of("text")); change && type == "info") {
        changes_.push_back({step + 1, std::move(change->key), "", std::move(change->was)});
    }
}

Json ConfigHistory::at(int step) const {
    Json config = later_;
    for (auto change = changes_.rbegin(); change != changes_.rend(); ++change) {
        if (change->step <= step) continue;
        const std::string key = change->reward.empty() ? change->key : weight_key_of(config, change->reward);
        if (!key.empty() && find_value(config, key) != nullptr) set_value(config, key, change->was);
    }
    try {
        typed_config(config);
    } catch (const Json::exception& error) {
        throw InputError(
            "", fmt::format("The recorded settings of step {} are damaged: {}.", step, parse_failure(error)),
            "Restore events.jsonl, which has their earlier values.");
    }
    return config;
}

}  // namespace reins
