// Imports TRL's PPOConfig up to version 0.11, with that version's defaults. Its batch sizes are per process.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/import/trainers.h"

namespace reins {
namespace {

void import_ppo_batch(ConfigConverter& converter, const ForeignLaunch& launch) {
    const int64_t batch = converter.take_int("batch_size", 128);
    const int64_t accumulation = take_accumulation(converter, launch, "gradient_accumulation_steps");
    int64_t micro_batch =
        converter.take_int("forward_batch_size", converter.take_int("mini_batch_size", 128));
    if (!converter.has("mini_batch_size") && !converter.has("forward_batch_size") &&
        micro_batch * accumulation > batch) {
        micro_batch = 1;
        converter.note(
            "mini_batch_size",
            "TRL 0.11's default of 128 does not fit this batch, so the earlier default of 1 is used.");
    }
    const int64_t update = micro_batch * accumulation;
    const int64_t processes = launch.processes;
    if (update > batch && !converter.is_overridden("batch.mini") &&
        !converter.is_overridden("batch.prompts")) {
        const std::string smaller =
            micro_batch <= batch    ? fmt::format("gradient_accumulation_steps to {}", batch / micro_batch)
            : accumulation <= batch ? fmt::format("mini_batch_size to {}", batch / accumulation)
                                    : fmt::format("their product to {}", batch);
        converter.refuse("mini_batch_size",
                         fmt::format("An update needs {} samples on each process (mini_batch_size {} × "
                                     "gradient_accumulation_steps {}), but batch_size is {}.",
                                     update, micro_batch, accumulation, batch),
                         fmt::format("Lower {}, raise batch_size to {}, or add --set batch.mini={}.", smaller,
                                     update, batch * processes));
    } else if (update < batch && batch % update != 0) {
        converter.note(
            "batch_size",
            fmt::format("It is not a multiple of {}, so each epoch's last update is smaller.", update));
    }
    converter.set("batch.prompts", batch * processes, "batch_size");
    converter.set("batch.mini", update * processes, "mini_batch_size");
    converter.set("batch.micro", micro_batch);
    converter.note(
        "batch_size",
        fmt::format(
            "A step has {} × num_processes {} = {} samples, and an update {} × {} accumulated × {} = {}.",
            batch, processes, batch * processes, micro_batch, accumulation, processes, update * processes));

    const double samples = converter.take_number("steps", 20000);
    converter.set(
        "steps", static_cast<int64_t>(std::clamp(std::ceil(samples / static_cast<double>(batch)), 0.0, 1e15)),
        "steps");
    if (!converter.is_overridden("steps")) {
        converter.note(
            "steps",
            fmt::format("TRL counts samples: {} / batch_size {} gives {} steps. If the script's loop "
                        "sets its own length, add --set steps=N.",
                        samples, batch, converter.setting("steps").dump()));
    }
    // TRL derives these keys from the others.
    for (const char* key :
         {"backward_batch_size", "global_backward_batch_size", "global_batch_size", "total_ppo_epochs"})
        converter.take(key);
}

}  // namespace

void import_trl_ppo(ConfigConverter& converter, const ForeignLaunch& launch) {
    if (converter.setting("policy.precision").is_null()) converter.set("policy.precision", "float32");
    import_model_and_data(converter);
    import_rewards(converter);
    import_ppo_batch(converter, launch);
    import_clipping(converter, launch, "max_grad_norm", nullptr);
    converter.map_keys({{"exp_name", "name"},
                        {"seed", "seed", 0},
                        {"learning_rate", "optimizer.lr", 1.41e-5},
                        {"init_kl_coef", "algorithm.kl.coef", 0.2},
                        {"target", "algorithm.kl.target", 6.0},
                        {"horizon", "algorithm.kl.horizon", 10000},
                        {"gamma", "algorithm.gamma", 1.0},
                        {"lam", "algorithm.lambda", 0.95},
                        {"cliprange", "algorithm.clip", 0.2},
                        {"cliprange_value", "algorithm.value_clip", 0.2},
                        {"vf_coef", "algorithm.value_weight", 0.1},
                        {"use_score_scaling", "algorithm.score.scale"},
                        {"score_clip", "algorithm.score.clip"},
                        {"ppo_epochs", "batch.epochs", 4},
                        {"gradient_checkpointing", "policy.gradient_checkpointing"}});
    if (converter.setting("name") == Json("")) converter.set("name", "run");
    if (!converter.take_bool("adap_kl_ctrl", true)) converter.set("algorithm.kl.target", nullptr);
    if (converter.take_bool("use_score_norm")) {
        converter.set("algorithm.score.center", converter.take_bool("use_score_scaling"));
        if (!converter.take_bool("use_score_scaling"))
            converter.note("use_score_norm", "As in TRL, it does nothing without use_score_scaling.");
    }
    if (converter.take_bool("is_encoder_decoder"))
        converter.refuse("is_encoder_decoder", "Reins trains only decoders.",
                         "Use a model such as GPT-2, Llama or Qwen.");
    converter.note_unsupported(
        {{"kl_penalty", "kl", "The penalty is the plain log-ratio."},
         {"whiten_rewards", false, "Advantages are whitened, and algorithm.score.scale scales the scores."},
         {"early_stopping", false, "Every epoch runs. algorithm.kl.target keeps the KL near a target."},
         {"target_kl", 1.0,
          "It is TRL's limit for early stopping. The adaptive KL controller uses `target`."},
         {"ratio_threshold", 10.0,
          "No update is skipped for its ratio. algorithm.dual_clip bounds the loss."},
         {"num_shared_layers", nullptr, "Set policy.trainable_layers to the number of layers above them."}});
    converter.ignore({"log_with", "task_name", "tracker_*", "accelerator_kwargs*", "project_kwargs*",
                      "push_to_hub_if_best_kwargs*", "remove_unused_columns", "optimize_cuda_cache",
                      "optimize_device_cache", "compare_steps", "is_peft_model", "dataset_num_proc"});

    // PPOConfig has no sampling settings: they are in generation_kwargs, or mixed in with its keys.
    const bool has_section = converter.has("generation_kwargs");
    const bool has_sampling = has_section || converter.has("top_k") || converter.has("do_sample") ||
                              converter.has("max_new_tokens");
    import_sampling(converter, has_section ? "generation_kwargs." : "", has_sampling);
}

}  // namespace reins
