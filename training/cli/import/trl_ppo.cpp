// TRL's PPOConfig up to version 0.11, with that version's defaults. Its batch sizes are per process.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "cli/import/trainers.h"

namespace reins {
namespace {

void import_ppo_batch(Translation& to, const ForeignLaunch& launch) {
    const int64_t batch = to.count("batch_size", 128);
    const int64_t accumulation = take_accumulation(to, launch, "gradient_accumulation_steps");
    int64_t pass = to.count("forward_batch_size", to.count("mini_batch_size", 128));
    if (!to.has("mini_batch_size") && !to.has("forward_batch_size") && pass * accumulation > batch) {
        pass = 1;
        to.note("mini_batch_size",
                "TRL 0.11's default of 128 cannot fit this batch, so the earlier one of 1 is taken.");
    }
    const int64_t update = pass * accumulation;
    const int64_t processes = launch.processes;
    if (update > batch && !to.is_overridden("batch.mini") && !to.is_overridden("batch.prompts")) {
        const std::string smaller =
            pass <= batch           ? fmt::format("gradient_accumulation_steps to {}", batch / pass)
            : accumulation <= batch ? fmt::format("mini_batch_size to {}", batch / accumulation)
                                    : fmt::format("their product to {}", batch);
        to.refuse("mini_batch_size",
                  fmt::format("An update takes {} samples on each process (mini_batch_size {} × "
                              "gradient_accumulation_steps {}), but batch_size is {}.",
                              update, pass, accumulation, batch),
                  fmt::format("Lower {}, raise batch_size to {}, or add --set batch.mini={}.", smaller,
                              update, batch * processes));
    } else if (update < batch && batch % update != 0) {
        to.note("batch_size",
                fmt::format("It is no multiple of {}, so each epoch's last update is smaller.", update));
    }
    to.set("batch.prompts", batch * processes, "batch_size");
    to.set("batch.mini", update * processes, "mini_batch_size");
    to.set("batch.micro", pass);
    to.note("batch_size",
            fmt::format(
                "A step has {} × num_processes {} = {} samples, and an update {} × {} accumulated × {} = {}.",
                batch, processes, batch * processes, pass, accumulation, processes, update * processes));

    const double samples = to.number("steps", 20000);
    to.set("steps",
           static_cast<int64_t>(std::clamp(std::ceil(samples / static_cast<double>(batch)), 0.0, 1e15)),
           "steps");
    if (!to.is_overridden("steps")) {
        to.note("steps",
                fmt::format("TRL counts samples: {} / batch_size {} gives {} steps. If the script's loop "
                            "sets its own length, add --set steps=N.",
                            samples, batch, to.setting("steps").dump()));
    }
    // TRL works these out from the others.
    for (const char* key :
         {"backward_batch_size", "global_backward_batch_size", "global_batch_size", "total_ppo_epochs"})
        to.take(key);
}

}  // namespace

void import_trl_ppo(Translation& to, const ForeignLaunch& launch) {
    if (to.setting("policy.precision").is_null()) to.set("policy.precision", "float32");
    import_model_and_data(to);
    import_rewards(to);
    import_ppo_batch(to, launch);
    import_clipping(to, launch, "max_grad_norm", nullptr);
    to.carry({{"exp_name", "name"},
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
    if (to.setting("name") == Json("")) to.set("name", "run");
    if (!to.flag("adap_kl_ctrl", true)) to.set("algorithm.kl.target", nullptr);
    if (to.flag("use_score_norm")) {
        to.set("algorithm.score.center", to.flag("use_score_scaling"));
        if (!to.flag("use_score_scaling"))
            to.note("use_score_norm", "As in TRL, it does nothing without use_score_scaling.");
    }
    if (to.flag("is_encoder_decoder"))
        to.refuse("is_encoder_decoder", "Reins trains only decoders.",
                  "Take a model such as GPT-2, Llama or Qwen.");
    to.lack(
        {{"kl_penalty", "kl", "The penalty is the plain log-ratio."},
         {"whiten_rewards", false, "Advantages are whitened, and algorithm.score.scale scales the scores."},
         {"early_stopping", false, "Every epoch runs. algorithm.kl.target holds the KL."},
         {"target_kl", 1.0, "It is TRL's limit for early stopping. The adaptive KL's goal is `target`."},
         {"ratio_threshold", 10.0,
          "No update is skipped for its ratio. algorithm.dual_clip bounds the loss."},
         {"num_shared_layers", nullptr, "Set policy.trainable_layers to the number of layers above them."}});
    to.drop({"log_with", "task_name", "tracker_*", "accelerator_kwargs*", "project_kwargs*",
             "push_to_hub_if_best_kwargs*", "remove_unused_columns", "optimize_cuda_cache",
             "optimize_device_cache", "compare_steps", "is_peft_model", "dataset_num_proc"});

    // PPOConfig has no sampling settings: they stand beside it, or among its keys.
    const bool is_apart = to.has("generation_kwargs");
    const bool is_given = is_apart || to.has("top_k") || to.has("do_sample") || to.has("max_new_tokens");
    import_sampling(to, is_apart ? "generation_kwargs." : "", is_given);
}

}  // namespace reins
