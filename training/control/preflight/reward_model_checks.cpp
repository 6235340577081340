// Checks each reward's settings, and the model or adapter that it scores with.
#include "assets/adapters/adapter_files.h"
#include "control/preflight/model_inspection.h"
#include "rewards/kinds.h"

namespace reins {
namespace {

void size_reward_model(Inspection& inspection, const RewardConfig& reward, const fs::path& folder,
                       const ModelInfo& info) {
    chosen_label(reward, info.labels);
    const bool in_bfloat16 = reward.fields.at("precision") == "bfloat16";
    if (in_bfloat16 && info.needs_float32)
        inspection.report(inaccurate_in_bfloat16(reward.key + ".precision"));
    inspection.workload.reward_models.insert_or_assign(folder,
                                                       Workload::RewardModel{{folder, info}, in_bfloat16});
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

// This and the next return nothing for a pending model, whose head and pad token do not exist yet.
std::optional<ClassifierText> check_classifier(Inspection& inspection, const RewardConfig& reward) {
    const std::string name =
        resolve_run_model(inspection, reward.key + ".model", reward.fields.at("model"), RunUse::Reward);
    ModelFiles files = fetch_and_pin(inspection, reward.key, name, reward.fields.at("revision"));
    if (pending_model(inspection, name) != nullptr) {
        size_reward_model(inspection, reward, files.folder, read_trainable_classifier_info(files.folder));
        return std::nullopt;
    }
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
    return ClassifierText(reward, inspection.config.data.chat.arguments, model.info, files.folder);
}

std::optional<ClassifierText> check_reward_adapter(Inspection& inspection, const RewardConfig& reward,
                                                   const InspectedModel& base) {
    const std::string key = reward.key + ".path";
    const std::string name =
        resolve_run_model(inspection, key, reward.fields.at("path"), RunUse::RewardAdapter);
    if (pending_model(inspection, name) != nullptr) return std::nullopt;
    const fs::path folder = fetch_and_pin(inspection, key, name, reward.fields.at("revision")).folder;
    const AdapterPlan adapter = plan_stored_adapter(base.info, folder, ModelRole::Classifier);
    chosen_label(reward, adapter.labels);
    compare_bases(inspection, key, folder, base.folder);
    if (reward.fields.at("precision") == "bfloat16" && base.info.needs_float32)
        inspection.report(inaccurate_in_bfloat16(reward.key + ".precision"));
    inspection.workload.reward_adapter_parameters += adapter.parameters;
    ClassifierText text(reward, inspection.config.data.chat.arguments, base.info, base.folder, folder);
    if (reward.sees_prompt) check_scored_position(inspection, reward, base.info, text);
    return text;
}

}  // namespace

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
