#include "cli/import/import.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "cli/import/trainers.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

struct ForeignTrainer {
    std::string class_name;
    std::string title;
    std::string algorithm;                                    // the algorithm.name that selects it
    std::string word;                                         // identifies it in a file name
    void (*convert)(ConfigConverter&, const ForeignLaunch&);  // null if it is recognized but unsupported
    std::vector<std::string> identifying_keys;
};

// The first trainer for which the files have an identifying key is chosen.
const std::vector<ForeignTrainer>& foreign_trainers() {
    // clang-format off
    static const std::vector<ForeignTrainer> table = {
        {"TRLConfig", "trlX's TRLConfig", "", "", import_trlx,
         {"method.name", "method.ppo_epochs", "method.num_rollouts", "method.gen_kwargs", "model.model_path",
          "train.total_steps", "train.batch_size"}},
        {"PPOv2Config", "the PPOConfig of TRL 0.12 and later", "", "", nullptr,
         {"num_ppo_epochs", "total_episodes", "num_mini_batches", "local_rollout_forward_batch_size"}},
        {"KTOConfig", "TRL's KTOConfig", "", "kto", nullptr, {"desirable_weight", "undesirable_weight"}},
        {"CPOConfig", "TRL's CPOConfig", "", "cpo", nullptr, {"cpo_alpha", "simpo_gamma"}},
        {"ORPOConfig", "TRL's ORPOConfig", "", "orpo", nullptr, {}},
        {"GKDConfig", "TRL's GKDConfig or another distillation", "", "gkd", nullptr,
         {"teacher_model_name_or_path", "teacher_model_init_kwargs", "lmbda", "seq_kd"}},
        {"OnlineDPOConfig", "TRL's OnlineDPOConfig", "", "onlinedpo", nullptr, {"missing_eos_penalty", "judge", "reward_model_path"}},
        {"NashMDConfig", "TRL's NashMDConfig", "", "nash", nullptr, {"mixture_coef"}},
        {"XPOConfig", "TRL's XPOConfig", "", "xpo", nullptr, {}},
        {"BCOConfig", "TRL's BCOConfig", "", "bco", nullptr, {"prompt_sample_size", "min_density_ratio", "max_density_ratio"}},
        {"PRMConfig", "TRL's PRMConfig", "", "prm", nullptr, {"step_separator", "train_on_last_step_only"}},
        {"", "a configuration of LLaMA-Factory or Axolotl", "", "", nullptr, {"finetuning_type", "stage", "base_model"}},
        {"", "a configuration of verl", "", "", nullptr, {"actor_rollout_ref"}},
        {"PPOConfig", "TRL's PPOConfig", "ppo", "ppo", import_trl_ppo,
         {"mini_batch_size", "ppo_epochs", "init_kl_coef", "adap_kl_ctrl", "use_score_scaling", "cliprange",
          "vf_coef", "kl_penalty", "forward_batch_size", "batch_size", "lam", "cliprange_value", "score_clip",
          "use_score_norm", "target_kl", "query_dataset"}},
        {"RLOOConfig", "TRL's RLOOConfig", "rloo", "rloo", import_trl_rloo,
         {"normalize_advantages", "reward_clip_range"}},
        {"GRPOConfig", "TRL's GRPOConfig", "grpo", "grpo", import_trl_grpo,
         {"num_generations", "reward_funcs", "reward_model_name_or_path", "reward_weights", "num_iterations",
          "epsilon", "epsilon_high", "scale_rewards", "use_vllm", "steps_per_generation", "generation_batch_size",
          "mask_truncated_completions", "importance_sampling_level", "log_completions", "temperature",
          "environment_factory", "max_tool_calling_iterations"}},
        {"DPOConfig", "TRL's DPOConfig", "dpo", "dpo", import_trl_dpo,
         {"label_smoothing", "precompute_ref_log_probs", "loss_weights", "rpo_alpha", "reference_free"}},
        {"RewardConfig", "TRL's RewardConfig", "reward_model", "reward", import_trl_reward,
         {"center_rewards_coefficient"}},
        {"SFTConfig", "TRL's SFTConfig", "sft", "sft", import_trl_sft,
         {"packing", "dataset_text_field", "max_seq_length", "completion_only_loss", "assistant_only_loss"}},
    };
    // clang-format on
    return table;
}

const ForeignTrainer* trainer_with(std::string ForeignTrainer::*field, const std::string& value) {
    const auto found = std::ranges::find(foreign_trainers(), value, field);
    return value.empty() || found == foreign_trainers().end() ? nullptr : &*found;
}

const ForeignTrainer* trainer_by_keys(const ConfigConverter& converter) {
    for (const ForeignTrainer& trainer : foreign_trainers()) {
        if (std::ranges::any_of(trainer.identifying_keys,
                                [&](const std::string& key) { return converter.has(key); }))
            return &trainer;
    }
    return nullptr;
}

// The unsupported trainer that the file names mention, else the only trainer they mention, else null.
const ForeignTrainer* trainer_by_file_name(const ConfigConverter& converter) {
    std::set<const ForeignTrainer*> named;
    for (const fs::path& file : converter.job().files) {
        std::string word;
        std::string previous;
        for (const unsigned char c : file.filename().string() + ".") {
            if (std::isalpha(c) != 0) {
                word += static_cast<char>(std::tolower(c));
            } else {
                // As in online_dpo.yaml.
                for (const std::string& name : {word, previous + word})
                    named.insert(trainer_with(&ForeignTrainer::word, name));
                previous = std::exchange(word, "");
            }
        }
    }
    named.erase(nullptr);
    for (const ForeignTrainer* trainer : named) {
        if (trainer->convert == nullptr) return trainer;
    }
    return named.size() == 1 ? *named.begin() : nullptr;
}

// Null if the files contain only launcher settings.
const ForeignTrainer* choose_trainer(ConfigConverter& converter) {
    const ForeignTrainer* by_keys = trainer_by_keys(converter);
    if (const std::string& name = converter.job().class_name; !name.empty()) {
        // Two classes have had the name PPOConfig.
        if (name == "PPOConfig" && by_keys != nullptr && by_keys->convert == nullptr) return by_keys;
        if (const ForeignTrainer* named = trainer_with(&ForeignTrainer::class_name, name)) return named;
        throw InputError("", fmt::format("Reins cannot import a {}.", name),
                         "Write a Reins configuration by hand.");
    }
    const Json algorithm = converter.setting("algorithm.name");
    const ForeignTrainer* requested =
        trainer_with(&ForeignTrainer::algorithm, algorithm.is_string() ? algorithm : "");
    const ForeignTrainer* by_name = trainer_by_file_name(converter);
    // Most trainers share most of their keys.
    if (requested == nullptr && by_name != nullptr && by_name->convert == nullptr) return by_name;
    if (by_keys != nullptr) {
        const ForeignTrainer* hint = requested != nullptr ? requested : by_name;
        // RLOOConfig has almost no key that GRPOConfig lacks.
        return by_keys->word == "grpo" && hint != nullptr && hint->word == "rloo" ? hint : by_keys;
    }
    const Json& settings = converter.job().settings;
    if (settings.size() == settings.count("accelerate") + settings.count("deepspeed")) return nullptr;
    if (requested != nullptr) return requested;

    const bool generates = converter.has("max_completion_length") && !converter.has("max_length");
    const char* likeliest = generates ? "grpo" : converter.has("beta") ? "dpo" : "";
    const ForeignTrainer* guess =
        by_name != nullptr ? by_name : trainer_with(&ForeignTrainer::word, likeliest);
    if (guess == nullptr) {
        throw InputError(
            "algorithm.name", "No key identifies which trainer these settings are for.",
            "For a TRL trainer, add --set algorithm.name= with ppo, grpo, rloo, dpo, sft or reward_model.");
    }
    converter.note(
        "algorithm.name",
        fmt::format("No key identifies the trainer for certain, so {} is assumed. If that is wrong, "
                    "choose it with --set algorithm.name.",
                    guess->title));
    return guess;
}

}  // namespace

Imported import_config(const std::vector<std::string>& files, const std::vector<std::string>& assignments) {
    ConfigConverter converter(read_foreign_job(files), assignments);
    if (const std::string source = import_lone_environment(converter); !source.empty()) {
        converter.set("version", kConfigVersion);
        return converter.finish(source);
    }
    const ForeignTrainer* trainer = choose_trainer(converter);
    if (trainer != nullptr && trainer->convert == nullptr) {
        throw InputError("", fmt::format("This looks like {}, which Reins cannot import.", trainer->title),
                         "Start from a preset; `reins reference settings` lists every setting.");
    }
    converter.set("version", kConfigVersion);
    const ForeignLaunch launch = import_launch(converter);
    std::string source;
    if (trainer != nullptr) {
        source = trainer->title;
        if (!trainer->algorithm.empty()) converter.set("algorithm.name", trainer->algorithm);
        trainer->convert(converter, launch);
        // These trainers pass a plain-text prompt to the model unchanged.
        if (trainer->algorithm == "reward_model") {
            converter.note("data.chat",
                           "If the model has a chat template, Reins applies it to plain-text pairs, as it "
                           "does when the model is a reward. TRL uses "
                           "the bare text, with an EOS token.");
        } else if (converter.setting("data.chat.system").is_null() &&
                   converter.setting("environment").is_null()) {
            converter.set("data.chat.apply", "never");
        }
    } else {
        import_clipping(converter, launch, "max_grad_norm", 1.0);
        converter.note("batch",
                       "These files contain only launcher settings. Pass the trainer's config as another "
                       "FILE, for the batch "
                       "sizes and the rest.");
    }
    if (converter.has("accelerate")) source += source.empty() ? "Accelerate" : ", Accelerate";
    if (converter.has("deepspeed")) source += source.empty() ? "DeepSpeed" : ", DeepSpeed";
    return converter.finish(source);
}

}  // namespace reins
