#include "schema/config/config.h"

#include <algorithm>
#include <set>
#include <stdexcept>

#include "schema/config/config_file.h"
#include "schema/config/eval_sets.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

class SettingReader {
public:
    explicit SettingReader(const Json& document) : document_(document) {}

    template <typename T>
    void operator()(const char* key, T& into) const {
        if (const Json& value = at(key); !value.is_null()) into = value.get<T>();
    }

    template <typename T>
    void operator()(const char* key, std::optional<T>& into) const {
        const Json& value = at(key);
        if (!value.is_null() && !(std::is_arithmetic_v<T> && value == "auto")) into = value.get<T>();
    }

    template <typename Enum>
    void choice(const char* key, Enum& into) const {
        const std::vector<std::string>& choices = find_setting(key)->choices;
        const auto found = std::ranges::find(choices, at(key).get<std::string>());
        if (found != choices.end()) into = static_cast<Enum>(found - choices.begin());
    }

    const Json& at(const char* key) const {
        const Json* value = find_value(document_, key);
        if (value != nullptr) return *value;
        const Setting* setting = find_setting(key);
        if (setting == nullptr)
            throw std::logic_error(std::string("The configuration is not resolved: ") + key);
        return setting->default_value;
    }

private:
    const Json& document_;
};

void read_policy(const SettingReader& read, PolicyConfig& policy) {
    read("policy.model", policy.model);
    read("policy.revision", policy.revision);
    read("policy.precision", policy.precision);
    read("policy.trainable_layers", policy.trainable_layers);
    read("policy.adapter", policy.adapter);
    read("policy.reference", policy.reference);
    read("policy.gradient_checkpointing", policy.gradient_checkpointing);
    policy.nf4 = read.at("policy.quantization") == "nf4";
    if (read.at("policy.lora").is_null()) return;
    LoraConfig& lora = policy.lora.emplace();
    read("policy.lora.rank", lora.rank);
    read("policy.lora.alpha", lora.alpha);
    read("policy.lora.modules_to_save", lora.modules_to_save);
    read("policy.lora.ensure_weight_tying", lora.ensure_weight_tying);
    if (read.at("policy.lora.targets").is_array()) read("policy.lora.targets", lora.targets);
}

void read_data(const SettingReader& read, DataConfig& data) {
    if (const Json& train = read.at("data.train"); !train.is_null()) data.train = {string_list(train)};
    if (const Json& eval = read.at("data.eval"); !eval.is_null()) data.eval = {string_list(eval), true};
    const auto excluded = read.at("data.exclude_rows").get<std::set<int64_t>>();
    data.exclude_rows.assign(excluded.begin(), excluded.end());
    read("data.extra_columns", data.extra_columns);
    read("data.prompt_column", data.prompt_column);
    read("data.format", data.file.format);
    read("data.encoding", data.file.encoding);
    read("data.delimiter", data.file.delimiter);
    read("data.header", data.file.header);
    read("data.quotes", data.file.quotes);
    read("data.max_prompt_tokens", data.max_prompt_tokens);
    read("data.first_tokens.min", data.first_tokens_min);
    read("data.first_tokens.max", data.first_tokens_max);
    read("data.shuffle", data.shuffle);
    data.truncate_long = read.at("data.too_long") == "cut";
    data.skip_long = read.at("data.too_long") == "skip";
    read("data.max_left_out", data.max_left_out);
    read("data.holdout", data.holdout);
    read("data.max_tokens", data.max_tokens);
    read.choice("data.learn", data.learn);
    read("data.draw", data.draw);
    read("data.template", data.prompt_template);
    ChatConfig& chat = data.chat;
    read("data.chat.system", chat.system);
    read("data.chat.arguments", chat.arguments);
    read("data.chat.template", chat.custom_template);
    const Json& apply = read.at("data.chat.apply");
    if (apply == "never") chat.wrap = WrapText::Never;
    if (apply == "always" || (apply == "auto" && (chat.system || !chat.arguments.empty())))
        chat.wrap = WrapText::Always;
}

SecondPassConfig read_second_pass(const SettingReader& read) {
    const auto passes = [&](const char* key) {
        return std::array{read.at(key) != "second", read.at(key) != "first"};
    };
    SecondPassConfig pass{.scored = passes("score"), .trained = passes("train")};
    read("template", pass.prompt_template);
    read("follow_up", pass.follow_up);
    read("max_new_tokens", pass.max_new_tokens);
    return pass;
}

void read_environment(const SettingReader& read, EnvironmentConfig& environment) {
    read("environment.file", environment.file);
    read("environment.tools", environment.tools);
    read("environment.factory", environment.factory);
    read("environment.agent", environment.agent);
    read("environment.python_tool", environment.python_tool);
    read("environment.interpreter", environment.python);
    read("environment.max_turns", environment.max_turns);
    read("environment.timeout_seconds", environment.timeout_seconds);
    read("environment.max_result_characters", environment.max_result_characters);
}

void read_algorithm(const SettingReader& read, AlgorithmConfig& algorithm) {
    read("algorithm.name", algorithm.name);
    read("algorithm.kl.coef", algorithm.kl.coef);
    read("algorithm.kl.target", algorithm.kl.target);
    read("algorithm.kl.horizon", algorithm.kl.horizon);
    read("algorithm.kl.weight_by_ratio", algorithm.kl.weighted);
    read("algorithm.clip", algorithm.clip);
    read("algorithm.dual_clip", algorithm.dual_clip);
    read("algorithm.value_clip", algorithm.value_clip);
    read("algorithm.value_weight", algorithm.value_weight);
    read("algorithm.gamma", algorithm.gamma);
    read("algorithm.lambda", algorithm.lambda);
    read("algorithm.score.scale", algorithm.score.scale);
    read("algorithm.score.center", algorithm.score.center);
    read("algorithm.score.clip", algorithm.score.clip);
    read("algorithm.missing_end_penalty", algorithm.missing_end_penalty);
    read("algorithm.clip_high", algorithm.clip_high);
    read("algorithm.divide_by_std", algorithm.divide_by_std);
    read("algorithm.resample", algorithm.resample);
    read("algorithm.mask_truncated", algorithm.mask_truncated);
    read("algorithm.beta", algorithm.beta);
    read("algorithm.center_weight", algorithm.center_weight);
    algorithm.sequence_ratio = read.at("algorithm.ratio") == "sequence";
    read.choice("algorithm.mean", algorithm.mean);
    if (!read.at("algorithm.length_penalty").is_null()) {
        LengthPenalty& penalty = algorithm.length_penalty.emplace();
        read("algorithm.length_penalty.tokens", penalty.tokens);
        read("algorithm.length_penalty.weight", penalty.weight);
    }
    if (!read.at("algorithm.critic").is_null()) {
        CriticConfig& critic = algorithm.critic.emplace();
        read("algorithm.critic.model", critic.model);
        read("algorithm.critic.lr", critic.lr);
    }
}

RewardConfig read_reward(const Json& fields, size_t index) {
    RewardConfig reward{.key = "rewards[" + std::to_string(index) + "]", .fields = fields};
    const SettingReader read(fields);
    read("name", reward.name);
    read("type", reward.type);
    read("weight", reward.weight);
    read("input", reward.input);
    read("when", reward.when);
    read("fallback", reward.fallback);
    read("max_failures", reward.max_failures);
    if (fields.contains("target")) read("target", reward.target);
    reward.sees_prompt = reward.input == "prompt+response";
    return reward;
}

Config read_eval_set(const Json& resolved, const std::string& name, const Json& overrides) {
    Config set = typed_config(with_eval_set(resolved, overrides));
    set.name = name;
    if (!overrides.contains("rewards")) return set;
    for (RewardConfig& reward : set.rewards) reward.key.insert(0, std::string(kEvalSetPrefix) + name + ".");
    // An offline run has no data.max_prompt_tokens, so data.max_tokens limits its eval prompts.
    if (set.algorithm.spec().is_offline()) set.data.max_prompt_tokens = set.data.max_tokens;
    return set;
}

}  // namespace

Config typed_config(const Json& resolved) {
    const SettingReader read(resolved);
    Config c;
    read("name", c.name);
    read("seed", c.seed);
    read("steps", c.steps);

    read_policy(read, c.policy);
    read_data(read, c.data);

    read("generation.max_new_tokens", c.generation.max_new_tokens);
    read("generation.random_limit_from", c.generation.random_limit_from);
    read("generation.min_new_tokens", c.generation.min_new_tokens);
    read("generation.temperature", c.generation.temperature);
    read("generation.top_p", c.generation.top_p);
    read("generation.top_k", c.generation.top_k);
    read("generation.stop_tokens", c.generation.stop_tokens);
    read("generation.stop_strings", c.generation.stop_strings);
    read("generation.cache_tokens", c.generation.cache_tokens);
    if (const Json& pass = read.at("generation.second_pass"); !pass.is_null())
        c.generation.second_pass = read_second_pass(SettingReader(pass));
    if (!read.at("environment").is_null()) read_environment(read, c.environment.emplace());

    for (const Json& fields : resolved.at("rewards"))
        c.rewards.push_back(read_reward(fields, c.rewards.size()));

    read_algorithm(read, c.algorithm);
    read("batch.prompts", c.batch.prompts);
    read("batch.samples_per_prompt", c.batch.samples_per_prompt);
    read("batch.mini", c.batch.mini);
    read("batch.micro", c.batch.micro);
    if (c.algorithm.spec().is_online()) read("batch.epochs", c.batch.epochs);
    c.data.prompts_are_optional = c.environment && c.environment->factory;
    if (c.data.train.empty() && c.data.prompts_are_optional) c.data.train.blank_rows = c.batch.prompts;

    read("optimizer.lr", c.optimizer.lr);
    read.choice("optimizer.schedule", c.optimizer.schedule);
    read("optimizer.warmup_steps", c.optimizer.warmup_steps);
    read("optimizer.max_grad_norm", c.optimizer.max_grad_norm);
    read("optimizer.weight_decay", c.optimizer.weight_decay);
    read("optimizer.beta1", c.optimizer.beta1);
    read("optimizer.beta2", c.optimizer.beta2);
    read("optimizer.eps", c.optimizer.eps);

    read("devices.type", c.devices.type);
    read("devices.ranks", c.devices.ranks);
    read("devices.ids", c.devices.ids);
    read("devices.threads", c.devices.threads);
    read.choice("devices.sharding", c.devices.sharding);
    c.devices.gathers_by_layer = read.at("devices.gather") == "layer";

    read("devices.offload", c.devices.offload);

    read("eval.every", c.eval_every);
    read("eval.pass_reward", c.eval_pass_reward);
    read("eval.generations", c.eval_generations);
    read("eval.samples_per_prompt", c.eval_samples_per_prompt);
    read("checkpoint.every", c.checkpoint_every);
    read("checkpoint.keep", c.checkpoint_keep);
    read("samples.token_share", c.token_share);
    read("health.stall_seconds", c.health.stall_seconds);
    read("health.abort_seconds", c.health.abort_seconds);
    read("health.restarts", c.health.restarts);
    if (const Json* sets = find_value(resolved, "eval.sets")) {
        for (const auto& [name, overrides] : sets->items())
            c.eval_sets.push_back(read_eval_set(resolved, name, overrides));
    }
    return c;
}

}  // namespace reins
