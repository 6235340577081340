// Imports trlX's TRLConfig, for PPO and SFT. Missing required keys default to trlX's default_ppo_config.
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

TrlxUpdate import_trlx_update(ConfigConverter& converter, const ForeignLaunch& launch) {
    const int64_t batch = converter.take_int("train.batch_size", 32);
    const int64_t micro_batch = std::min(batch, converter.take_int("train.minibatch_size", batch));
    if (converter.take_int("train.minibatch_size", batch) > batch) {
        converter.refuse(
            "train.minibatch_size",
            fmt::format("A micro-batch has {} samples, but an update has only {} (train.batch_size).",
                        converter.take_int("train.minibatch_size", batch), batch),
            fmt::format("Lower it to {}, or raise train.batch_size.", batch));
    }
    converter.set("batch.micro", micro_batch);
    // trlX has no such key: DeepSpeed accumulates underneath it.
    const int64_t accumulation = take_accumulation(converter, launch, "train.gradient_accumulation_steps");
    if (accumulation == 1) return {batch, fmt::format("train.batch_size {}", batch)};
    return {micro_batch * accumulation,
            fmt::format("{} {} × gradient_accumulation_steps {}",
                        micro_batch == batch ? "train.batch_size" : "train.minibatch_size", micro_batch,
                        accumulation)};
}

// Returns how far one step advances trlX's counter, which counts batches of train.batch_size.
int64_t import_trlx_rollouts(ConfigConverter& converter, const ForeignLaunch& launch,
                             const TrlxUpdate& update) {
    const int64_t requested = converter.take_int("method.num_rollouts", 128);
    const int64_t chunk = converter.take_int("method.chunk_size", std::min<int64_t>(requested, 128));
    const int64_t rollouts = ceil_div(requested, chunk) * chunk;
    const int64_t processes = launch.processes;
    if (update.samples > rollouts && !converter.is_overridden("batch.mini") &&
        !converter.is_overridden("batch.prompts")) {
        converter.refuse(
            "train.batch_size",
            fmt::format("An update needs {} samples on each process ({}), but method.num_rollouts gives {}.",
                        update.samples, update.arithmetic, rollouts),
            fmt::format("Raise method.num_rollouts to {}, or add --set batch.mini={}.", update.samples,
                        rollouts * processes));
    }
    const int64_t epochs = converter.take_int("method.ppo_epochs", 4);
    converter.set("batch.prompts", rollouts * processes, "method.num_rollouts");
    converter.set("batch.mini", update.samples * processes, "train.batch_size");
    converter.set("batch.epochs", epochs);
    converter.note(
        "method.num_rollouts",
        fmt::format("A step has {}{} × num_processes {} = {} samples, and an update {} × {} = {}.", rollouts,
                    rollouts == requested ? "" : " (whole chunks)", processes, rollouts * processes,
                    update.arithmetic, processes, update.samples * processes));
    const int64_t batch = converter.take_int("train.batch_size", 32);
    if (converter.has("method.target") && epochs * batch != rollouts * processes) {
        converter.note(
            "method.horizon",
            fmt::format("Reins counts {} samples per step towards the horizon, where trlX counts {}.",
                        rollouts * processes, epochs * batch));
    }
    return epochs * ceil_div(rollouts, batch);
}

void import_trlx_ppo(ConfigConverter& converter) {
    converter.map_keys({{"init_kl_coef", "algorithm.kl.coef", 0.001},
                        {"target", "algorithm.kl.target", Json()},
                        {"horizon", "algorithm.kl.horizon", 10000},
                        {"gamma", "algorithm.gamma", 1.0},
                        {"lam", "algorithm.lambda", 0.95},
                        {"cliprange", "algorithm.clip", 0.2},
                        {"cliprange_value", "algorithm.value_clip", 0.2},
                        {"vf_coef", "algorithm.value_weight", 1.0},
                        {"cliprange_reward", "algorithm.score.clip", 10}},
                       "method.");
    if (converter.take("method.cliprange_reward") == 0) converter.set("algorithm.score.clip", nullptr);
    const std::string scale = converter.take_string("method.scale_reward");
    if (scale == "running" || scale == "ref") {
        converter.set("algorithm.score.scale", true);
        if (scale == "ref")
            converter.note("method.scale_reward",
                           "Reins scales by the running standard deviation, not by a fixed one.");
        if (!converter.setting("algorithm.score.clip").is_null())
            converter.note("method.cliprange_reward",
                           "Reins clips scores after scaling them, and trlX before.");
    }
    converter.note_unsupported(
        {{"ref_mean", nullptr, "Reins keeps running statistics."},
         {"ref_std", nullptr, "Reins keeps running statistics."},
         {"num_value_layers_unfrozen", 0,
          "The value head is one layer. algorithm.critic gives it a model of its own."}},
        "method.");
    import_rewards(converter);
}

void import_trlx_model(ConfigConverter& converter) {
    if (converter.setting("policy.precision").is_null()) converter.set("policy.precision", "float32");
    const std::string model = converter.take_string("model.model_path");
    if (!model.empty()) converter.set("policy.model", foreign_model(converter, model));
    if (converter.take_string("model.model_arch_type", "causal") != "causal")
        converter.refuse("model.model_arch_type", "Reins trains only decoders.",
                         "Use a model such as GPT-2, Llama or Qwen.");
    if (converter.take_string("tokenizer.tokenizer_path", model) != model)
        converter.note("tokenizer.tokenizer_path",
                       "Not carried over. Reins uses the tokenizer that comes with the model.");
    import_model_and_data(converter);
    import_peft(converter, "model.peft_config");

    const std::string key = "model.num_layers_unfrozen";
    const int64_t layers = converter.take_int(key, -1, -1);
    if (!converter.setting("policy.lora").is_null()) {
        if (layers >= 0) converter.note(key, "As in trlX, it does nothing with an adapter.");
    } else if (layers == 0 && !converter.is_overridden("policy.trainable_layers")) {
        converter.refuse(key, "With 0, no layer of the policy is trained.",
                         "Set it to the number of top layers, or -1 for all.");
    } else if (layers > 0) {
        converter.set("policy.trainable_layers", layers, key);
    }
}

void import_trlx_optimizer(ConfigConverter& converter, int64_t total) {
    const std::string name = converter.take_string("optimizer.name", "adamw");
    if (name != "adamw" && (name != "adam" || converter.take_number("optimizer.kwargs.weight_decay", 0) != 0))
        converter.note("optimizer.name", "Not carried over. Reins uses AdamW, with its state in float32.");
    // Omitted arguments get PyTorch's defaults, except the learning rate, whose default would ruin a model.
    const bool has_optimizer = converter.has("optimizer");
    converter.map_keys({{"lr", "optimizer.lr", 3e-5},
                        {"eps", "optimizer.eps"},
                        {"betas.0", "optimizer.beta1", 0.9},
                        {"betas.1", "optimizer.beta2", has_optimizer ? 0.999 : 0.95},
                        {"weight_decay", "optimizer.weight_decay",
                         !has_optimizer              ? 1e-6
                         : name.starts_with("adamw") ? 0.01
                                                     : 0.0}},
                       "optimizer.kwargs.");
    if (converter.has("optimizer.kwargs.betas.1")) converter.take("optimizer.kwargs.betas");

    if (!converter.has("scheduler")) return;
    if (converter.take_string("scheduler.name", "cosine_annealing") != "cosine_annealing") {
        converter.take("scheduler.kwargs");
        converter.note("scheduler",
                       "Not carried over. The learning rate is constant; see optimizer.schedule and "
                       "optimizer.warmup_steps.");
        return;
    }
    const double rate = converter.take_number("optimizer.kwargs.lr", 3e-5);
    const double floor = converter.take_number("scheduler.kwargs.eta_min", 0);
    const double period = converter.take_number("scheduler.kwargs.T_max", static_cast<double>(total));
    // trlX's examples keep the learning rate nearly constant, with a high floor or a long period.
    const double last =
        floor +
        (rate - floor) * (1 + std::cos(std::numbers::pi * std::min(1.0, total / std::max(1.0, period)))) / 2;
    const bool is_constant = last > rate / 2;
    converter.set("optimizer.schedule", is_constant ? "constant" : "cosine");
    if (std::abs(last - (is_constant ? rate : 0)) > rate / 100 || (!is_constant && period < 0.99 * total)) {
        converter.note("scheduler",
                       fmt::format("trlX's learning rate would end at {:.3g}. Here it {}.", last,
                                   is_constant ? "stays constant" : "decays towards 0 at the last step"));
    }
}

void import_trlx_lengths(ConfigConverter& converter, bool is_ppo) {
    const bool has_rollout_kwargs = is_ppo && converter.has("method.gen_experience_kwargs");
    const std::string section = has_rollout_kwargs ? "method.gen_experience_kwargs" : "method.gen_kwargs";
    if (has_rollout_kwargs)
        converter.note_unsupported({{"method.gen_kwargs", nullptr,
                                     "Eval prompts use the same sampling settings as training prompts."}});
    if (!converter.has(section)) converter.set("generation.max_new_tokens", 40);
    import_sampling(converter, section + ".", converter.has(section));
    converter.map_keys({{"stop_sequences", "generation.stop_strings"}});

    const int64_t length = converter.take_int("train.seq_length", 1024);
    const bool keeps_start = converter.take_string("tokenizer.truncation_side", "right") == "right";
    converter.set("data.too_long", "cut");
    if (keeps_start) {
        converter.note("tokenizer.truncation_side",
                       is_ppo
                           ? "A long prompt loses its start, not its end. data.first_tokens keeps the start."
                           : "A long row loses its start, not its end.");
    }
    const int64_t response =
        is_ppo ? converter.take_int(section + ".max_new_tokens", converter.has(section) ? 0 : 40) : 0;
    if (response >= length && !converter.is_overridden("data.max_prompt_tokens")) {
        converter.refuse(
            "train.seq_length",
            fmt::format("{} tokens minus {} new tokens leave none for the prompt.", length, response),
            "Raise it, or lower max_new_tokens.");
    }
    converter.set(is_ppo ? "data.max_prompt_tokens" : "data.max_tokens", length - response,
                  "train.seq_length");
}

}  // namespace

void import_trlx(ConfigConverter& converter, const ForeignLaunch& launch) {
    std::string method = converter.take_string("method.name", "ppoconfig");
    std::ranges::transform(method, method.begin(),
                           [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    const bool is_ppo = method.starts_with("ppo");
    if (!is_ppo && !method.starts_with("sft")) {
        throw InputError("method.name", fmt::format("Reins has no counterpart of trlX's {}.", method),
                         "Only its PPO and SFT can be imported.");
    }
    converter.set("algorithm.name", is_ppo ? "ppo" : "sft");
    import_trlx_model(converter);
    import_trlx_lengths(converter, is_ppo);
    const TrlxUpdate update = import_trlx_update(converter, launch);
    // Users write a huge number to mean "never".
    const auto span = [&](const char* key, int64_t default_value) {
        return converter.take_int(key, default_value, 1, 1LL << 40);
    };
    const int64_t limit = span("train.total_steps", 10000);
    const int64_t epochs = span("train.epochs", 100);
    int64_t per_step = std::max<int64_t>(1, update.samples / converter.take_int("train.batch_size", 32));
    if (is_ppo) {
        import_trlx_ppo(converter);
        per_step = import_trlx_rollouts(converter, launch, update);
    } else {
        converter.set("batch.prompts", update.samples * launch.processes, "train.batch_size");
    }
    const int64_t steps = is_ppo ? std::min(epochs, ceil_div(limit, per_step)) : ceil_div(limit, per_step);
    converter.set("steps", steps);
    converter.note(
        "train.total_steps",
        is_ppo ? fmt::format(
                     "trlX ends after {} batches, at {} per step, or after {} epochs of one step: {} steps.",
                     limit, per_step, epochs, steps)
               : fmt::format("It gives {} steps. trlX would also end after {} epochs.", steps, epochs));
    const auto every = [&](int64_t batches) {
        return std::min<int64_t>(INT32_MAX, ceil_div(batches, per_step));
    };
    converter.set("checkpoint.every", every(span("train.checkpoint_interval", 10000)));
    converter.set("eval.every", every(span("train.eval_interval", 100)));
    import_trlx_optimizer(converter, std::min(limit, steps * per_step));
    import_clipping(converter, launch, "train.max_grad_norm", nullptr);
    converter.map_keys({{"train.seed", "seed", 1000}, {"train.run_name", "name"}});
    converter.note_unsupported(
        {{"train.resume_from_checkpoint", nullptr, "Set policy.model to that checkpoint's model."}});
    converter.ignore({"pipeline", "trainer", "project_name", "entity_name", "group_name", "checkpoint_dir",
                      "rollout_logging_dir", "save_*", "tracker", "logging_dir", "tags"},
                     "train.");
    converter.ignore({"tokenizer.padding_side"});
}

}  // namespace reins
