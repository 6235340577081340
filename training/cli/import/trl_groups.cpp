// Imports TRL's GRPOConfig and RLOOConfig, with TRL 1.20's defaults. Their batch sizes count completions.
#include <fmt/format.h>

#include "cli/import/trainers.h"

namespace reins {
namespace {

// Returns the number of updates per step.
int64_t import_group_batch(ConfigConverter& converter, const ForeignLaunch& launch, int64_t default_group) {
    const int64_t per_device = converter.take_int("per_device_train_batch_size", 8);
    const int64_t accumulation = take_accumulation(converter, launch, "gradient_accumulation_steps");
    const int64_t group = converter.take_int("num_generations", default_group);
    const int64_t global_micro_batch = per_device * launch.processes;
    const int64_t update = global_micro_batch * accumulation;
    const int64_t generated =
        converter.take_int("generation_batch_size",
                           global_micro_batch * converter.take_int("steps_per_generation", accumulation));
    const int64_t epochs = converter.take_int("num_iterations", 1);
    // TRL then generates several times with the same weights, which gives the samples of one larger step.
    const bool is_joined = update > generated && update % generated == 0 && generated % group == 0 &&
                           epochs == 1 && !converter.is_overridden("batch.mini");
    const int64_t samples = is_joined ? update : generated;
    const char* key = converter.has("generation_batch_size")  ? "generation_batch_size"
                      : converter.has("steps_per_generation") ? "steps_per_generation"
                                                              : "per_device_train_batch_size";
    const std::string arithmetic =
        fmt::format("per_device_train_batch_size {} × num_processes {} × gradient_accumulation_steps {}",
                    per_device, launch.processes, accumulation);
    const int64_t prompts = ceil_div(samples, group);
    const bool is_resized = converter.is_overridden("batch.prompts");
    if (update > samples && !is_resized && !converter.is_overridden("batch.mini")) {
        converter.refuse(key,
                         fmt::format("An update needs {} samples ({}), but only {} are generated at a time.",
                                     update, arithmetic, samples),
                         fmt::format("Remove {}, or add --set batch.mini={}.", key, samples));
    } else if (samples % group != 0 && !is_resized) {
        converter.refuse(
            "num_generations",
            fmt::format("A step's {} samples ({}) do not divide into groups of {}.", samples,
                        samples == update ? arithmetic : key, group),
            fmt::format(
                "If the job had more processes, add Accelerate's file or --set devices.ranks=N. Otherwise "
                "add --set batch.prompts={} --set batch.mini=auto.",
                prompts));
    }
    if (is_joined) {
        converter.note(key,
                       fmt::format("TRL generates an update's {} samples {} at a time, and Reins at once. "
                                   "A statistic of the batch, such as its deviation, now covers them all.",
                                   update, generated));
    }
    converter.set("batch.prompts", prompts, key);
    converter.set("batch.samples_per_prompt", group, "num_generations");
    converter.set("batch.mini", update, key);
    converter.set("batch.micro", per_device);
    converter.set("batch.epochs", epochs);
    converter.note("per_device_train_batch_size",
                   fmt::format("A step has {} prompts × {} samples, and an update {} ({}).", prompts, group,
                               update, arithmetic));
    const auto resolved = [&](const char* name, int64_t default_value) {
        const Json value = converter.setting(name);
        return value.is_number_integer() && value > 0 && value <= 1000000 ? value.get<int64_t>()
                                                                          : default_value;
    };
    const int64_t step = resolved("batch.prompts", prompts) * resolved("batch.samples_per_prompt", group);
    return resolved("batch.epochs", epochs) * ceil_div(step, resolved("batch.mini", step));
}

void import_groups(ConfigConverter& converter, const ForeignLaunch& launch, int64_t default_group,
                   double default_beta) {
    import_training_arguments(converter, launch, 1e-6, import_group_batch(converter, launch, default_group));
    import_rewards(converter);
    converter.map_keys({{"beta", "algorithm.kl.coef", default_beta},
                        {"epsilon", "algorithm.clip", 0.2},
                        {"epsilon_high", "algorithm.clip_high"},
                        {"mask_truncated_completions", "algorithm.mask_truncated"},
                        {"max_completion_length", "generation.max_new_tokens", 512},
                        {"max_prompt_length", "data.max_prompt_tokens"},
                        {"shuffle_dataset", "data.shuffle"},
                        {"chat_template_kwargs", "data.chat.arguments"},
                        {"system_prompt", "data.chat.system"}});
    converter.set(
        "eval.samples_per_prompt",
        converter.take_int("num_generations_eval", converter.take_int("num_generations", default_group)));
    if (converter.has("max_prompt_length")) {
        converter.set("data.too_long", "cut");
    } else if (!converter.is_overridden("data.max_prompt_tokens")) {
        converter.note("max_prompt_length",
                       "TRL has no limit on prompts. Reins skips and counts prompts longer than "
                       "data.max_prompt_tokens, by "
                       "default 512.");
    }
    import_sampling(converter, "", false);
    import_sampling(converter, "generation_kwargs.", false);
    converter.ignore({"use_vllm", "vllm_mode*", "vllm_server_*", "vllm_gpu_*", "vllm_group_port",
                      "vllm_device", "vllm_dtype", "vllm_enable_*", "vllm_max_model_len*", "vllm_tensor_*",
                      "vllm_importance_*", "use_transformers_*", "transformers_continuous_*",
                      "num_completions_to_print", "wandb_*", "cast_lm_head_to_fp32"});
    if (!converter.take_bool("ds3_gather_for_generation", true)) converter.set("devices.gather", "layer");
}

void import_grpo_loss(ConfigConverter& converter) {
    static const std::map<std::string, std::string> means = {
        {"dapo", "token"}, {"bnpo", "token"}, {"grpo", "sequence"}, {"dr_grpo", "constant"}};
    const std::string loss = converter.take_string("loss_type", "dapo");
    converter.set("algorithm.mean", means.contains(loss) ? means.at(loss) : "token");
    if (loss == "bnpo")
        converter.note("loss_type",
                       "Reins averages over the tokens of the whole update, not of each micro-batch.");
    if (!means.contains(loss))
        converter.note("loss_type",
                       fmt::format("Not carried over. Reins has no {}, and trains with dapo's loss.", loss));

    const std::string scale = converter.take_string("scale_rewards", "group");
    converter.set("algorithm.divide_by_std", scale != "none" && scale != "false");
    if (scale != "none" && scale != "false" && scale != "group" && scale != "true")
        converter.note("scale_rewards",
                       "Not carried over. Advantages are divided by their group's standard deviation.");
}

}  // namespace

void import_trl_grpo(ConfigConverter& converter, const ForeignLaunch& launch) {
    import_groups(converter, launch, 8, 0.0);
    import_grpo_loss(converter);
    import_trl_environment(converter);
    converter.map_keys({{"importance_sampling_level", "algorithm.ratio"},
                        {"delta", "algorithm.dual_clip"},
                        {"use_bias_correction_kl", "algorithm.kl.weight_by_ratio", true}});
    converter.note_unsupported(
        {{"top_entropy_quantile", 1.0, "Every token is trained on."},
         {"entropy_coef", 0, "The loss has no entropy bonus."},
         {"use_adaptive_entropy", false, "The loss has no entropy bonus."},
         {"off_policy_mask_threshold", nullptr, "No response is masked for its KL."},
         {"multi_objective_aggregation", "sum_then_normalize", "Rewards are summed first."}});
    // These keys matter only with options that are reported above.
    converter.ignore({"sapo_*", "vespo_*", "entropy_*"});
}

void import_trl_rloo(ConfigConverter& converter, const ForeignLaunch& launch) {
    import_groups(converter, launch, 2, 0.05);
    converter.note_unsupported(
        {{"normalize_advantages", false, "Advantages keep their scale."},
         {"reward_clip_range", nullptr, "algorithm.score.clip clips scores to a symmetric range."}});
}

}  // namespace reins
