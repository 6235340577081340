// Imports transformers' TrainingArguments, with the defaults of TRL 1.20.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "assets/datasets/dataset.h"
#include "cli/import/trainers.h"
#include "schema/config/config_file.h"
#include "schema/hosts/host_paths.h"

namespace reins {
namespace {

int64_t ceil_steps(double steps) {
    return static_cast<int64_t>(std::clamp(std::ceil(steps), 0.0, 1e15));
}

void import_length(ConfigConverter& converter, int64_t updates_per_step) {
    const double updates = converter.take_number("max_steps", -1);
    const double epochs = converter.take_number("num_train_epochs", 3);
    if (converter.is_overridden("steps")) return;
    if (updates > 0) {
        converter.set("steps", ceil_steps(updates / static_cast<double>(updates_per_step)), "max_steps");
        if (updates_per_step > 1) {
            converter.note("max_steps",
                           fmt::format("TRL counts updates. A step has {}, which makes {} steps.",
                                       updates_per_step, converter.setting("steps").dump()));
        }
        return;
    }
    const Json file = converter.setting("data.train");
    const Json each = converter.setting("batch.prompts");
    if (!each.is_number() || each < 1) return;
    const std::string manual_fix =
        fmt::format("Reins counts steps, by default 100. Add --set steps=N, with N = {} epochs × rows / {}.",
                    epochs, each.dump());
    const auto is_local = [](const Json& part) {
        std::error_code ignored;
        return part.is_string() && fs::exists(dataset_root(part), ignored);
    };
    if (file.empty() || !std::all_of(file.begin(), file.end(), is_local)) {
        converter.note("num_train_epochs",
                       manual_fix + " Reins counts the rows itself if data.train is local.");
        return;
    }
    Json data_settings = Json::object();
    for (const char* key : {"data.train", "data.format", "data.encoding", "data.delimiter", "data.header",
                            "data.quotes", "data.prompt_column"}) {
        if (const Json value = converter.setting(key); !value.is_null()) set_value(data_settings, key, value);
    }
    size_t rows = 0;
    try {
        const DataConfig data = typed_config(resolve_config(data_settings).document).data;
        Dataset(data.train, data).each([&](const Row&) { ++rows; });
    } catch (const InputError& error) {
        // Not an error: settings that the user adds later may make the file readable.
        converter.note("num_train_epochs",
                       fmt::format("{} The rows could not be counted: {}", manual_fix, error.what()));
        return;
    }
    converter.set("steps", ceil_steps(epochs * static_cast<double>(rows) / each.get<double>()),
                  "num_train_epochs");
    converter.note("num_train_epochs",
                   fmt::format("{} epochs × {} rows / {} per step gives {} steps.", epochs, rows, each.dump(),
                               converter.setting("steps").dump()));
}

// `span` is a number of updates or, below 1, a fraction of the run.
void import_span(ConfigConverter& converter, const std::string& key, double span, const std::string& setting,
                 int64_t updates_per_step) {
    const Json steps = converter.setting("steps");
    if (span > 0 && span < 1 && !steps.is_number()) {
        converter.note(
            key,
            fmt::format("Not carried over: it is a fraction of the total steps, which are not known. Set {}.",
                        setting));
        return;
    }
    const bool is_fraction = span > 0 && span < 1;
    converter.set(
        setting,
        ceil_steps(is_fraction ? span * steps.get<double>() : span / static_cast<double>(updates_per_step)),
        key);
}

void import_intervals(ConfigConverter& converter, int64_t updates_per_step) {
    const auto import_interval = [&](const std::string& strategy_key, const std::string& strategy,
                                     const std::string& key, double default_value,
                                     const std::string& setting) {
        const double span = converter.take_number(key, default_value);
        if (strategy == "steps") return import_span(converter, key, span, setting, updates_per_step);
        converter.set(setting, 0);
        if (strategy != "no" && strategy != "false")
            converter.note(strategy_key,
                           fmt::format("Not carried over. Set {} to a number of steps.", setting));
    };
    const std::string eval_strategy_key =
        converter.has("evaluation_strategy") ? "evaluation_strategy" : "eval_strategy";
    import_interval(eval_strategy_key, converter.take_string(eval_strategy_key, "no"), "eval_steps",
                    converter.has("logging_steps") ? converter.take_number("logging_steps", 10) : 10,
                    "eval.every");
    import_interval("save_strategy", converter.take_string("save_strategy", "steps"), "save_steps", 500,
                    "checkpoint.every");
    if (const int64_t kept = converter.take_int("save_total_limit", 0, 0); kept > 0)
        converter.set("checkpoint.keep", kept);
}

void import_schedule(ConfigConverter& converter, int64_t updates_per_step) {
    const std::string kind = converter.take_string("lr_scheduler_type", "linear");
    const char* schedule = kind.starts_with("constant") ? "constant"
                           : kind.starts_with("cosine") ? "cosine"
                                                        : "linear";
    converter.set("optimizer.schedule", schedule);
    if (kind != schedule && kind != "constant_with_warmup")
        converter.note("lr_scheduler_type", fmt::format("Reins has no {}, and uses {}.", kind, schedule));

    const double ratio = converter.take_number("warmup_ratio", 0);
    const double updates = converter.take_number("warmup_steps", 0);
    const char* key = updates > 0 ? "warmup_steps" : "warmup_ratio";
    if (updates <= 0 && ratio <= 0) return;
    if (kind == "constant") {
        converter.note(key, "As in transformers, the constant schedule has no warm-up.");
    } else {
        import_span(converter, key, updates > 0 ? updates : std::min(ratio, 1 - 1e-12),
                    "optimizer.warmup_steps", updates_per_step);
    }
}

}  // namespace

void import_training_arguments(ConfigConverter& converter, const ForeignLaunch& launch, double default_lr,
                               int64_t updates_per_step) {
    if (converter.setting("policy.precision").is_null() && !converter.take_bool("bf16", true))
        converter.set("policy.precision", "float32");
    import_model_and_data(converter);
    import_length(converter, updates_per_step);
    import_schedule(converter, updates_per_step);
    import_intervals(converter, updates_per_step);
    import_clipping(converter, launch, "max_grad_norm", 1.0);
    converter.map_keys({{"seed", "seed", 42},
                        {"learning_rate", "optimizer.lr", default_lr},
                        {"weight_decay", "optimizer.weight_decay"},
                        {"adam_beta1", "optimizer.beta1"},
                        {"adam_beta2", "optimizer.beta2"},
                        {"adam_epsilon", "optimizer.eps"},
                        {"gradient_checkpointing", "policy.gradient_checkpointing", true},
                        {"activation_checkpointing", "policy.gradient_checkpointing"}});
    const std::string folder = converter.take_string("output_dir");
    if (!folder.empty()) converter.note("output_dir", "Pass the run's folder to `reins train` with --out.");
    if (const std::string name = converter.take_string("run_name", fs::path(folder).filename());
        !name.empty())
        converter.set("name", name);
    if (const std::string optimizer = converter.take_string("optim", "adamw_torch");
        !optimizer.starts_with("adamw_torch") || optimizer.ends_with("bit"))
        converter.note("optim", "Not carried over. Reins uses AdamW, with its state in float32.");
    converter.note_unsupported(
        {{"disable_dropout", true, "Dropout is always off."},
         {"lr_scheduler_kwargs", nullptr, "The learning rate decays towards 0, or stays constant."},
         {"label_smoothing_factor", 0, "Labels are not smoothed."},
         {"neftune_noise_alpha", nullptr, "Embeddings get no noise."},
         {"sync_ref_model", false, "The reference stays the starting model."},
         {"load_best_model_at_end", false, "Use `reins export --step best`."},
         {"push_to_hub", false, "`reins export` writes a folder that you can upload."},
         {"resume_from_checkpoint", false, "Set policy.model to that checkpoint's folder."},
         {"data_seed", nullptr, "The run's seed also orders the data."},
         {"train_sampling_strategy", "random",
          "Rows come in random order, or in file order with data.shuffle off."}});
    converter.ignore({"logging_*",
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
