#include "control/explain/config_history.h"

#include <algorithm>
#include <optional>

#include "assets/checkpoints/checkpoint.h"
#include "base/json/json_limits.h"
#include "control/alerts/alert.h"
#include "schema/config/config_file.h"
#include "schema/config/migration.h"
#include "schema/records/event_notes.h"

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

}  // namespace

ConfigHistory::ConfigHistory(const RunFolder& run, int last_step)
    : later_(resolve_config(config_after(run, last_step)).document) {
    const auto text_of = [](const Json& event, const char* key) {
        const Json value = event.value(key, Json());
        return value.is_string() ? value.get<std::string>() : "";
    };
    for (const Json& event : events_of_type(run, "info")) {
        if (auto change = parse_change_note(text_of(event, "text")))
            add({event.at("step").get<int>() + 1, std::move(change->key), std::move(change->was)});
    }
    for (const Json& event : events_of_type(run, "change"))
        add({event.at("step").get<int>(), text_of(event, "key"), event.value("was", Json())});
    std::ranges::stable_sort(changes_, {}, &Change::step);
}

// Events outlive a rollback, so a change replaces those that were recorded earlier for the same or a later
// step.
void ConfigHistory::add(Change change) {
    const auto is_replaced = [&](const Change& earlier) {
        return earlier.key == change.key && earlier.step >= change.step;
    };
    if (const auto first = std::ranges::find_if(changes_, is_replaced); first != changes_.end())
        change.was = first->was;
    std::erase_if(changes_, is_replaced);
    changes_.push_back(std::move(change));
}

Json ConfigHistory::at(int step) const {
    Json config = later_;
    for (auto change = changes_.rbegin(); change != changes_.rend() && change->step > step; ++change) {
        if (find_value(config, change->key) != nullptr) set_value(config, change->key, change->was);
    }
    return config;
}

}  // namespace reins
