#include "control/preflight/model_inspection.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "assets/adapters/adapter_files.h"
#include "assets/models/planned_model.h"
#include "assets/models/stored_weights.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

void require_pending_kind(const std::string& name, const Config& config, RunUse use) {
    using enum RunUse;
    const auto refuse = [&](const char* trains, const char* fix) {
        throw InputError("", fmt::format("The run {} trains {}.", name, trains), fix);
    };
    const bool is_reward_model = config.algorithm.spec().trains_reward_model;
    if (is_reward_model && (use == Policy || use == PolicyAdapter))
        refuse("a reward model, which cannot generate", "Use it as the model of a classifier reward.");
    if (!is_reward_model && (use == Reward || use == RewardAdapter || use == ClassifierInitAdapter))
        refuse("a policy, which produces no score", "Name a run of the algorithm reward_model.");
    if (!config.policy.trains_adapter() &&
        (use == PolicyAdapter || use == RewardAdapter || use == ClassifierInitAdapter))
        refuse("a full model, not an adapter", "Use it in a setting that takes a model.");
}

}  // namespace

const PendingModel* pending_model(const Inspection& inspection, const std::string& name) {
    const auto found = inspection.options.pending.find(name);
    return found == inspection.options.pending.end() ? nullptr : &found->second;
}

std::string resolve_run_model(Inspection& inspection, const std::string& key, const std::string& name,
                              RunUse use) {
    if (const PendingModel* pending = pending_model(inspection, name)) {
        require_pending_kind(name, typed_config(pending->config), use);
        return name;
    }
    // A pinned hub model is not replaced by a later run of the same name.
    if (std::ranges::any_of(inspection.pinned, [&](const auto& entry) { return entry.second.model == name; }))
        return name;
    const PolicyConfig& policy = inspection.config.policy;
    const bool may_share_base = key == kCriticKey && policy.trains_adapter();
    std::string model = model_of_run(name, use, may_share_base ? policy.model : "");
    set_value(inspection.plan.config, key, model);
    return model;
}

ModelFiles fetch_and_pin(Inspection& inspection, const std::string& key, const std::string& name,
                         const std::string& revision) {
    if (const PendingModel* pending = pending_model(inspection, name)) {
        const PlannedModel& start = inspection.plan.models[key] = pending->start;
        return fetch_model(start.model, start.commit.empty() ? start.revision : start.commit,
                           Fetch::Description);
    }
    // Not by `key`: a reward keeps its pin when the list is reordered.
    const auto pin = std::ranges::find_if(inspection.pinned, [&](const auto& entry) {
        return entry.second.model == name && entry.second.revision == revision;
    });
    std::string wanted = revision;
    for (const PlannedModel& known : inspection.options.hub_pins) {
        if (known.model == name && known.revision == revision && !known.commit.empty()) wanted = known.commit;
    }
    ModelFiles files = pin != inspection.pinned.end() ? fetch_pinned(pin->second, Fetch::Description)
                                                      : fetch_model(name, wanted, Fetch::Description);
    inspection.plan.models[key] = pin_model(name, revision, files);
    return files;
}

bool has_only_config(const std::string& model) {
    const fs::path folder = model;
    std::error_code unreadable;
    return folder.is_absolute() && fs::exists(folder / "config.json", unreadable) && !is_adapter(folder) &&
           !contains_weights(folder);
}

void require_rows_for_tokens(const InspectedModel& model) {
    if (model.tokenizer.size() <= model.info.vocab_size) return;
    throw InputError("",
                     fmt::format("The tokenizer has {} tokens, and the model only {}.",
                                 model.tokenizer.size(), model.info.vocab_size),
                     "Use the tokenizer that the model was trained with.");
}

InspectedModel inspect_model(const std::string& name, const ModelFiles& files, ModelInfo info) {
    InspectedModel model{files.folder, std::move(info), Tokenizer(files.folder), files.folder};
    require_rows_for_tokens(model);
    if (files.has_weights) check_stored_weights(name, files.folder, model.info);
    return model;
}

void compare_bases(Inspection& inspection, const std::string& key, const fs::path& adapter,
                   const fs::path& base) {
    const auto last_part = [](const std::string& name) {
        return (fs::path(name) / "x").parent_path().filename();
    };
    const std::string theirs = read_adapter_config(adapter).base_model;
    const std::string& ours = inspection.config.policy.model;
    if (theirs.empty() || theirs == base || last_part(theirs) == last_part(ours)) return;
    inspection.report(
        {key, fmt::format("The adapter was trained on {}, and the policy's base is {}.", theirs, ours),
         "Unless these are the same weights, set policy.model to the adapter's base.", kWarning});
}

void warn_of_replaced_head(Inspection& inspection, const std::string& key, const ModelInfo& classifier) {
    if (classifier.replaced_outputs == 0) return;
    inspection.report(
        {key,
         fmt::format("The model's head has {} outputs, so a new one with a single output replaces it.",
                     classifier.replaced_outputs),
         "To start from a trained head, choose a model with one output.", kWarning});
}

AdapterPlan plan_scoring_adapter(const ModelInfo& base, const fs::path& folder) {
    if (!read_adapter_config(folder).is_classifier &&
        !TensorFiles::of_adapter(folder).tensors().contains(std::string(kAdapterPrefix) + "score.weight")) {
        throw InputError("", fmt::format("The adapter in {} has no score head.", folder.string()),
                         "Merge it into its base, with `reins export --merge` or peft, and use that model.");
    }
    AdapterPlan adapter = plan_stored_adapter(base, folder, ModelRole::Classifier);
    if (adapter.labels.size() == 1) return adapter;
    throw InputError(
        "",
        fmt::format("The head of the adapter in {} has {} outputs, and a score needs exactly one.",
                    folder.string(), adapter.labels.size()),
        "Choose an adapter with one output.");
}

void require_same_tokens(const InspectedModel& other, const char* role, const InspectedModel& policy) {
    constexpr const char* fix = "Choose a model of the policy's family, or null for the policy's own.";
    for (TokenId id = 0; id < policy.tokenizer.size(); ++id) {
        const std::string ours = policy.tokenizer.decode({&id, 1}, false);
        const std::string theirs = other.tokenizer.decode({&id, 1}, false);
        if (ours == theirs) continue;
        throw InputError(
            "",
            fmt::format("The {} reads the policy's tokens, but token {} is {} to the policy and {} to it.",
                        role, id, Json(ours).dump(), Json(theirs).dump()),
            fix);
    }
    if (other.info.vocab_size >= policy.info.vocab_size) return;
    throw InputError("",
                     fmt::format("The policy can sample {} tokens, and the {} reads only {}.",
                                 policy.info.vocab_size, role, other.info.vocab_size),
                     fix);
}

void require_context_length(const Config& config, const ModelInfo& other, const char* role,
                            const ModelInfo& policy) {
    const GenerationConfig& generation = config.generation;
    const bool is_online = config.algorithm.spec().is_online();
    const int64_t limit = is_online ? int64_t{config.data.max_prompt_tokens} + generation.max_new_tokens
                                    : config.data.max_tokens;
    // A second prompt may fill the policy's context.
    const int64_t longest =
        generation.second_pass ? policy.max_positions : std::min<int64_t>(policy.max_positions, limit);
    if (longest <= other.max_positions) return;
    throw InputError(
        "",
        fmt::format("The {} reads {} tokens, and a sample may have {}.", role, other.max_positions, longest),
        generation.second_pass ? fmt::format("Choose a {} whose context is as long as the policy's.", role)
        : is_online            ? "Lower data.max_prompt_tokens or generation.max_new_tokens."
                               : "Lower data.max_tokens.");
}

}  // namespace reins
