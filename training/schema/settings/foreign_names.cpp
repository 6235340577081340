#include "schema/settings/foreign_names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "schema/settings/settings.h"
#include "schema/specs/algorithm_spec.h"

namespace reins {
namespace {

std::vector<ForeignName> of_library(const char* library, std::vector<ForeignName> rows) {
    for (ForeignName& row : rows) row.library = library;
    return rows;
}

ForeignName alias(std::string name, const char* key, const char* difference = "") {
    return {{}, std::move(name), key, difference};
}

constexpr const char* kNoEntropyBonus = "The loss has no entropy bonus.";
constexpr const char* kCountsSteps = "Reins counts steps: epochs × rows / batch.prompts.";
constexpr const char* kTruncatesRows =
    "For SFT and DPO, TRL cuts off a longer row's end. Reins skips the row, or with "
    " data.too_long cuts its start.";
constexpr const char* kFractionOfRun = "Reins takes a number of steps, not a fraction of the run.";

// TRL 1.20, with the TrainingArguments that its classes inherit.
std::vector<ForeignName> trl_names() {
    const char* counts_updates = "TRL counts optimizer updates. A step in Reins may have several.";
    // clang-format off
    return of_library("TRL", {
        alias("run_name", "name"),
        alias("max_steps", "steps", counts_updates),
        alias("num_train_epochs", "steps", kCountsSteps),
        alias("model_name_or_path", "policy.model"),
        alias("model_revision", "policy.revision"),
        alias("bf16", "policy.precision", "Choose bfloat16 or float32. Reins has no fp16."),
        alias("use_peft", "policy.lora", "It is a group of settings, not true or false."),
        alias("lora_r", "policy.lora.rank"),
        alias("lora_alpha", "policy.lora.alpha"),
        alias("lora_target_modules", "policy.lora.targets"),
        alias("lora_modules_to_save", "policy.lora.modules_to_save"),
        alias("lora_dropout", "", "Dropout is always off."),
        alias("load_in_4bit", "policy.quantization", "Choose nf4."),
        alias("gradient_checkpointing", "policy.gradient_checkpointing"),
        alias("dataset_name", "data.train", "Write a hub dataset as hf://datasets/OWNER/NAME#CONFIG/SPLIT."),
        alias("dataset_text_field", "data.prompt_column"),
        alias("max_length", "data.max_tokens", kTruncatesRows),
        alias("completion_only_loss", "data.learn", "Choose completion."),
        alias("assistant_only_loss", "data.learn", "Choose assistant."),
        alias("packing", "", "Reins spends no compute on padding either way."),
        alias("shuffle_dataset", "data.shuffle"),
        alias("chat_template_kwargs", "data.chat.arguments"),
        alias("chat_template_path", "data.chat.template",
              "It must be a file or the template's text, not a model."),
        alias("max_completion_length", "generation.max_new_tokens"),
        alias("temperature", "generation.temperature"),
        alias("top_p", "generation.top_p"),
        alias("top_k", "generation.top_k"),
        alias("repetition_penalty", "", "Reins samples only with temperature, top-p and top-k."),
        alias("tools", "environment.tools", "Give the functions' names, and their file as environment.file."),
        alias("environment_factory", "environment.factory", "Give its name, and its file as environment.file."),
        alias("max_tool_calling_iterations", "environment.max_turns",
              "Add 1: Reins counts the policy's turns, and the last turn follows the last results."),
        alias("rollout_func", "", "It needs TRL's live trainer. Write the rollout as an environment."),
        alias("reward_funcs", "rewards[].type", "Add one reward for each function or model."),
        alias("reward_weights", "rewards[].weight", "Each reward has its own weight."),
        alias("beta", "algorithm.kl.coef",
              "For the KL gradient that GRPO has in TRL, also set algorithm.kl.weight_by_ratio."),
        alias("beta", "algorithm.beta"),
        alias("center_rewards_coefficient", "algorithm.center_weight"),
        alias("use_bias_correction_kl", "algorithm.kl.weight_by_ratio"),
        alias("epsilon", "algorithm.clip"),
        alias("epsilon_high", "algorithm.clip_high"),
        alias("delta", "algorithm.dual_clip"),
        alias("importance_sampling_level", "algorithm.ratio"),
        alias("loss_type", "algorithm.mean",
              "dapo is token, grpo is sequence, and dr_grpo is constant. DPO has only the sigmoid loss."),
        alias("scale_rewards", "algorithm.divide_by_std",
              "group is true, and none is false. Reins has no batch."),
        alias("mask_truncated_completions", "algorithm.mask_truncated"),
        alias("entropy_coef", "", kNoEntropyBonus),
        alias("sync_ref_model", "", "The reference stays the starting model."),
        alias("generation_batch_size", "batch.prompts", "TRL counts completions. Divide by num_generations."),
        alias("num_generations", "batch.samples_per_prompt"),
        alias("gradient_accumulation_steps", "batch.mini",
              "Reins takes an update's total: per_device_train_batch_size × processes × accumulation steps."),
        alias("per_device_train_batch_size", "batch.micro",
              "In Reins it affects only memory. batch.prompts and batch.mini set the batch."),
        alias("num_iterations", "batch.epochs"),
        alias("learning_rate", "optimizer.lr"),
        alias("lr_scheduler_type", "optimizer.schedule",
              "constant_with_warmup is constant. For TRL's constant, also leave out the warm-up."),
        alias("warmup_steps", "optimizer.warmup_steps",
              "TRL counts optimizer updates, or below 1 a fraction of the run. Reins counts steps."),
        alias("max_grad_norm", "optimizer.max_grad_norm", "Use null where TRL has 0."),
        alias("weight_decay", "optimizer.weight_decay"),
        alias("adam_beta1", "optimizer.beta1"),
        alias("adam_beta2", "optimizer.beta2"),
        alias("adam_epsilon", "optimizer.eps"),
        alias("deepspeed", "devices.sharding", "ZeRO-1 is optimizer, and ZeRO-3 is full."),
        alias("ds3_gather_for_generation", "devices.gather", "true is rollout, and false is layer."),
        alias("eval_steps", "eval.every", counts_updates),
        alias("num_generations_eval", "eval.samples_per_prompt"),
        alias("save_steps", "checkpoint.every", counts_updates),
        alias("save_total_limit", "checkpoint.keep"),
    });
    // clang-format on
}

// Mostly PPOConfig, up to TRL 0.11.
std::vector<ForeignName> older_trl_names() {
    return of_library(
        "TRL 0.x",
        {
            alias("model_name", "policy.model"),
            alias("max_prompt_length", "data.max_prompt_tokens",
                  "TRL truncates longer prompts. For that, set data.too_long to cut."),
            alias("max_seq_length", "data.max_tokens", kTruncatesRows),
            alias("init_kl_coef", "algorithm.kl.coef"),
            alias("cliprange", "algorithm.clip"),
            alias("cliprange_value", "algorithm.value_clip"),
            alias("vf_coef", "algorithm.value_weight"),
            alias("lam", "algorithm.lambda"),
            alias("use_score_scaling", "algorithm.score.scale"),
            alias("batch_size", "batch.prompts", "TRL counts per process, and Reins over all ranks."),
            alias("mini_batch_size", "batch.mini", "Multiply by the processes and the accumulation steps."),
            alias("ppo_epochs", "batch.epochs"),
            alias("warmup_ratio", "optimizer.warmup_steps", kFractionOfRun),
        });
}

// ppo_trainer.yaml and the DAPO recipe, as of January 2026.
std::vector<ForeignName> verl_names() {
    const std::string model = "actor_rollout_ref.model.";
    const std::string actor = "actor_rollout_ref.actor.";
    const std::string rollout = "actor_rollout_ref.rollout.";
    const char* never = "Use 0 where verl has -1.";
    const char* kl_place =
        "The algorithm decides whether the KL penalty is in the loss (GRPO) or in the reward. "
        "A coefficient of 0 turns it off.";
    // clang-format off
    return of_library("verl", {
        alias("trainer.experiment_name", "name"),
        alias("trainer.total_training_steps", "steps"),
        alias("trainer.total_epochs", "steps", kCountsSteps),
        alias(model + "path", "policy.model"),
        alias(model + "lora_rank", "policy.lora.rank", "For verl's 0, switch LoRA off."),
        alias(model + "lora_alpha", "policy.lora.alpha"),
        alias(model + "target_modules", "policy.lora.targets"),
        alias(model + "lora_adapter_path", "policy.adapter"),
        alias(model + "enable_gradient_checkpointing", "policy.gradient_checkpointing"),
        alias(model + "custom_chat_template", "data.chat.template"),
        alias("data.train_files", "data.train"),
        alias("data.val_files", "data.eval"),
        alias("data.prompt_key", "data.prompt_column"),
        alias("data.max_prompt_length", "data.max_prompt_tokens"),
        alias("data.filter_overlong_prompts", "data.too_long", "Choose skip."),
        alias("data.truncation", "data.too_long", "verl's left is cut."),
        alias("data.apply_chat_template_kwargs", "data.chat.arguments"),
        alias("data.max_response_length", "generation.max_new_tokens"),
        alias(rollout + "temperature", "generation.temperature"),
        alias(rollout + "top_p", "generation.top_p"),
        alias(rollout + "top_k", "generation.top_k", never),
        alias(rollout + "gpu_memory_utilization", "generation.cache_tokens",
              "Reins takes a number of tokens, and by default uses the free memory."),
        alias(rollout + "multi_turn.function_tool_path", "environment.file",
              "Also list its functions in environment.tools."),
        alias(rollout + "multi_turn.tool_config_path", "",
              "Write each tool class as a function, or as a method of environment.factory."),
        alias(rollout + "multi_turn.max_assistant_turns", "environment.max_turns"),
        alias(rollout + "multi_turn.max_tool_response_length", "environment.max_result_characters"),
        alias("reward_model.model.path", "rewards[].model"),
        alias("custom_reward_function.path", "rewards[].file"),
        alias("custom_reward_function.name", "rewards[].function"),
        alias("custom_reward_function.reward_kwargs", "rewards[].arguments"),
        alias("algorithm.adv_estimator", "algorithm.name",
              "gae is ppo, and reinforce_plus_plus is reinforce++."),
        alias(actor + "kl_loss_coef", "algorithm.kl.coef", kl_place),
        alias(actor + "use_kl_loss", "algorithm.kl.coef", kl_place),
        alias("algorithm.use_kl_in_reward", "algorithm.kl.coef", kl_place),
        alias("algorithm.kl_ctrl.kl_coef", "algorithm.kl.coef", kl_place),
        alias("algorithm.kl_ctrl.target_kl", "algorithm.kl.target",
              "verl's is per token: multiply by the response length. "
              "Use null unless kl_ctrl.type is adaptive."),
        alias("algorithm.kl_ctrl.horizon", "algorithm.kl.horizon"),
        alias(actor + "clip_ratio", "algorithm.clip"),
        alias(actor + "clip_ratio_low", "algorithm.clip"),
        alias(actor + "clip_ratio_high", "algorithm.clip_high"),
        alias(actor + "clip_ratio_c", "algorithm.dual_clip"),
        alias(actor + "policy_loss.loss_mode", "algorithm.ratio",
              "vanilla is token. For gspo, set both this and algorithm.mean to sequence."),
        alias(actor + "loss_agg_mode", "algorithm.mean",
              "token-mean is token, and seq-mean-token-mean is sequence. For Dr. GRPO, choose constant."),
        alias(actor + "entropy_coeff", "", kNoEntropyBonus),
        alias("algorithm.norm_adv_by_std_in_grpo", "algorithm.divide_by_std"),
        alias("algorithm.filter_groups.max_num_gen_batches", "algorithm.resample",
              "Reins counts only the extra rounds. Its 0 turns resampling off, and verl's sets no limit."),
        alias("algorithm.lam", "algorithm.lambda"),
        alias("reward_model.overlong_buffer.len", "algorithm.length_penalty.tokens"),
        alias("reward_model.overlong_buffer.penalty_factor", "algorithm.length_penalty.weight"),
        alias("data.train_batch_size", "batch.prompts"),
        alias(rollout + "n", "batch.samples_per_prompt"),
        alias(actor + "ppo_mini_batch_size", "batch.mini", "verl counts prompts. Multiply by rollout.n."),
        alias(actor + "ppo_micro_batch_size_per_gpu", "batch.micro"),
        alias(actor + "use_dynamic_bsz", "batch.micro", "Choose auto."),
        alias(actor + "ppo_epochs", "batch.epochs"),
        alias(actor + "optim.lr", "optimizer.lr"),
        alias(actor + "optim.lr_scheduler_type", "optimizer.schedule"),
        alias(actor + "optim.lr_warmup_steps", "optimizer.warmup_steps", never),
        alias(actor + "optim.lr_warmup_steps_ratio", "optimizer.warmup_steps", kFractionOfRun),
        alias(actor + "optim.weight_decay", "optimizer.weight_decay",
              "Reins does not decay biases and norms."),
        alias(actor + "grad_clip", "optimizer.max_grad_norm"),
        alias("critic.model.path", "algorithm.critic.model"),
        alias("critic.optim.lr", "algorithm.critic.lr"),
        alias("critic.cliprange_value", "algorithm.value_clip"),
        alias("trainer.n_gpus_per_node", "devices.ranks", "Reins counts the ranks of all nodes."),
        alias(actor + "strategy", "devices.sharding", "fsdp and fsdp2 are full."),
        alias("trainer.test_freq", "eval.every", never),
        alias(rollout + "val_kwargs.n", "eval.samples_per_prompt"),
        alias("trainer.save_freq", "checkpoint.every", never),
        alias("trainer.max_actor_ckpt_to_keep", "checkpoint.keep"),
    });
    // clang-format on
}

}  // namespace

const std::vector<ForeignName>& foreign_names() {
    static const std::vector<ForeignName> table = [] {
        std::vector<ForeignName> rows = trl_names();
        for (const std::vector<ForeignName>& more : {older_trl_names(), verl_names()})
            rows.insert(rows.end(), more.begin(), more.end());
        rows.push_back({"OpenRLHF", "train.agent_func_path", "environment.file",
                        "Also name the agent's class in environment.agent."});
        rows.push_back({"PEFT", "r", "policy.lora.rank", ""});
        rows.push_back({"Open R1", "system_prompt", "data.chat.system", ""});
        rows.push_back({"trlX", "model.num_layers_unfrozen", "policy.trainable_layers", "Use null for -1."});
        return rows;
    }();
    return table;
}

std::vector<const ForeignName*> find_foreign_names(std::string_view name, std::string_view algorithm) {
    // Alone, these say nothing about which setting is meant.
    const bool is_generic = name == "name" || name == "path";
    const std::string ending = fmt::format(".{}", name);
    std::vector<const ForeignName*> found;
    for (const ForeignName& row : foreign_names()) {
        if (row.name == name || (!is_generic && row.name.ends_with(ending))) found.push_back(&row);
    }
    std::stable_partition(found.begin(), found.end(), [&](const ForeignName* row) {
        return why_not_applicable(*row, algorithm).empty();
    });
    return found;
}

std::vector<std::string> algorithms_using(const ForeignName& foreign) {
    if (foreign.key.starts_with(kRewardPrefix)) return algorithms_where(&AlgorithmSpec::is_online);
    const Setting* setting = find_setting(foreign.key);
    if (setting == nullptr) return {};
    return (setting->only_for.empty() && setting->group() != nullptr ? setting->group() : setting)->only_for;
}

std::string why_not_applicable(const ForeignName& foreign, std::string_view algorithm) {
    const std::vector<std::string> users = algorithms_using(foreign);
    if (users.empty() || std::ranges::find(users, algorithm) != users.end()) return "";
    return fmt::format("It applies to {}, not to {}.", fmt::join(users, ", "), algorithm);
}

}  // namespace reins
