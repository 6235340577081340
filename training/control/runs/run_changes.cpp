#include "control/runs/run_changes.h"

#include <fmt/format.h>

#include <algorithm>

#include "schema/config/config_file.h"
#include "schema/config/eval_sets.h"
#include "schema/config/live_settings.h"
#include "schema/config/migration.h"
#include "schema/records/event_notes.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

// If a group marks some of its settings as fixed, the others may change.
bool has_fixed_members(const Setting& group) {
    return std::ranges::any_of(
        settings(), [&](const Setting& part) { return part.is(kFixed) && part.group() == &group; });
}

// A list of rows can have thousands. Only for the new value: a replay reads the old one from the note.
std::string short_value(const Setting& setting, const Json& value) {
    constexpr size_t max_listed = 20;
    const bool is_long = setting.type == SettingType::IntegerList && value.size() > max_listed;
    return is_long ? fmt::format("a list of {}", value.size()) : value.dump();
}

// Returns a sentence for each change.
std::vector<std::string> check_changes(const Json& stored, const Json& after,
                                       std::vector<Problem>& problems) {
    // Resolved again, so that settings that an earlier version lacked get their defaults.
    const Json before = resolve_config(stored).document;
    std::vector<std::string> changes;
    for (const Setting& setting : settings()) {
        const Json* old_value = find_value(before, setting.key);
        const Json* new_value = find_value(after, setting.key);
        if (old_value == nullptr || new_value == nullptr || *old_value == *new_value) continue;
        if (old_value->is_object() && new_value->is_object() && has_fixed_members(setting)) continue;
        if (setting.key == "data.exclude_rows_of") continue;  // not the user's change
        changes.push_back(change_note(setting.key, *old_value, short_value(setting, *new_value)));
        if (setting.is(kFixed)) {
            problems.push_back(
                {setting.key,
                 fmt::format("\"{}\" cannot change: the run started {}.", setting.label,
                             old_value->is_null() ? "without this setting" : "with " + old_value->dump()),
                 setting.key == "seed" ? "Leave it as it is, or use `reins fork`."
                                       : "Leave it as it is, or start a new run."});
        }
    }
    if (const Json& old_rewards = before.at("rewards"); old_rewards != after.at("rewards")) {
        changes.push_back(change_note("rewards", old_rewards, after.at("rewards").dump()));
    }
    return changes;
}

bool is_assigned(const std::string& key, const std::vector<std::string>& assigned) {
    return std::ranges::any_of(assigned, [&](const std::string& assignment) {
        return key == assignment ||
               (assignment.starts_with("eval.sets") && key.starts_with(assignment + "."));
    });
}

}  // namespace

RunChanges find_changes(const Json& before, int step, const RunPlan& plan,
                        const std::vector<std::string>& assigned) {
    std::vector<Problem> problems;
    std::vector<std::string> notes = check_changes(before.at("config"), plan.config, problems);
    if (step > 0) std::ranges::copy(fixes_since(before.at("config")), std::back_inserter(notes));
    const auto drop_note = [&notes](const std::string& key) {
        std::erase_if(notes, [&](const std::string& note) {
            return parse_change_note(note).value_or(NotedChange()).key == key;
        });
    };
    // After a checkpoint, the supervisor reports these as live changes.
    Json reweighted = resolve_config(before.at("config")).document;
    for (const LiveSetting& setting : live_settings(plan.config)) {
        if (find_value(reweighted, setting.key) != nullptr)
            set_value(reweighted, setting.key, *find_value(plan.config, setting.key));
        if (step > 0) drop_note(setting.key);
    }
    if (step > 0 && reweighted.at("rewards") == plan.config.at("rewards")) drop_note("rewards");
    for (const auto& entry : before.at("models").get<PlannedModels>()) {
        const auto now = plan.models.find(entry.first);
        if (now == plan.models.end() || now->second.fingerprint.empty() ||
            now->second.fingerprint != entry.second.fingerprint)
            continue;
        // The same weights at a different path.
        std::erase_if(problems,
                      [&](const Problem& problem) { return problem.key == model_setting(entry.first); });
    }
    for (const auto& [split, data] : plan.data.items()) {
        const Json earlier = before.value("data", Json::object()).value(split, Json::object());
        if (earlier.value("sha256", data.at("sha256")) == data.at("sha256")) continue;
        const std::string key = split.starts_with(kEvalSetPrefix) ? split + ".data" : "data." + split;
        const auto file = data.at("file").get<std::string>();
        notes.push_back(fmt::format("{} has different content than before.", key));
        if (!is_assigned(key, assigned)) {
            problems.push_back(
                {key, file + " has changed since the run last started.",
                 fmt::format("Restore it, or accept the change with --set {}={}.", key, file)});
        }
    }
    if (plan.config.at("steps") < step) {
        problems.push_back(
            {"steps", fmt::format("The run has already completed {} steps.", step), "Set a larger number."});
    }
    return {notes, problems};
}

}  // namespace reins
