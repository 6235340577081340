// TRL's GRPOConfig and RLOOConfig, with the defaults of TRL 1.20. Their batch sizes count completions.
#include <fmt/format.h>

#include "cli/import/trainers.h"

namespace reins {
namespace {

// Returns the updates in a step.
int64_t import_group_batch(Translation& to, const ForeignLaunch& launch, int64_t default_group) {
    const int64_t each = to.count("per_device_train_batch_size", 8);
    const int64_t accumulation = take_accumulation(to, launch, "gradient_accumulation_steps");
    const int64_t group = to.count("num_generations", default_group);
    const int64_t pass = each * launch.processes;
    const int64_t update = pass * accumulation;
    const int64_t samples =
        to.count("generation_batch_size", pass * to.count("steps_per_generation", accumulation));
    const char* key = to.has("generation_batch_size")  ? "generation_batch_size"
                      : to.has("steps_per_generation") ? "steps_per_generation"
                                                       : "per_device_train_batch_size";
    const std::string arithmetic =
        fmt::format("per_device_train_batch_size {} × num_processes {} × gradient_accumulation_steps {}",
                    each, launch.processes, accumulation);
    const int64_t prompts = divide_up(samples, group);
    const bool is_resized = to.is_overridden("batch.prompts");
    if (update > samples && !is_resized && !to.is_overridden("batch.mini")) {
        to.refuse(key,
                  fmt::format("An update takes {} samples ({}), but only {} are generated at a time.", update,
                              arithmetic, samples),
                  fmt::format("Remove {}, or add --set batch.mini={}.", key, samples));
    } else if (samples % group != 0 && !is_resized) {
        to.refuse(
            "num_generations",
            fmt::format("A step's {} samples ({}) do not divide into groups of {}.", samples,
                        samples == update ? arithmetic : key, group),
            fmt::format("If the job had more processes, add Accelerate's file or --set devices.ranks=N. Else "
                        "add --set batch.prompts={} --set batch.mini=auto.",
                        prompts));
    }
    const int64_t epochs = to.count("num_iterations", 1);
    to.set("batch.prompts", prompts, key);
    to.set("batch.samples_per_prompt", group, "num_generations");
    to.set("batch.mini", update, key);
    to.set("batch.micro", each);
    to.set("batch.epochs", epochs);
    to.note("per_device_train_batch_size",
            fmt::format("A step has {} prompts × {} samples, and an update {} ({}).", prompts, group, update,
                        arithmetic));
    const auto settled = [&](const char* name, int64_t fallback) {
        const Json value = to.setting(name);
        return value.is_number_integer() && value > 0 && value <= 1000000 ? value.get<int64_t>() : fallback;
    };
    const int64_t step = settled("batch.prompts", prompts) * settled("batch.samples_per_prompt", group);
    return settled("batch.epochs", epochs) * divide_up(step, settled("batch.mini", step));
}

void import_groups(Translation& to, const ForeignLaunch& launch, int64_t default_group, double default_beta) {
    import_training_arguments(to, launch, 1e-6, import_group_batch(to, launch, default_group));
    import_rewards(to);
    to.carry({{"beta", "algorithm.kl.coef", default_beta},
              {"epsilon", "algorithm.clip", 0.2},
              {"epsilon_high", "algorithm.clip_high"},
              {"mask_truncated_completions", "algorithm.mask_truncated"},
              {"max_completion_length", "generation.max_new_tokens", 512},
              {"max_prompt_length", "data.max_prompt_tokens"},
              {"shuffle_dataset", "data.shuffle"},
              {"chat_template_kwargs", "data.chat.arguments"},
              {"system_prompt", "data.chat.system"}});
    to.set("eval.samples_per_prompt",
           to.count("num_generations_eval", to.count("num_generations", default_group)));
    if (to.has("max_prompt_length")) {
        to.set("data.too_long", "cut");
    } else if (!to.is_overridden("data.max_prompt_tokens")) {
        to.note(
            "max_prompt_length",
            "TRL has no limit on prompts. Reins leaves out and counts those past data.max_prompt_tokens, by "
            "default 512.");
    }
    import_sampling(to, "", false);
    import_sampling(to, "generation_kwargs.", false);
    to.drop({"use_vllm", "vllm_mode*", "vllm_server_*", "vllm_gpu_*", "vllm_group_port", "vllm_device",
             "vllm_dtype", "vllm_enable_*", "vllm_max_model_len*", "vllm_tensor_*", "vllm_importance_*",
             "use_transformers_*", "transformers_continuous_*", "num_completions_to_print", "wandb_*",
             "cast_lm_head_to_fp32"});
    if (!to.flag("ds3_gather_for_generation", true)) to.set("devices.gather", "layer");
}

void import_grpo_loss(Translation& to) {
    static const std::map<std::string, std::string> means = {
        {"dapo", "token"}, {"bnpo", "token"}, {"grpo", "sequence"}, {"dr_grpo", "constant"}};
    const std::string loss = to.text("loss_type", "dapo");
    to.set("algorithm.mean", means.contains(loss) ? means.at(loss) : "token");
    if (loss == "bnpo")
        to.note("loss_type", "Reins averages over the tokens of the whole update, and not of each pass.");
    if (!means.contains(loss))
        to.note("loss_type",
                fmt::format("Not carried over. Reins has no {}, and trains with dapo's loss.", loss));

    const std::string scale = to.text("scale_rewards", "group");
    to.set("algorithm.divide_by_std", scale != "none" && scale != "false");
    if (scale != "none" && scale != "false" && scale != "group" && scale != "true")
        to.note("scale_rewards", "Not carried over. Advantages are divided by their own group's deviation.");
}

}  // namespace

void import_trl_grpo(Translation& to, const ForeignLaunch& launch) {
    import_groups(to, launch, 8, 0.0);
    import_grpo_loss(to);
    to.carry({{"importance_sampling_level", "algorithm.ratio"},
              {"delta", "algorithm.dual_clip"},
              {"use_bias_correction_kl", "algorithm.kl.weight_by_ratio", true}});
    to.lack({{"top_entropy_quantile", 1.0, "Every token is trained on."},
             {"entropy_coef", 0, "The loss has no entropy bonus."},
             {"use_adaptive_entropy", false, "The loss has no entropy bonus."},
             {"off_policy_mask_threshold", nullptr, "No response is masked for its KL."},
             {"multi_objective_aggregation", "sum_then_normalize", "Rewards are summed first."}});
    // They matter only with options that are reported above.
    to.drop({"sapo_*", "vespo_*", "entropy_*"});
}

void import_trl_rloo(Translation& to, const ForeignLaunch& launch) {
    import_groups(to, launch, 2, 0.05);
    to.lack({{"normalize_advantages", false, "Advantages keep their scale."},
             {"reward_clip_range", nullptr,
              "algorithm.score.clip holds scores within plus or minus one bound."}});
}

}  // namespace reins
