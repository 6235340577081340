#include "control/queue/parents.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "assets/checkpoints/checkpoint.h"
#include "assets/export/run_export.h"
#include "assets/hub/hub_cache.h"
#include "schema/config/config.h"
#include "schema/config/config_file.h"
#include "schema/hosts/host_paths.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

constexpr std::string_view kEntryPrefix = "queue:";

bool is_step_number(const std::string& step) {
    return !step.empty() && step.size() < 10 && step.find_first_not_of("0123456789") == std::string::npos;
}

// "sft@best" is the name "sft" and the step "best".
ParentRun parent_named_by(const std::string& model) {
    const std::string name = model.substr(model.starts_with(kEntryPrefix) ? kEntryPrefix.size() : 0);
    const size_t at = name.rfind('@');
    const std::string step = at == std::string::npos ? "" : name.substr(at + 1);
    if (step != "best" && !is_step_number(step)) return {.model = model, .name = name};
    return {.model = model, .name = name.substr(0, at), .step = step};
}

// Empty if the folder holds no readable run.
std::optional<double> time_of_creation(const fs::path& folder) {
    try {
        return read_json_file(RunFolder(folder).manifest()).at("created").get<double>();
    } catch (const std::exception&) {
        return std::nullopt;
    }
}

bool is_training(const RunFolder& run) {
    if (!run.holds_run()) return false;
    const Status status = run.read_status();
    return !has_ended(status.state) && status.watched.empty();
}

const QueueEntry* entry_of_parent(const ParentRun& parent, const std::vector<QueueEntry>& entries) {
    const auto found = std::ranges::find(entries, parent.entry, &QueueEntry::id);
    return found == entries.end() ? nullptr : &*found;
}

bool record_run_of_parent(ParentRun& parent, const std::vector<QueueEntry>& entries) {
    const QueueEntry* entry = entry_of_parent(parent, entries);
    if (!parent.run.empty() || entry == nullptr || entry->run.empty()) return false;
    parent.run = entry->run;
    parent.created = entry->run_created > 0 ? entry->run_created : time_of_creation(entry->run).value_or(0);
    return true;
}

// The failure continues the sentence "sft, which this run starts from, …".
ParentsState state_of_parent(ParentRun parent, const std::vector<QueueEntry>& entries) {
    record_run_of_parent(parent, entries);
    if (parent.run.empty()) {
        const QueueEntry* entry = entry_of_parent(parent, entries);
        if (entry == nullptr) return {.failure = "was removed from the queue."};
        if (entry->state == EntryState::Failed) return {.failure = "could not start: " + entry->error};
        return {.waits_for = parent.name};
    }
    // A later run may have been given the same folder.
    if (time_of_creation(parent.run) != parent.created)
        return {.failure = fmt::format("is no longer at {}.", parent.run)};
    const RunFolder run(parent.run);
    const Status status = run.read_status();
    if (status.state == RunState::Finished ||
        (is_step_number(parent.step) && fs::exists(checkpoint_folder(run, std::stoi(parent.step)))))
        return {};
    if (is_step_number(parent.step) && status.checkpoint_step > std::stoi(parent.step))
        return {.failure = fmt::format("has no checkpoint of step {}.", parent.step)};
    if (!has_ended(status.state)) return {.waits_for = parent.name};
    if (status.state == RunState::Stopped)
        return {.failure = fmt::format("was stopped at step {} of {}.", status.step, status.steps)};
    return {.failure = "failed" + (status.diagnosis ? ": " + status.diagnosis->text : ".")};
}

std::string describe_parent_failure(const ParentRun& parent, const std::string& failure) {
    return fmt::format("{}, which this run starts from, {}", parent.name, failure);
}

std::string model_in_parent_run(const ParentRun& parent) {
    return parent.run + (parent.step.empty() ? "" : "@" + parent.step);
}

// Adding a name twice gives the entries "sft" and "sft-2". A plain "sft" then means the later one.
const QueueEntry* entry_named_by(const ParentRun& parent, const std::vector<QueueEntry>& entries,
                                 const std::string& key, std::vector<Problem>& problems) {
    const auto warn = [&](const std::string& message, const std::string& fix) {
        problems.push_back({key, message, fix, Problem::Level::Warning});
    };
    const QueueEntry* exact = nullptr;
    const QueueEntry* latest = nullptr;
    for (const QueueEntry& entry : entries) {
        const Json* requested = find_value(entry.config, "name");
        if (entry.name == parent.name) exact = &entry;
        if (exact == &entry || (requested != nullptr && *requested == Json(parent.name))) latest = &entry;
    }
    if (parent.model.starts_with(kEntryPrefix)) {
        if (exact == nullptr) {
            throw InputError(key, fmt::format("The queue has no entry \"{}\".", parent.name),
                             "Queue that run first, or name a finished run.");
        }
        if (exact != latest) {
            warn(fmt::format("This is the earlier of the entries that were added as {}.", parent.name),
                 fmt::format("For the latest, write {}{}.", kEntryPrefix, latest->name));
        }
        return exact;
    }
    // A run may be named after the hub model that it trains.
    if (latest == nullptr || (is_hub_name(parent.model) && HubCache(parent.model).commit_of("main")))
        return nullptr;
    if (const RunFolder namesake(runs_folder() / parent.name); namesake.holds_run()) {
        if (namesake.root() != latest->run) {
            warn(fmt::format("{} names both a run's folder and a queue entry. The folder is used.",
                             parent.name),
                 fmt::format("For the entry, write {}{}.", kEntryPrefix, latest->name));
        }
        return nullptr;
    }
    if (exact != nullptr && exact != latest) {
        warn(fmt::format("Several entries were added as {}. This is the latest, {}.", parent.name,
                         latest->name),
             fmt::format("For the first, write {}{}.", kEntryPrefix, exact->name));
    }
    return latest;
}

std::optional<ParentRun> find_parent(const std::string& model, const std::vector<QueueEntry>& entries,
                                     const std::string& key, std::vector<Problem>& problems) {
    ParentRun parent = parent_named_by(model);
    if (const QueueEntry* entry = entry_named_by(parent, entries, key, problems)) {
        parent.name = entry->name;
        parent.entry = entry->id;
        record_run_of_parent(parent, entries);
        return parent;
    }
    const RunFolder run(runs_folder() / parent.name);
    if (parent.name.empty() || !is_training(run)) return std::nullopt;
    parent.name = run.root().filename();
    parent.run = run.root();
    parent.created = time_of_creation(run.root()).value_or(0);
    return parent;
}

PendingModel pending_model_of(const ParentRun& parent, const std::vector<QueueEntry>& entries) {
    if (!parent.run.empty()) {
        const RunFolder run(parent.run);
        return {read_json_file(run.manifest()).at("models").at("policy").get<PlannedModel>(),
                resolve_config(load_config(run.config())).document};
    }
    const QueueEntry& entry = *entry_of_parent(parent, entries);
    PendingModel pending{.config = resolve_config(entry.config).document};
    if (!entry.chat_template.empty()) set_value(pending.config, "data.chat.template", entry.chat_template);
    const PolicyConfig policy = typed_config(pending.config).policy;
    pending.start = entry.models.contains("policy")
                        ? entry.models.at("policy")
                        : PlannedModel{model_of_run(policy.model, RunUse::ClassifierInit), policy.revision};
    return pending;
}

void require_step_of_parent(const ParentRun& parent, const Config& config) {
    if (parent.step == "best" && !config.evaluates()) {
        throw InputError("", fmt::format("{} has no eval data, so it has no best checkpoint.", parent.name),
                         "Leave out @best to start from its last checkpoint.");
    }
    if (!is_step_number(parent.step)) return;
    const int step = std::stoi(parent.step);
    const int every = config.checkpoint_every;
    if (step < config.steps && (step == 0 || every == 0 || step % every != 0)) {
        throw InputError("", fmt::format("{} will save no checkpoint of step {}.", parent.name, step),
                         every > 0 ? fmt::format("Choose a multiple of its checkpoint.every, {}.", every)
                                   : "Leave out the step to start from its last checkpoint.");
    }
    if (step > config.steps) {
        throw InputError("", fmt::format("{} trains for only {} steps.", parent.name, config.steps),
                         "Leave out the step to start from its last checkpoint.");
    }
}

// The dotted key of `value`, which is inside `section`, or nothing if it is not.
std::optional<std::string> key_of_value(const Json& section, const Json& value, const std::string& key = "") {
    if (&section == &value) return key;
    if (!section.is_structured()) return std::nullopt;
    for (const auto& [name, item] : section.items()) {
        const std::string inner = section.is_array() ? fmt::format("{}[{}]", key, name)
                                  : key.empty()      ? name
                                                     : fmt::format("{}.{}", key, name);
        if (std::optional<std::string> found = key_of_value(item, value, inner)) return found;
    }
    return std::nullopt;
}

std::vector<std::pair<std::string, std::string>> models_by_key(Json& config) {
    std::vector<std::pair<std::string, std::string>> models;
    visit_paths(config, "", [&](const Json& value, const Setting& setting) {
        const std::string key = key_of_value(config, value).value_or("");
        // A list is a mistake that preflight reports.
        if (setting.type == SettingType::Model && !key.ends_with(']') && find_value(config, key) == &value)
            models.emplace_back(key, value.get<std::string>());
    });
    return models;
}

void add_pending_model(LinkedConfig& linked, const std::string& key, const std::string& name,
                       PendingModel pending) {
    // The parent's model will have the chat template that it was trained with.
    const std::optional<std::string> inherited = typed_config(pending.config).data.chat.custom_template;
    if (const Json* own = find_value(linked.to_check, "data.chat.template");
        key == "policy.model" && inherited && (own == nullptr || own->is_null()))
        set_value(linked.to_check, "data.chat.template", *inherited);
    set_value(linked.to_check, key, name);
    linked.pending[name] = std::move(pending);
}

void link_model(LinkedConfig& linked, const std::string& key, const std::string& model,
                const std::vector<QueueEntry>& entries) {
    if (const std::optional<Json> stage = key == "policy.model" ? first_stage(linked.config) : std::nullopt) {
        const Json resolved = resolve_config(*stage).document;
        const PolicyConfig policy = typed_config(resolved).policy;
        add_pending_model(linked, key, model, {{policy.model, policy.revision}, resolved});
        return;
    }
    const std::optional<ParentRun> parent = find_parent(model, entries, key, linked.problems);
    if (!parent) return;
    const ParentsState state = state_of_parent(*parent, entries);
    if (!state.failure.empty()) {
        throw InputError(key, describe_parent_failure(*parent, state.failure),
                         "Queue it again, or use a run's folder as the model.");
    }
    if (state.waits_for.empty()) {
        for (Json* document : {&linked.config, &linked.to_check})
            set_value(*document, key, model_in_parent_run(*parent));
        return;
    }
    PendingModel pending = pending_model_of(*parent, entries);
    require_step_of_parent(*parent, typed_config(pending.config));
    add_pending_model(linked, key, std::string(kEntryPrefix) + parent->name, std::move(pending));
    linked.parents.push_back(*parent);
}

FinishedRun describe_pending_run(const std::string& model, const Json& document) {
    const Config config = typed_config(resolve_config(document).document);
    return {.folder = model,
            .algorithm = config.algorithm.name,
            .model = config.policy.model,
            .has_adapter = config.policy.trains_adapter()};
}

}  // namespace

LinkedConfig link_parents(Json config, const std::vector<QueueEntry>& entries) {
    LinkedConfig linked{.config = config, .to_check = config};
    for (const auto& named : models_by_key(config)) {
        try {
            with_setting_key(named.first, [&] { link_model(linked, named.first, named.second, entries); });
        } catch (const InputError& error) {
            linked.problems.insert(linked.problems.end(), error.problems().begin(), error.problems().end());
        } catch (const fs::filesystem_error&) {
            continue;  // it cannot be a run's path, and preflight reports what else is wrong with it
        }
    }
    return linked;
}

Json with_finished_parents(const Json& config, std::vector<Problem>& warnings) {
    if (const std::optional<Json> stage = first_stage(config)) {
        const std::string name = stage->at("name");
        throw InputError("policy.model",
                         fmt::format("The model of the first stage, {}, does not exist yet.", name),
                         fmt::format("Run `reins train {}`, and use that run as the model.", name));
    }
    LinkedConfig linked = link_parents(config, read_entries());
    for (const ParentRun& parent : linked.parents) {
        if (parent.entry.empty()) continue;  // preflight decides what a live run can provide
        linked.problems.push_back(
            {"",
             fmt::format("The queued run {} has not finished, so its model does not exist yet.", parent.name),
             "Wait for it, or queue this run too: `reins queue add` makes it wait."});
    }
    if (has_errors(linked.problems)) throw InputError(linked.problems);
    warnings.insert(warnings.end(), linked.problems.begin(), linked.problems.end());
    return linked.config;
}

ParentsState state_of_parents(const QueueEntry& entry, const std::vector<QueueEntry>& entries) {
    std::vector<std::string> unfinished;
    for (const ParentRun& parent : entry.parents) {
        const ParentsState state = state_of_parent(parent, entries);
        if (!state.failure.empty()) return {.failure = describe_parent_failure(parent, state.failure)};
        if (!state.waits_for.empty() && std::ranges::count(unfinished, state.waits_for) == 0)
            unfinished.push_back(state.waits_for);
    }
    return {.waits_for =
                unfinished.empty() ? "" : fmt::format("{} to finish", fmt::join(unfinished, " and "))};
}

bool record_started_parents(QueueEntry& entry, const std::vector<QueueEntry>& entries) {
    bool changed = false;
    for (ParentRun& parent : entry.parents) changed = record_run_of_parent(parent, entries) || changed;
    return changed;
}

void update_children(std::vector<QueueEntry>& entries) {
    for (QueueEntry& entry : entries) {
        if (!entry.waits_here()) continue;
        bool changed = record_started_parents(entry, entries);
        if (const std::string failure = state_of_parents(entry, entries).failure; !failure.empty()) {
            entry.state = EntryState::Failed;
            entry.error = failure;
            changed = true;
        }
        if (changed) write_entry(entry);
    }
}

std::vector<QueueEntry> waiting_entries() {
    std::vector<QueueEntry> entries = read_entries();
    for (QueueEntry& entry : entries) record_started_parents(entry, entries);
    std::erase_if(entries, [](const QueueEntry& entry) { return entry.state != EntryState::Waiting; });
    return entries;
}

Json with_parent_runs(Json config, const std::vector<ParentRun>& parents) {
    for (const auto& [key, model] : models_by_key(config)) {
        if (const auto parent = std::ranges::find(parents, model, &ParentRun::model); parent != parents.end())
            set_value(config, key, model_in_parent_run(*parent));
    }
    return config;
}

std::vector<FinishedRun> describe_pending_runs() {
    std::vector<FinishedRun> pending;
    for (const RunFolder& run : known_runs()) {
        try {
            if (is_training(run))
                pending.push_back(describe_pending_run(run.root(), load_config(run.config())));
        } catch (const std::exception&) {
            continue;  // an unreadable run cannot be trained from either
        }
    }
    for (const QueueEntry& entry : read_entries()) {
        if (entry.state == EntryState::Waiting)
            pending.push_back(describe_pending_run(std::string(kEntryPrefix) + entry.name, entry.config));
    }
    return pending;
}

}  // namespace reins
