// Checks PPO's separate critic, which is a model or an adapter on the policy's base.
#include <fmt/format.h>

#include <optional>

#include "assets/adapters/adapter_files.h"
#include "control/preflight/model_inspection.h"

namespace reins {
namespace {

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

}  // namespace reins
