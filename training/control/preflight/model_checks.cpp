// Checks the policy, its adapter, the critic and the rewards, without loading their weights.
#include <fmt/format.h>

#include <algorithm>

#include "assets/adapters/adapter_files.h"
#include "assets/export/run_export.h"
#include "assets/models/planned_model.h"
#include "assets/models/stored_weights.h"
#include "control/preflight/inspection.h"
#include "formats/tokenizers/stops.h"
#include "rewards/kinds.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

constexpr const char* kCriticKey = "algorithm.critic.model";

// Resolves a run's name to its export, and stores that in the configuration, which then no longer depends on
// that run's checkpoints.
std::string resolve_run_model(Inspection& inspection, const std::string& key, const std::string& name,
                              RunUse use) {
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
    // Not by `key`: a reward keeps its pin when the list is reordered.
    const auto pin = std::ranges::find_if(inspection.pinned, [&](const auto& entry) {
        return entry.second.model == name && entry.second.revision == revision;
    });
    ModelFiles files = pin != inspection.pinned.end() ? fetch_pinned(pin->second, Fetch::Description)
                                                      : fetch_model(name, revision, Fetch::Description);
    inspection.plan.models[key] = pin_model(name, revision, files);
    return files;
}

// A folder with a config.json and no weights is enough to plan with.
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

// A different base of the same shape would load, and produce nonsense.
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

void split_adapter_from_model(Inspection& inspection, const fs::path& adapter) {
    const PolicyConfig& policy = inspection.config.policy;
    const std::string base = base_of_adapter(adapter);
    if (policy.adapter || policy.revision != "main") {
        throw InputError("", policy.model + " is an adapter.",
                         fmt::format("Set it as policy.adapter, and {} as policy.model.", base));
    }
    Json& document = inspection.plan.config;
    document["policy"]["adapter"] = policy.model;
    document["policy"]["model"] = base;
    if (!base.starts_with('/')) document["policy"]["revision"] = read_adapter_config(adapter).base_revision();
    for (Problem& problem : resolve_config(document).problems) {
        if (problem.key.starts_with("policy.")) inspection.report(std::move(problem));
    }
    inspection.config = typed_config(document);
}

// If a new run names no revision of the adapter's base, it uses the one that the adapter was trained on.
void use_adapter_base_revision(Inspection& inspection) {
    PolicyConfig& policy = inspection.config.policy;
    if (!policy.adapter || policy.revision != "main" || !inspection.pinned.empty() ||
        policy.model.starts_with('/'))
        return;
    try {
        const bool trains_classifier = inspection.config.algorithm.spec().trains_reward_model;
        const std::string name = model_of_run(
            *policy.adapter, trains_classifier ? RunUse::ClassifierInitAdapter : RunUse::PolicyAdapter);
        const AdapterConfig adapter =
            read_adapter_config(fetch_model(name, "main", Fetch::Description).folder);
        if (adapter.base_model != policy.model) return;
        inspection.plan.config["policy"]["revision"] = policy.revision = adapter.base_revision();
    } catch (const InputError&) {
        // The adapter's own check reports the error.
    }
}

ModelFiles fetch_adapter_base(Inspection& inspection) {
    const PolicyConfig& policy = inspection.config.policy;
    try {
        return fetch_and_pin(inspection, "policy", policy.model, policy.revision);
    } catch (const InputError& error) {
        throw InputError("",
                         "The base that the adapter's adapter_config.json names cannot be fetched. " +
                             error.problems().front().message,
                         "Set the base as policy.model, and the adapter as policy.adapter.");
    }
}

// A chat template that is not stored beside the tokenizer is added to the run's configuration, where the
// ranks and exports read it.
void use_adapter_tokenizer(Inspection& inspection, const fs::path& adapter, const AdapterPlan& plan) {
    if (!inspection.policy) return;
    InspectedModel& policy = *inspection.policy;
    policy.tokenizer_folder = tokenizer_folder(policy.folder, adapter);
    if (policy.tokenizer_folder != policy.folder) policy.tokenizer = Tokenizer(adapter);
    if (plan.vocab_size > 0) policy.info.vocab_size = plan.vocab_size;
    require_rows_for_tokens(policy);

    ChatConfig& chat = inspection.config.data.chat;
    if (chat.custom_template) return;
    std::optional<ChatTemplate> preferred = ChatTemplate::of_model(adapter);
    if (!preferred && policy.tokenizer_folder != policy.folder)
        preferred = ChatTemplate::of_model(policy.folder);
    if (!preferred) return;
    if (const auto bundled = ChatTemplate::of_model(policy.tokenizer_folder);
        bundled && bundled->source() == preferred->source())
        return;
    chat.custom_template = preferred->source();
    inspection.plan.config["data"]["chat"]["template"] = preferred->source();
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

void check_policy_adapter(Inspection& inspection, const ModelInfo& base, const fs::path& base_folder) {
    PolicyConfig& policy = inspection.config.policy;
    const bool generates = base.role == ModelRole::Policy;
    if (policy.adapter) {
        policy.adapter = resolve_run_model(inspection, "policy.adapter", *policy.adapter,
                                           generates ? RunUse::PolicyAdapter : RunUse::ClassifierInitAdapter);
        const fs::path folder = fetch_and_pin(inspection, "policy.adapter", *policy.adapter, "main").folder;
        const AdapterPlan plan = generates ? plan_stored_adapter(base, folder, ModelRole::Policy)
                                           : plan_scoring_adapter(base, folder);
        inspection.workload.adapter = {base, plan};
        compare_bases(inspection, "policy.adapter", folder, base_folder);
        use_adapter_tokenizer(inspection, folder, plan);
    } else if (policy.lora && !inspection.is_refused("policy.lora")) {
        inspection.workload.adapter = {base, plan_new_adapter(base, inspection.config)};
    } else if (policy.nf4 && !policy.lora) {
        inspection.report(with_fix({"policy.quantization", "NF4 weights cannot be trained.",
                                    "Set policy.lora, which trains an adapter beside them."},
                                   {{"policy.lora", {{"rank", 16}}}, {"policy.trainable_layers", nullptr}}));
    }
}

// The checks that need only config.json.
void check_policy_shape(Inspection& inspection, const ModelInfo& info, const fs::path& folder) {
    inspection.workload.policy.emplace(folder, info);
    inspection.policy_folder = folder;
    if (inspection.config.policy.trainable_layers > info.num_layers) {
        inspection.report(fixed_by(
            info.num_layers,
            {"policy.trainable_layers", fmt::format("The model has only {} layers.", info.num_layers),
             fmt::format("Set it to {} or less, or to null for the whole model.", info.num_layers)}));
    }
    inspection.attempt("policy.adapter", [&] { check_policy_adapter(inspection, info, folder); });
}

void size_reward_model(Inspection& inspection, const RewardConfig& reward, const fs::path& folder,
                       const ModelInfo& info) {
    chosen_label(reward, info.labels);
    inspection.workload.reward_models.insert_or_assign(
        folder, Workload::RewardModel{{folder, info}, reward.fields.at("precision") == "bfloat16"});
}

// An adapter does not record the pad token that it was trained with, and transformers reads the score at the
// last token before the padding.
void check_scored_position(Inspection& inspection, const RewardConfig& reward, const ModelInfo& info,
                           const ClassifierText& text) {
    const Tokens tokens = text.encode({"Is it so?", "It is."}).tokens;
    if (!info.is_decoder() || tokens.back() != info.pad_token_id) return;
    inspection.report(
        {reward.key + ".chat",
         "The reward model's texts end with its pad token. Reins reads the score at that "
         "token, and transformers at the one before.",
         "Compare a few texts with `reins score`, or use a copy of the model whose chat template "
         "leaves that token out.",
         kWarning});
}

ClassifierText check_classifier(Inspection& inspection, const RewardConfig& reward) {
    const std::string name =
        resolve_run_model(inspection, reward.key + ".model", reward.fields.at("model"), RunUse::Reward);
    ModelFiles files = fetch_and_pin(inspection, reward.key, name, reward.fields.at("revision"));
    if (is_adapter(files.folder)) {
        throw InputError("", name + " is an adapter.",
                         "If the policy has its base, set it as the path of an adapter reward. Otherwise "
                         "merge it with peft.");
    }
    if (!files.has_weights && !config_has_label_count(files.folder))
        files = fetch_model(name, files.revision, Fetch::Everything, inspection.options.on_download);
    const InspectedModel model =
        inspect_model(name, files, read_model_info(files.folder, ModelRole::Classifier));
    size_reward_model(inspection, reward, files.folder, model.info);
    return {reward, inspection.config.data.chat.arguments, model.info, files.folder};
}

ClassifierText check_reward_adapter(Inspection& inspection, const RewardConfig& reward,
                                    const InspectedModel& base) {
    const std::string key = reward.key + ".path";
    const std::string name =
        resolve_run_model(inspection, key, reward.fields.at("path"), RunUse::RewardAdapter);
    const fs::path folder = fetch_and_pin(inspection, key, name, reward.fields.at("revision")).folder;
    const AdapterPlan adapter = plan_stored_adapter(base.info, folder, ModelRole::Classifier);
    chosen_label(reward, adapter.labels);
    compare_bases(inspection, key, folder, base.folder);
    inspection.workload.reward_adapter_parameters += adapter.parameters;
    ClassifierText text(reward, inspection.config.data.chat.arguments, base.info, base.folder, folder);
    if (reward.sees_prompt) check_scored_position(inspection, reward, base.info, text);
    return text;
}

// The critic and the reference read the policy's token ids unchanged. They may have extra tokens, such as a
// pad token.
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

void check_critic_adapter(Inspection& inspection, const fs::path& folder, const InspectedModel& base) {
    if (!inspection.config.policy.trains_adapter()) {
        throw InputError("", "A reward adapter needs the policy's base frozen, and this run trains the base.",
                         "Set policy.lora, or merge the adapter into its base and use that model.");
    }
    const AdapterPlan adapter = plan_scoring_adapter(base.info, folder);
    compare_bases(inspection, kCriticKey, folder, base.folder);
    inspection.workload.critic.emplace(base.folder, as_classifier(base.info, adapter));
    inspection.workload.critic_shares_base = true;
    inspection.workload.critic_adapter = {base.info, adapter};
}

void size_critic(Inspection& inspection, const fs::path& folder, const ModelInfo& info, bool shares_base) {
    Workload& workload = inspection.workload;
    workload.critic.emplace(folder, info);
    workload.critic_shares_base = shares_base;
    // With a stored policy adapter, the critic gets an adapter of the same rank, and so of about the same
    // size.
    workload.critic_adapter = workload.adapter;
    if (!inspection.config.policy.lora || inspection.is_refused("policy.lora")) return;
    try {
        workload.critic_adapter = {info, plan_new_adapter(info, inspection.config)};
    } catch (const InputError& error) {
        const Problem& problem = error.problems().front();
        throw InputError("",
                         fmt::format("The critic is trained with {} too. {}", problem.key, problem.message),
                         "Set policy.lora to what fits both models, such as all-linear.");
    }
}

void plan_critic(Inspection& inspection, const std::string& name) {
    const fs::path folder =
        has_only_config(name) ? fs::path(name) : fetch_model(name, "main", Fetch::Description).folder;
    // A critic adapter is assumed to be as large as the policy's.
    const fs::path& base = is_adapter(folder) ? inspection.policy_folder : folder;
    size_critic(inspection, base, read_trainable_classifier_info(base), base == inspection.policy_folder);
}

void check_critic_model(Inspection& inspection, std::optional<std::string> name,
                        const InspectedModel& policy) {
    const Config& config = inspection.config;
    if (name) name = resolve_run_model(inspection, kCriticKey, *name, RunUse::ClassifierInit);
    const ModelFiles files =
        name ? fetch_and_pin(inspection, kCriticKey, *name, "main") : ModelFiles{policy.folder};
    if (is_adapter(files.folder)) return check_critic_adapter(inspection, files.folder, policy);
    const ModelInfo info = read_trainable_classifier_info(files.folder);
    if (!info.is_decoder()) {
        throw InputError(
            "",
            "The model is an encoder, which sees later tokens, so it cannot estimate the value of a prefix.",
            "Choose a decoder with the policy's tokens, or null for the policy's own model.");
    }
    if (name) {
        require_same_tokens(inspect_model(*name, files, info), "critic", policy);
        require_context_length(config, info, "critic", policy.info);
        warn_of_replaced_head(inspection, kCriticKey, info);
        if (config.policy.trainable_layers > info.num_layers) {
            throw InputError("", fmt::format("The critic has only {} layers.", info.num_layers),
                             fmt::format("Set policy.trainable_layers to {} or less.", info.num_layers));
        }
    }
    size_critic(inspection, files.folder, info, files.folder == policy.folder);
}

}  // namespace

void check_policy(Inspection& inspection) {
    Config& config = inspection.config;
    if (config.policy.model.empty()) return;
    const bool trains_classifier = config.algorithm.spec().trains_reward_model;
    const auto info_in = [&](const fs::path& folder) {
        return trains_classifier ? read_trainable_classifier_info(folder)
                                 : read_model_info(folder, ModelRole::Policy);
    };
    inspection.attempt("policy.model", [&] {
        config.policy.model = resolve_run_model(inspection, "policy.model", config.policy.model,
                                                trains_classifier ? RunUse::ClassifierInit : RunUse::Policy);
        if (has_only_config(config.policy.model)) {
            check_policy_shape(inspection, info_in(config.policy.model), config.policy.model);
            if (inspection.options.target_machine) return;
        }
        use_adapter_base_revision(inspection);
        ModelFiles files = fetch_and_pin(inspection, "policy", config.policy.model, config.policy.revision);
        if (is_adapter(files.folder)) {
            split_adapter_from_model(inspection, files.folder);
            files = fetch_adapter_base(inspection);
        }
        const InspectedModel& policy =
            inspection.policy.emplace(inspect_model(config.policy.model, files, info_in(files.folder)));
        if (trains_classifier && config.data.chat.wrap == WrapText::Never &&
            ChatTemplate::of_model(files.folder)) {
            inspection.report(
                {"data.chat.apply",
                 "A reward model reads every pair in its chat template, as it will as a reward.",
                 "Remove this setting, or train a copy of the model that has no template.", kWarning});
        }
        if (!config.policy.adapter) warn_of_replaced_head(inspection, "policy.model", policy.info);
        check_policy_shape(inspection, policy.info, policy.folder);
        stop_token_set(policy.info.eos_token_ids, policy.tokenizer, config.generation.stop_tokens);
        if (config.algorithm.spec().is_online() && inspection.pinned.empty())
            refuse_generation_rules(policy.folder);
    });
}

void check_reference(Inspection& inspection) {
    constexpr const char* key = "policy.reference";
    const std::optional<std::string>& configured = inspection.config.policy.reference;
    if (!configured || !inspection.workload.policy) return;
    inspection.attempt(key, [&] {
        const std::string name = resolve_run_model(inspection, key, *configured, RunUse::Policy);
        if (inspection.options.target_machine && has_only_config(name)) {
            inspection.workload.reference.emplace(name, read_model_info(name, ModelRole::Policy));
            return;
        }
        const ModelFiles files = fetch_and_pin(inspection, key, name, "main");
        if (is_adapter(files.folder))
            throw InputError("", name + " is an adapter.", "Merge it into its base, and use that model.");
        const InspectedModel reference =
            inspect_model(name, files, read_model_info(files.folder, ModelRole::Policy));
        inspection.workload.reference.emplace(reference.folder, reference.info);
        if (const auto& policy = inspection.policy) {
            require_same_tokens(reference, "reference", *policy);
            require_context_length(inspection.config, reference.info, "reference", policy->info);
        }
    });
}

void check_critic(Inspection& inspection) {
    const auto& critic = inspection.config.algorithm.critic;
    const auto& policy = inspection.policy;
    if (!critic || !inspection.workload.policy) return;
    inspection.attempt(kCriticKey, [&] {
        if (inspection.options.target_machine && (!policy || has_only_config(critic->model.value_or(""))))
            return plan_critic(inspection, critic->model.value_or(inspection.policy_folder));
        if (policy) check_critic_model(inspection, critic->model, *policy);
    });
}

void check_rewards(Inspection& inspection) {
    for (size_t index = 0; index < inspection.config.rewards.size(); ++index) {
        const RewardConfig& reward = inspection.config.rewards[index];
        if (inspection.is_refused(reward.key + ".")) continue;
        if (reward.spec().scored_by == ScoredBy::Model) {
            inspection.attempt(reward.key + ".model", [&] {
                if (const std::string name = reward.fields.at("model");
                    inspection.options.target_machine && has_only_config(name))
                    return size_reward_model(inspection, reward, name,
                                             read_model_info(name, ModelRole::Classifier));
                inspection.valid_rewards[index] = check_classifier(inspection, reward);
            });
        } else if (!reward.spec().is_adapter()) {
            if (!inspection.options.runs_code && !inspection.options.calls_rewards)
                disable_custom_interpreter(inspection.config.rewards[index]);
            inspection.attempt(reward.key, [&] {
                check_reward(reward);
                inspection.valid_rewards[index] = std::nullopt;
            });
        } else if (const auto& base = inspection.policy) {
            inspection.attempt(reward.key + ".path", [&] {
                inspection.valid_rewards[index] = check_reward_adapter(inspection, reward, *base);
            });
        }
    }
}

}  // namespace reins
