#include "contract/config.h"

#include "contract/config_file.h"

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

private:
    const Json& at(const char* key) const {
        const Json* value = find_value(document_, key);
        if (value == nullptr)
            throw std::logic_error(std::string("The configuration is not resolved: ") + key);
        return *value;
    }

    const Json& document_;
};

}  // namespace

Config typed_config(const Json& resolved) {
    const SettingReader read(resolved);
    Config c;
    read("name", c.name);
    read("seed", c.seed);
    read("steps", c.steps);

    read("policy.model", c.policy.model);
    read("policy.revision", c.policy.revision);
    read("policy.precision", c.policy.precision);
    read("policy.trainable_layers", c.policy.trainable_layers);

    read("data.train", c.data.train);
    read("data.eval", c.data.eval);
    read("data.prompt_column", c.data.prompt_column);
    read("data.max_prompt_tokens", c.data.max_prompt_tokens);
    read("data.first_tokens.min", c.data.first_tokens_min);
    read("data.first_tokens.max", c.data.first_tokens_max);
    read("data.shuffle", c.data.shuffle);

    read("generation.max_new_tokens", c.generation.max_new_tokens);
    read("generation.random_limit_from", c.generation.random_limit_from);
    read("generation.min_new_tokens", c.generation.min_new_tokens);
    read("generation.temperature", c.generation.temperature);
    read("generation.top_p", c.generation.top_p);
    read("generation.top_k", c.generation.top_k);
    read("generation.stop_tokens", c.generation.stop_tokens);
    read("generation.stop_strings", c.generation.stop_strings);

    for (const Json& fields : resolved.at("rewards")) {
        RewardConfig reward{.key = "rewards[" + std::to_string(c.rewards.size()) + "]", .fields = fields};
        const SettingReader read_field(fields);
        read_field("name", reward.name);
        read_field("type", reward.type);
        read_field("weight", reward.weight);
        reward.sees_prompt = fields.at("input") == "prompt+response";
        c.rewards.push_back(std::move(reward));
    }

    read("algorithm.name", c.algorithm.name);
    read("algorithm.kl.coef", c.algorithm.kl.coef);
    read("algorithm.kl.target", c.algorithm.kl.target);
    read("algorithm.kl.horizon", c.algorithm.kl.horizon);
    read("algorithm.clip", c.algorithm.clip);
    read("algorithm.dual_clip", c.algorithm.dual_clip);
    read("algorithm.value_clip", c.algorithm.value_clip);
    read("algorithm.value_weight", c.algorithm.value_weight);
    read("algorithm.gamma", c.algorithm.gamma);
    read("algorithm.lambda", c.algorithm.lambda);
    read("algorithm.score.scale", c.algorithm.score.scale);
    read("algorithm.score.center", c.algorithm.score.center);
    read("algorithm.score.clip", c.algorithm.score.clip);
    read("algorithm.missing_end_penalty", c.algorithm.missing_end_penalty);

    read("batch.prompts", c.batch.prompts);
    read("batch.samples_per_prompt", c.batch.samples_per_prompt);
    read("batch.mini", c.batch.mini);
    read("batch.micro", c.batch.micro);
    read("batch.epochs", c.batch.epochs);

    read("optimizer.lr", c.optimizer.lr);
    read("optimizer.schedule", c.optimizer.schedule);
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

    read("eval.every", c.eval_every);
    read("eval.samples_per_prompt", c.eval_samples_per_prompt);
    read("checkpoint.every", c.checkpoint_every);
    read("health.stall_seconds", c.health.stall_seconds);
    read("health.abort_seconds", c.health.abort_seconds);
    return c;
}

}  // namespace reins
