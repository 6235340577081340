// TRL's DPOConfig, SFTConfig and RewardConfig, with the defaults of TRL 1.20.
#include <fmt/format.h>

#include "cli/import/trainers.h"

namespace reins {
namespace {

// What to_json_string writes, whatever the value: it takes every …_token for a secret.
constexpr const char* kMaskedEndToken = "<EOS_TOKEN>";

void import_offline(Translation& to, const ForeignLaunch& launch, double default_rate, bool cuts) {
    const int64_t each = to.count("per_device_train_batch_size", 8);
    const int64_t accumulation = take_accumulation(to, launch, "gradient_accumulation_steps");
    const int64_t rows = each * launch.processes * accumulation;
    // batch.mini is left at auto: one update a step.
    to.set("batch.prompts", rows, "per_device_train_batch_size");
    to.set("batch.micro", each);
    to.note("per_device_train_batch_size",
            fmt::format("A step is one update of {} × num_processes {} × {} accumulated = {} rows.", each,
                        launch.processes, accumulation, rows));
    import_training_arguments(to, launch, default_rate, 1);

    const char* length = to.has("max_seq_length") ? "max_seq_length" : "max_length";
    to.carry({{length, "data.max_tokens", 1024}});
    if (!to.has(length) && to.job().settings.contains(length))
        to.note(length, "Reins always has a limit: data.max_tokens is 1024.");
    if (cuts) {
        to.set("data.too_long", "cut");
        to.take("truncation_mode");
        to.note("truncation_mode",
                "A row past data.max_tokens loses the start of its prompt. Its response stays whole, or the "
                "row is "
                "left out and counted.");
    }
    if (const std::string file = to.text("chat_template_path"); !file.empty()) {
        const fs::path found = to.job().locate(file);
        if (fs::is_regular_file(found)) {
            to.set("data.chat.template", found.string());
        } else {
            to.note("chat_template_path", "Not carried over: it is no file here. Set data.chat.template.");
        }
    }
}

}  // namespace

void import_trl_dpo(Translation& to, const ForeignLaunch& launch) {
    import_offline(to, launch, 1e-6, true);
    to.carry({{"beta", "algorithm.beta", 0.1}});
    if (const Json loss = to.take("loss_type");
        !loss.is_null() && loss != "sigmoid" && loss != Json::array({"sigmoid"}))
        to.note("loss_type", "Not carried over. Reins trains with the sigmoid loss alone.");
    const char* plain = "Reins trains with the sigmoid loss alone.";
    const char* one_limit = "data.max_tokens limits prompt and response together.";
    to.lack({{"label_smoothing", 0, plain},
             {"loss_weights", nullptr, plain},
             {"rpo_alpha", nullptr, plain},
             {"ld_alpha", nullptr, plain},
             {"use_weighting", false, plain},
             {"f_divergence_type", "reverse_kl", plain},
             {"reference_free", false, "There is always a reference."},
             {"max_prompt_length", nullptr, one_limit},
             {"max_completion_length", nullptr, one_limit},
             {"max_target_length", nullptr, one_limit}});
    to.drop({"precompute_ref_*", "f_alpha_divergence_coef", "discopop_tau", "label_pad_token_id",
             "padding_value", "generate_during_eval", "use_logits_to_keep"});
}

void import_trl_sft(Translation& to, const ForeignLaunch& launch) {
    if (const std::string column = to.text("dataset_text_field", "text"); column != "text") {
        to.set("data.prompt_column", column);
        // All of that field is learned, and no other.
        to.set("data.extra_columns",
               Json::array({"completion", "output", "response", "answer", "chosen", "*"}));
    }
    import_offline(to, launch, 2e-5, true);
    if (to.has("completion_only_loss"))
        to.set("data.learn", to.flag("completion_only_loss") ? "completion" : "all");
    if (to.flag("assistant_only_loss")) to.set("data.learn", "assistant");
    if (to.setting("data.learn").is_null()) {
        to.note("assistant_only_loss",
                "Of a conversation Reins learns the assistant's turns. For all of it, as TRL does, set "
                "data.learn to all.");
    }
    if (const std::string end = to.text("eos_token", kMaskedEndToken); end != kMaskedEndToken)
        to.set("generation.stop_tokens", Json::array({end}));
    to.lack({{"packing", false,
              "A batch counts rows, and not packed sequences; Reins computes on no padding anyway."},
             {"loss_type", "nll", "The loss is the cross-entropy."}});
    to.drop({"packing_strategy", "shuffle_dataset", "dataset_kwargs"});
}

void import_trl_reward(Translation& to, const ForeignLaunch& launch) {
    import_offline(to, launch, 1e-4, false);
    to.carry({{"center_rewards_coefficient", "algorithm.center_weight"}});
    to.lack({{"eos_token", kMaskedEndToken, "A reward model's text gets no end token."}});
}

}  // namespace reins
