// Checks the policy, its adapter and the reference model.
#include <fmt/format.h>

#include <optional>
#include <utility>

#include "assets/adapters/adapter_files.h"
#include "control/preflight/model_inspection.h"
#include "formats/tokenizers/stops.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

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

void check_policy_adapter(Inspection& inspection, const ModelInfo& base, const fs::path& base_folder) {
    PolicyConfig& policy = inspection.config.policy;
    const bool generates = base.role == ModelRole::Policy;
    if (policy.adapter) {
        policy.adapter = resolve_run_model(inspection, "policy.adapter", *policy.adapter,
                                           generates ? RunUse::PolicyAdapter : RunUse::ClassifierInitAdapter);
        if (const PendingModel* pending = pending_model(inspection, *policy.adapter)) {
            if (const Config parent = typed_config(pending->config); parent.policy.lora)
                inspection.workload.adapter = {base, plan_new_adapter(base, parent)};
            return;
        }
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

}  // namespace reins
