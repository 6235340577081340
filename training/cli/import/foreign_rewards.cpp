// Imports reward models, reward adapters and TRL's reward functions.
#include <fmt/format.h>

#include "cli/import/trainers.h"

namespace reins {
namespace {

// `name` is "TASK:MODEL", as in PPOConfig, or just a model.
Json pipeline_reward(ConfigConverter& converter, const std::string& name) {
    const size_t colon = name.find(':');
    Json reward = {
        {"type", "classifier"},
        {"model", foreign_model(converter, name.substr(colon == std::string::npos ? 0 : colon + 1))}};
    if (name.starts_with("sentiment-analysis:")) {
        reward["name"] = "sentiment";
        reward["label"] = "POSITIVE";
        converter.note("reward_model",
                       "The class POSITIVE is rewarded. For another, add --set rewards.0.label=NAME.");
    }
    const std::string function = converter.take_string("function_to_apply", "none");
    reward["output"] = function == "none" ? "logit" : "probability";
    return reward;
}

// `name` is a TRL built-in, a model, "package.module.name" or "FILE.py:name". Returns null for anything else.
Json function_reward(const ConfigConverter& converter, std::string name) {
    if (name.starts_with("trl.rewards.")) name = name.substr(name.rfind('.') + 1);
    if (name == "accuracy_reward" || name == "reasoning_accuracy_reward")
        return {{"name", name},
                {"type", "math"},
                {"answer_column", "solution"},
                {"reasoning", name == "accuracy_reward" ? "optional" : "required"}};
    if (name == "think_format_reward")
        return {{"name", name}, {"type", "regex"}, {"pattern", R"((?s)\A<think>(?!.*<think>).*</think>)"}};

    if (const auto [file, function] = converter.job().locate_python(name); !file.empty())
        return {{"name", function}, {"type", "python"}, {"file", file.string()}, {"function", function}};
    const std::string model = foreign_model(converter, name);
    return model.find('/') != std::string::npos ? Json{{"type", "classifier"}, {"model", model}} : Json();
}

}  // namespace

void import_rewards(ConfigConverter& converter) {
    // A skipped reward leaves a null, so that the indices still match reward_weights.
    std::vector<Json> rewards;
    if (const std::string name = converter.take_string("reward_model"); !name.empty())
        rewards.push_back(pipeline_reward(converter, name));
    if (const std::string name = converter.take_string("reward_model_name_or_path"); !name.empty())
        rewards.push_back({{"type", "classifier"}, {"model", foreign_model(converter, name)}});
    if (const std::string name = converter.take_string("reward_adapter"); !name.empty())
        rewards.push_back({{"type", "adapter"}, {"path", foreign_model(converter, name)}});
    // Iterating over a JSON scalar yields that scalar.
    for (const Json& function : converter.take("reward_funcs")) {
        const std::string name = function.is_string() ? function.get<std::string>() : function.dump();
        rewards.push_back(function.is_string() ? function_reward(converter, name) : Json());
        if (rewards.back().is_null() && !function.is_null()) {
            converter.note("reward_funcs",
                           fmt::format("Not carried over: {} was not found. Add it to rewards, with the type "
                                       "python and its file.",
                                       name));
        } else if (rewards.back().contains("type") && rewards.back()["type"] == "math") {
            converter.note(
                "reward_funcs",
                fmt::format("{} became the math reward, which finds the final answer by its own rules.",
                            name));
        }
    }

    const Json weights = converter.take("reward_weights");
    if (!weights.is_null() && (!weights.is_array() || weights.size() != rewards.size())) {
        converter.note("reward_weights",
                       fmt::format("Not carried over: the files name {} rewards. Set each reward's weight.",
                                   rewards.size()));
    }
    Json kept = Json::array();
    std::map<std::string, int> uses;
    for (size_t i = 0; i < rewards.size(); ++i) {
        Json& reward = rewards[i];
        if (reward.is_null()) continue;
        if (weights.is_array() && weights.size() == rewards.size()) reward["weight"] = weights[i];
        if (const Json algorithm = converter.setting("algorithm.name");
            reward["type"] == "classifier" && (algorithm == "grpo" || algorithm == "rloo")) {
            reward["special_tokens"] = false;
            converter.note(
                fmt::format("rewards.{}.chat", kept.size()),
                "TRL applies the reward model's chat template only to chats. If the prompts are plain text, "
                "set this to false.");
        }
        const std::string name = reward.value("name", reward["type"].get<std::string>());
        if (++uses[name] > 1) reward["name"] = fmt::format("{}-{}", name, uses[name]);
        kept.push_back(reward);
    }
    if (!kept.empty()) converter.set("rewards", kept);
}

}  // namespace reins
