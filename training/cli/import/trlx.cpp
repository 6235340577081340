// trlX's TRLConfig, for PPO and SFT. What it must have and lacks comes from trlX's default_ppo_config.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "cli/import/trainers.h"

namespace reins {
namespace {

struct TrlxUpdate {
    int64_t samples = 0;  // on each process
    std::string arithmetic;
};

TrlxUpdate import_trlx_update(Translation& to, const ForeignLaunch& launch) {
    const int64_t batch = to.count("train.batch_size", 32);
    const int64_t pass = std::min(batch, to.count("train.minibatch_size", batch));
    if (to.count("train.minibatch_size", batch) > batch) {
        to.refuse("train.minibatch_size",
                  fmt::format("A pass takes {} samples, but an update has only {} (train.batch_size).",
                              to.count("train.minibatch_size", batch), batch),
                  fmt::format("Lower it to {}, or raise train.batch_size.", batch));
    }
    to.set("batch.micro", pass);
    // trlX has no such key: DeepSpeed accumulates underneath it.
    const int64_t accumulation = take_accumulation(to, launch, "train.gradient_accumulation_steps");
    if (accumulation == 1) return {batch, fmt::format("train.batch_size {}", batch)};
    return {pass * accumulation,
            fmt::format("{} {} × gradient_accumulation_steps {}",
                        pass == batch ? "train.batch_size" : "train.minibatch_size", pass, accumulation)};
}

// Returns how far a step moves trlX's counter, which counts batches of train.batch_size.
int64_t import_trlx_rollouts(Translation& to, const ForeignLaunch& launch, const TrlxUpdate& update) {
    const int64_t wanted = to.count("method.num_rollouts", 128);
    const int64_t chunk = to.count("method.chunk_size", std::min<int64_t>(wanted, 128));
    const int64_t rollouts = divide_up(wanted, chunk) * chunk;
    const int64_t processes = launch.processes;
    if (update.samples > rollouts && !to.is_overridden("batch.mini") && !to.is_overridden("batch.prompts")) {
        to.refuse(
            "train.batch_size",
            fmt::format("An update takes {} samples on each process ({}), but method.num_rollouts gives {}.",
                        update.samples, update.arithmetic, rollouts),
            fmt::format("Raise method.num_rollouts to {}, or add --set batch.mini={}.", update.samples,
                        rollouts * processes));
    }
    const int64_t epochs = to.count("method.ppo_epochs", 4);
    to.set("batch.prompts", rollouts * processes, "method.num_rollouts");
    to.set("batch.mini", update.samples * processes, "train.batch_size");
    to.set("batch.epochs", epochs);
    to.note("method.num_rollouts",
            fmt::format("A step has {}{} × num_processes {} = {} samples, and an update {} × {} = {}.",
                        rollouts, rollouts == wanted ? "" : " (whole chunks)", processes,
                        rollouts * processes, update.arithmetic, processes, update.samples * processes));
    const int64_t batch = to.count("train.batch_size", 32);
    if (to.has("method.target") && epochs * batch != rollouts * processes) {
        to.note("method.horizon",
                fmt::format("Towards it Reins counts {} samples a step, where trlX counts {}.",
                            rollouts * processes, epochs * batch));
    }
    return epochs * divide_up(rollouts, batch);
}

void import_trlx_ppo(Translation& to) {
    to.carry({{"init_kl_coef", "algorithm.kl.coef", 0.001},
              {"target", "algorithm.kl.target", Json()},
              {"horizon", "algorithm.kl.horizon", 10000},
              {"gamma", "algorithm.gamma", 1.0},
              {"lam", "algorithm.lambda", 0.95},
              {"cliprange", "algorithm.clip", 0.2},
              {"cliprange_value", "algorithm.value_clip", 0.2},
              {"vf_coef", "algorithm.value_weight", 1.0},
              {"cliprange_reward", "algorithm.score.clip", 10}},
             "method.");
    if (to.take("method.cliprange_reward") == 0) to.set("algorithm.score.clip", nullptr);
    const std::string scale = to.text("method.scale_reward");
    if (scale == "running" || scale == "ref") {
        to.set("algorithm.score.scale", true);
        if (scale == "ref")
            to.note("method.scale_reward", "Reins scales by the running deviation, and not by a fixed one.");
        if (!to.setting("algorithm.score.clip").is_null())
            to.note("method.cliprange_reward", "Reins clips scores after scaling them, and trlX before.");
    }
    to.lack({{"ref_mean", nullptr, "Reins keeps running statistics."},
             {"ref_std", nullptr, "Reins keeps running statistics."},
             {"num_value_layers_unfrozen", 0,
              "The value head is one layer. algorithm.critic gives it a model of its own."}},
            "method.");
    import_rewards(to);
}

void import_trlx_model(Translation& to) {
    if (to.setting("policy.precision").is_null()) to.set("policy.precision", "float32");
    const std::string model = to.text("model.model_path");
    if (!model.empty()) to.set("policy.model", foreign_model(to, model));
    if (to.text("model.model_arch_type", "causal") != "causal")
        to.refuse("model.model_arch_type", "Reins trains only decoders.",
                  "Take a model such as GPT-2, Llama or Qwen.");
    if (to.text("tokenizer.tokenizer_path", model) != model)
        to.note("tokenizer.tokenizer_path",
                "Not carried over. Reins uses the tokenizer that comes with the model.");
    import_model_and_data(to);
    import_peft(to, "model.peft_config");

    const std::string key = "model.num_layers_unfrozen";
    const int64_t layers = to.count(key, -1, -1);
    if (!to.setting("policy.lora").is_null()) {
        if (layers >= 0) to.note(key, "As in trlX, it does nothing beside an adapter.");
    } else if (layers == 0 && !to.is_overridden("policy.trainable_layers")) {
        to.refuse(key, "With 0, no layer of the policy is trained.",
                  "Give the number of top layers, or -1 for all.");
    } else if (layers > 0) {
        to.set("policy.trainable_layers", layers, key);
    }
}

void import_trlx_optimizer(Translation& to, int64_t total) {
    const std::string name = to.text("optimizer.name", "adamw");
    if (name != "adamw" && (name != "adam" || to.number("optimizer.kwargs.weight_decay", 0) != 0))
        to.note("optimizer.name", "Not carried over. Reins uses AdamW, with its state in float32.");
    // Arguments that are left away have PyTorch's defaults, but for its rate, which would ruin a model.
    const bool is_given = to.has("optimizer");
    to.carry({{"lr", "optimizer.lr", 3e-5},
              {"eps", "optimizer.eps"},
              {"betas.0", "optimizer.beta1", 0.9},
              {"betas.1", "optimizer.beta2", is_given ? 0.999 : 0.95},
              {"weight_decay", "optimizer.weight_decay",
               !is_given                   ? 1e-6
               : name.starts_with("adamw") ? 0.01
                                           : 0.0}},
             "optimizer.kwargs.");
    if (to.has("optimizer.kwargs.betas.1")) to.take("optimizer.kwargs.betas");

    if (!to.has("scheduler")) return;
    if (to.text("scheduler.name", "cosine_annealing") != "cosine_annealing") {
        to.take("scheduler.kwargs");
        to.note("scheduler",
                "Not carried over. The rate is constant; see optimizer.schedule and optimizer.warmup_steps.");
        return;
    }
    const double rate = to.number("optimizer.kwargs.lr", 3e-5);
    const double floor = to.number("scheduler.kwargs.eta_min", 0);
    const double period = to.number("scheduler.kwargs.T_max", static_cast<double>(total));
    // trlX's examples hold the rate still with a high floor or a long period.
    const double last =
        floor +
        (rate - floor) * (1 + std::cos(std::numbers::pi * std::min(1.0, total / std::max(1.0, period)))) / 2;
    const bool stays = last > rate / 2;
    to.set("optimizer.schedule", stays ? "constant" : "cosine");
    if (std::abs(last - (stays ? rate : 0)) > rate / 100 || (!stays && period < 0.99 * total)) {
        to.note("scheduler", fmt::format("trlX's rate would end at {:.3g}. Here it {}.", last,
                                         stays ? "stays as it starts" : "falls towards 0 at the last step"));
    }
}

void import_trlx_lengths(Translation& to, bool is_ppo) {
    const bool has_own = is_ppo && to.has("method.gen_experience_kwargs");
    const std::string section = has_own ? "method.gen_experience_kwargs" : "method.gen_kwargs";
    if (has_own)
        to.lack({{"method.gen_kwargs", nullptr, "Held-out prompts are sampled as the training ones are."}});
    if (!to.has(section)) to.set("generation.max_new_tokens", 40);
    import_sampling(to, section + ".", to.has(section));
    to.carry({{"stop_sequences", "generation.stop_strings"}});

    const int64_t length = to.count("train.seq_length", 1024);
    const bool keeps_start = to.text("tokenizer.truncation_side", "right") == "right";
    to.set("data.too_long", "cut");
    if (keeps_start) {
        to.note("tokenizer.truncation_side",
                is_ppo ? "A long prompt loses its start, and not its end. data.first_tokens keeps the start."
                       : "A long row loses its start, and not its end.");
    }
    const int64_t response = is_ppo ? to.count(section + ".max_new_tokens", to.has(section) ? 0 : 40) : 0;
    if (response >= length && !to.is_overridden("data.max_prompt_tokens")) {
        to.refuse("train.seq_length",
                  fmt::format("{} tokens less {} new ones leave no room for a prompt.", length, response),
                  "Raise it, or lower max_new_tokens.");
    }
    to.set(is_ppo ? "data.max_prompt_tokens" : "data.max_tokens", length - response, "train.seq_length");
}

}  // namespace

void import_trlx(Translation& to, const ForeignLaunch& launch) {
    std::string method = to.text("method.name", "ppoconfig");
    std::ranges::transform(method, method.begin(),
                           [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    const bool is_ppo = method.starts_with("ppo");
    if (!is_ppo && !method.starts_with("sft")) {
        throw InputError("method.name", fmt::format("Reins has no counterpart of trlX's {}.", method),
                         "Only its PPO and SFT can be imported.");
    }
    to.set("algorithm.name", is_ppo ? "ppo" : "sft");
    import_trlx_model(to);
    import_trlx_lengths(to, is_ppo);
    const TrlxUpdate update = import_trlx_update(to, launch);
    // People write a huge number for never.
    const auto span = [&](const char* key, int64_t fallback) {
        return to.count(key, fallback, 1, 1LL << 40);
    };
    const int64_t limit = span("train.total_steps", 10000);
    const int64_t epochs = span("train.epochs", 100);
    int64_t per_step = std::max<int64_t>(1, update.samples / to.count("train.batch_size", 32));
    if (is_ppo) {
        import_trlx_ppo(to);
        per_step = import_trlx_rollouts(to, launch, update);
    } else {
        to.set("batch.prompts", update.samples * launch.processes, "train.batch_size");
    }
    const int64_t steps = is_ppo ? std::min(epochs, divide_up(limit, per_step)) : divide_up(limit, per_step);
    to.set("steps", steps);
    to.note("train.total_steps",
            is_ppo
                ? fmt::format(
                      "trlX ends after {} batches, at {} a step, or after {} epochs of one step: {} steps.",
                      limit, per_step, epochs, steps)
                : fmt::format("It gives {} steps. trlX would also end after {} epochs.", steps, epochs));
    const auto every = [&](int64_t batches) {
        return std::min<int64_t>(INT32_MAX, divide_up(batches, per_step));
    };
    to.set("checkpoint.every", every(span("train.checkpoint_interval", 10000)));
    to.set("eval.every", every(span("train.eval_interval", 100)));
    import_trlx_optimizer(to, std::min(limit, steps * per_step));
    import_clipping(to, launch, "train.max_grad_norm", nullptr);
    to.carry({{"train.seed", "seed", 1000}, {"train.run_name", "name"}});
    to.lack({{"train.resume_from_checkpoint", nullptr, "Name that checkpoint's model as policy.model."}});
    to.drop({"pipeline", "trainer", "project_name", "entity_name", "group_name", "checkpoint_dir",
             "rollout_logging_dir", "save_*", "tracker", "logging_dir", "tags"},
            "train.");
    to.drop({"tokenizer.padding_side"});
}

}  // namespace reins
