// Imports TRL's DPOConfig, SFTConfig and RewardConfig, with the defaults of TRL 1.20.
#include <fmt/format.h>

#include "cli/import/trainers.h"

namespace reins {
namespace {

// to_json_string writes this for any eos_token, because it masks every …_token key as a secret.
constexpr const char* kMaskedEosToken = "<EOS_TOKEN>";

void import_offline(ConfigConverter& converter, const ForeignLaunch& launch, double default_lr,
                    bool truncates) {
    const int64_t per_device = converter.take_int("per_device_train_batch_size", 8);
    const int64_t accumulation = take_accumulation(converter, launch, "gradient_accumulation_steps");
    const int64_t rows = per_device * launch.processes * accumulation;
    // batch.mini is left at auto: one update per step.
    converter.set("batch.prompts", rows, "per_device_train_batch_size");
    converter.set("batch.micro", per_device);
    converter.note("per_device_train_batch_size",
                   fmt::format("A step is one update of {} × num_processes {} × {} accumulated = {} rows.",
                               per_device, launch.processes, accumulation, rows));
    import_training_arguments(converter, launch, default_lr, 1);

    const char* length = converter.has("max_seq_length") ? "max_seq_length" : "max_length";
    converter.map_keys({{length, "data.max_tokens", 1024}});
    if (!converter.has(length) && converter.job().settings.contains(length))
        converter.note(length, "Reins always has a limit: data.max_tokens is 1024.");
    if (truncates) {
        converter.set("data.too_long", "cut");
        converter.take("truncation_mode");
        converter.note("truncation_mode",
                       "A row longer than data.max_tokens loses the start of its prompt. The response is "
                       "never truncated: if it does not fit, the row is skipped and counted.");
    }
    if (const std::string file = converter.take_string("chat_template_path"); !file.empty()) {
        const fs::path found = converter.job().locate(file);
        if (fs::is_regular_file(found)) {
            converter.set("data.chat.template", found.string());
        } else {
            converter.note("chat_template_path",
                           "Not carried over: it is not a local file. Set data.chat.template.");
        }
    }
}

}  // namespace

void import_trl_dpo(ConfigConverter& converter, const ForeignLaunch& launch) {
    import_offline(converter, launch, 1e-6, true);
    converter.map_keys({{"beta", "algorithm.beta", 0.1}});
    if (const Json loss = converter.take("loss_type");
        !loss.is_null() && loss != "sigmoid" && loss != Json::array({"sigmoid"}))
        converter.note("loss_type", "Not carried over. Reins trains only with the sigmoid loss.");
    const char* plain = "Reins trains only with the sigmoid loss.";
    const char* one_limit = "data.max_tokens limits prompt and response together.";
    converter.note_unsupported({{"label_smoothing", 0, plain},
                                {"loss_weights", nullptr, plain},
                                {"rpo_alpha", nullptr, plain},
                                {"ld_alpha", nullptr, plain},
                                {"use_weighting", false, plain},
                                {"f_divergence_type", "reverse_kl", plain},
                                {"reference_free", false, "There is always a reference."},
                                {"max_prompt_length", nullptr, one_limit},
                                {"max_completion_length", nullptr, one_limit},
                                {"max_target_length", nullptr, one_limit}});
    converter.ignore({"precompute_ref_*", "f_alpha_divergence_coef", "discopop_tau", "label_pad_token_id",
                      "padding_value", "generate_during_eval", "use_logits_to_keep"});
}

void import_trl_sft(ConfigConverter& converter, const ForeignLaunch& launch) {
    if (const std::string column = converter.take_string("dataset_text_field", "text"); column != "text") {
        converter.set("data.prompt_column", column);
        // TRL trains on all of that field and ignores the other columns.
        converter.set("data.extra_columns",
                      Json::array({"completion", "output", "response", "answer", "chosen", "*"}));
    }
    import_offline(converter, launch, 2e-5, true);
    if (converter.has("completion_only_loss"))
        converter.set("data.learn", converter.take_bool("completion_only_loss") ? "completion" : "all");
    if (converter.take_bool("assistant_only_loss")) converter.set("data.learn", "assistant");
    if (converter.setting("data.learn").is_null()) {
        converter.note("assistant_only_loss",
                       "In a conversation, Reins trains on the assistant's turns. To train on all turns, as "
                       "TRL does, set "
                       "data.learn to all.");
    }
    if (const std::string eos_token = converter.take_string("eos_token", kMaskedEosToken);
        eos_token != kMaskedEosToken)
        converter.set("generation.stop_tokens", Json::array({eos_token}));
    converter.note_unsupported(
        {{"packing", false,
          "A batch counts rows, not packed sequences. Reins spends no compute on padding either way."},
         {"loss_type", "nll", "The loss is the cross-entropy."}});
    converter.ignore({"packing_strategy", "shuffle_dataset", "dataset_kwargs"});
}

void import_trl_reward(ConfigConverter& converter, const ForeignLaunch& launch) {
    import_offline(converter, launch, 1e-4, false);
    converter.map_keys({{"center_rewards_coefficient", "algorithm.center_weight"}});
    converter.note_unsupported(
        {{"eos_token", kMaskedEosToken, "Reins appends no EOS token to a reward model's input."}});
}

}  // namespace reins
