// The TrainingArguments of transformers, with the defaults that TRL 1.20 gives them.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "assets/datasets/dataset.h"
#include "cli/import/trainers.h"
#include "schema/config/config_file.h"
#include "schema/hosts/host_paths.h"

namespace reins {
namespace {

int64_t whole_steps(double steps) {
    return static_cast<int64_t>(std::clamp(std::ceil(steps), 0.0, 1e15));
}

void import_length(Translation& to, int64_t updates_per_step) {
    const double updates = to.number("max_steps", -1);
    const double epochs = to.number("num_train_epochs", 3);
    if (to.is_overridden("steps")) return;
    if (updates > 0) {
        to.set("steps", whole_steps(updates / static_cast<double>(updates_per_step)), "max_steps");
        if (updates_per_step > 1) {
            to.note("max_steps", fmt::format("TRL counts updates. A step has {}, which makes {} steps.",
                                             updates_per_step, to.setting("steps").dump()));
        }
        return;
    }
    const Json file = to.setting("data.train");
    const Json each = to.setting("batch.prompts");
    if (!each.is_number() || each < 1) return;
    const std::string by_hand =
        fmt::format("Reins counts steps, by default 100. Add --set steps=N, with N = {} epochs × rows / {}.",
                    epochs, each.dump());
    const auto is_local = [](const Json& part) {
        std::error_code ignored;
        return part.is_string() && fs::exists(dataset_root(part), ignored);
    };
    if (file.empty() || !std::all_of(file.begin(), file.end(), is_local)) {
        to.note("num_train_epochs", by_hand + " The rows of a local data.train are counted for you.");
        return;
    }
    Json reading = Json::object();
    for (const char* key : {"data.train", "data.format", "data.encoding", "data.delimiter", "data.header",
                            "data.quotes", "data.prompt_column"}) {
        if (const Json value = to.setting(key); !value.is_null()) set_value(reading, key, value);
    }
    size_t rows = 0;
    try {
        const DataConfig data = typed_config(resolve_config(reading).document).data;
        Dataset(data.train, data).each([&](const Row&) { ++rows; });
    } catch (const InputError& error) {
        // Settings that are yet to be added may make the file readable.
        to.note("num_train_epochs",
                fmt::format("{} The rows could not be counted: {}", by_hand, error.what()));
        return;
    }
    to.set("steps", whole_steps(epochs * static_cast<double>(rows) / each.get<double>()), "num_train_epochs");
    to.note("num_train_epochs", fmt::format("{} epochs × {} rows / {} a step gives {} steps.", epochs, rows,
                                            each.dump(), to.setting("steps").dump()));
}

// A number of updates, or below 1 a share of the run.
void import_span(Translation& to, const std::string& key, double span, const std::string& setting,
                 int64_t updates_per_step) {
    const Json steps = to.setting("steps");
    if (span > 0 && span < 1 && !steps.is_number()) {
        to.note(key, fmt::format(
                         "Not carried over: it is a share of the steps, whose number is not known. Set {}.",
                         setting));
        return;
    }
    const bool is_share = span > 0 && span < 1;
    to.set(setting,
           whole_steps(is_share ? span * steps.get<double>() : span / static_cast<double>(updates_per_step)),
           key);
}

void import_intervals(Translation& to, int64_t updates_per_step) {
    const auto import_interval = [&](const std::string& strategy_key, const std::string& strategy,
                                     const std::string& key, double fallback, const std::string& setting) {
        const double span = to.number(key, fallback);
        if (strategy == "steps") return import_span(to, key, span, setting, updates_per_step);
        to.set(setting, 0);
        if (strategy != "no" && strategy != "false")
            to.note(strategy_key, fmt::format("Not carried over. Set {} to a number of steps.", setting));
    };
    const std::string evaluating = to.has("evaluation_strategy") ? "evaluation_strategy" : "eval_strategy";
    import_interval(evaluating, to.text(evaluating, "no"), "eval_steps",
                    to.has("logging_steps") ? to.number("logging_steps", 10) : 10, "eval.every");
    import_interval("save_strategy", to.text("save_strategy", "steps"), "save_steps", 500,
                    "checkpoint.every");
    if (const int64_t kept = to.count("save_total_limit", 0, 0); kept > 0) to.set("checkpoint.keep", kept);
}

void import_schedule(Translation& to, int64_t updates_per_step) {
    const std::string kind = to.text("lr_scheduler_type", "linear");
    const char* schedule = kind.starts_with("constant") ? "constant"
                           : kind.starts_with("cosine") ? "cosine"
                                                        : "linear";
    to.set("optimizer.schedule", schedule);
    if (kind != schedule && kind != "constant_with_warmup")
        to.note("lr_scheduler_type", fmt::format("Reins has no {}, and takes {}.", kind, schedule));

    const double ratio = to.number("warmup_ratio", 0);
    const double updates = to.number("warmup_steps", 0);
    const char* key = updates > 0 ? "warmup_steps" : "warmup_ratio";
    if (updates <= 0 && ratio <= 0) return;
    if (kind == "constant") {
        to.note(key, "As in transformers, the schedule constant has no warm-up.");
    } else {
        import_span(to, key, updates > 0 ? updates : std::min(ratio, 1 - 1e-12), "optimizer.warmup_steps",
                    updates_per_step);
    }
}

}  // namespace

void import_training_arguments(Translation& to, const ForeignLaunch& launch, double default_rate,
                               int64_t updates_per_step) {
    if (to.setting("policy.precision").is_null() && !to.flag("bf16", true))
        to.set("policy.precision", "float32");
    import_model_and_data(to);
    import_length(to, updates_per_step);
    import_schedule(to, updates_per_step);
    import_intervals(to, updates_per_step);
    import_clipping(to, launch, "max_grad_norm", 1.0);
    to.carry({{"seed", "seed", 42},
              {"learning_rate", "optimizer.lr", default_rate},
              {"weight_decay", "optimizer.weight_decay"},
              {"adam_beta1", "optimizer.beta1"},
              {"adam_beta2", "optimizer.beta2"},
              {"adam_epsilon", "optimizer.eps"},
              {"gradient_checkpointing", "policy.gradient_checkpointing", true},
              {"activation_checkpointing", "policy.gradient_checkpointing"}});
    const std::string folder = to.text("output_dir");
    if (!folder.empty()) to.note("output_dir", "Give the run's folder to `reins train` with --out.");
    if (const std::string name = to.text("run_name", fs::path(folder).filename()); !name.empty())
        to.set("name", name);
    if (const std::string optimizer = to.text("optim", "adamw_torch");
        !optimizer.starts_with("adamw_torch") || optimizer.ends_with("bit"))
        to.note("optim", "Not carried over. Reins uses AdamW, with its state in float32.");
    to.lack({{"disable_dropout", true, "Dropout is always off."},
             {"lr_scheduler_kwargs", nullptr, "The rate falls towards 0, or stays."},
             {"label_smoothing_factor", 0, "Labels are not smoothed."},
             {"neftune_noise_alpha", nullptr, "Embeddings get no noise."},
             {"sync_ref_model", false, "The reference stays the starting model."},
             {"load_best_model_at_end", false, "Use `reins export --step best`."},
             {"push_to_hub", false, "`reins export` writes a folder that you can upload."},
             {"resume_from_checkpoint", false, "Name that checkpoint's folder as policy.model."},
             {"data_seed", nullptr, "The seed orders the data too."},
             {"train_sampling_strategy", "random",
              "Rows come in random order, or with data.shuffle off in the file's."}});
    to.drop({"logging_*",
             "log_*",
             "report_to",
             "project",
             "trackio_*",
             "disable_tqdm",
             "hub_*",
             "push_to_hub_*",
             "save_*",
             "eval_*",
             "per_device_eval_batch_size",
             "do_*",
             "dataloader_*",
             "dataset_num_proc",
             "ddp_*",
             "torch_*",
             "tf32",
             "bf16_full_eval",
             "fp16_*",
             "gradient_checkpointing_kwargs",
             "use_liger*",
             "liger_kernel_config",
             "use_cache",
             "remove_unused_columns",
             "pad_*",
             "padding_free",
             "accelerator_config",
             "activation_offloading",
             "average_tokens_across_devices",
             "auto_find_batch_size",
             "include_*",
             "batch_eval_metrics",
             "prediction_loss_only",
             "metric_for_best_model",
             "greater_is_better",
             "ignore_data_skip",
             "restore_callback_states_from_checkpoint",
             "enable_jit_checkpoint",
             "full_determinism",
             "length_column_name",
             "label_names",
             "skip_memory_metrics",
             "debug",
             "local_rank",
             "overwrite_output_dir",
             "ref_model_mixup_alpha",
             "ref_model_sync_steps"});
}

}  // namespace reins
