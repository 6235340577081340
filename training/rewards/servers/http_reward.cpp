#include "rewards/servers/http_reward.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/problem.h"
#include "rewards/answer_column.h"
#include "rewards/captures.h"
#include "rewards/servers/server_reward.h"

namespace reins {
namespace {

Score served_score(const Json& value) {
    if (value.is_null()) return Score::failed("the server returned no finite number");
    if (value.is_boolean()) return {.value = value == true ? 1.0 : 0.0};
    if (!value.is_number()) throw MalformedReply("has a score that is not a number");
    return {.value = value.get<double>()};
}

class OpenRlhfReward : public ServerReward {
public:
    OpenRlhfReward(const RewardConfig& config, const RewardContext& context, const Endpoint& endpoint)
        : ServerReward(config, context, endpoint, config.fields.at("batch"), {"query", "prompts", "labels"}) {
        if (!config.fields.at("label").is_null()) {
            throw InputError(config.key + ".label", "OpenRLHF's protocol has no classes to choose from.",
                             "Remove it, or set protocol to vllm. answer_column fills the request's labels.");
        }
    }

private:
    Json request_for(std::span<const RewardInput> inputs) const override {
        Json request;
        for (const RewardInput& input : inputs) {
            const Json answer = optional_answer(config(), input.columns);
            const std::string& response = input.raw_response.empty() ? input.response : input.raw_response;
            request["query"].push_back(config().sees_prompt ? input.prompt + response
                                                            : reward_text(config(), input));
            request["prompts"].push_back(input.prompt);
            request["labels"].push_back(answer.is_null() ? Json("") : answer);
        }
        return request;
    }

    std::vector<Score> parse_scores(const Json& reply, std::span<const RewardInput> inputs) override {
        const size_t count = inputs.size();
        if (!reply.contains("rewards")) throw MalformedReply("has no \"rewards\"");
        const Json& rewards = reply.at("rewards");
        std::vector<Score> scores;
        for (const Json& value : rewards.is_array() ? rewards : Json::array({rewards}))
            scores.push_back(served_score(value.is_array() && value.size() == 1 ? value[0] : value));
        if (scores.size() != count)
            throw MalformedReply(fmt::format("has {} rewards for {} samples", scores.size(), count));

        Json extras = reply.value("extra_logs", Json());
        if (!extras.is_null() && !extras.is_object())
            throw MalformedReply("has extra_logs that are not an object");
        if (!reply.value("scores", Json()).is_null()) extras["score"] = reply.at("scores");
        for (const auto& [name, values] : extras.items()) {
            const bool is_per_sample = values.is_array() && values.size() == count;
            // One number for several samples is a batch metric, not a field of each sample.
            const bool is_metric = count > 1 && values.is_number();
            for (size_t i = 0; i < count; ++i)
                (is_metric ? scores[i].metrics : scores[i].fields)[name] = is_per_sample ? values[i] : values;
        }
        return scores;
    }
};

// A reply has every class's probability but names only the most likely class, so names are collected from the
// replies.
class ClassifyReward : public ServerReward {
public:
    ClassifyReward(const RewardConfig& config, const RewardContext& context, const Endpoint& endpoint)
        : ServerReward(config, context, endpoint, config.fields.at("batch"), {"input"}) {}

    std::vector<Score> score(std::span<const RewardInput> inputs) override {
        std::vector<Score> scores = ServerReward::score(inputs);
        for (Score& score : scores) {
            if (!score.failure.empty()) continue;
            const Score chosen = served_score(score.fields.at("probs").at(chosen_class()));
            score.value = chosen.value;
            score.failure = chosen.failure;
            if (names_.size() == 1) score.fields = Json::object();
        }
        return scores;
    }

private:
    Json request_for(std::span<const RewardInput> inputs) const override {
        Json request;
        for (const RewardInput& input : inputs) request["input"].push_back(reward_text(config(), input));
        return request;
    }

    std::vector<Score> parse_scores(const Json& reply, std::span<const RewardInput> inputs) override {
        const size_t count = inputs.size();
        const Json& data = reply.at("data");
        if (!data.is_array() || data.size() != count)
            throw MalformedReply(fmt::format("has {} results for {} samples", data.size(), count));
        std::vector<Score> scores(count);
        for (size_t i = 0; i < count; ++i) {
            const size_t index = data[i].value("index", i);
            if (index >= count || !scores[index].fields.empty()) throw MalformedReply("has a wrong index");
            const Json& probs = data[i].at("probs");
            if (names_.empty() && probs.is_array()) names_.resize(probs.size());
            if (!probs.is_array() || probs.empty() || probs.size() != names_.size())
                throw MalformedReply("has no probability for each class");
            std::vector<double> values;
            for (const Json& value : probs) values.push_back(served_score(value).value);
            const Json label = data[i].value("label", Json());
            const auto best = std::ranges::max_element(values);
            // A tie does not say which class the name belongs to.
            if (label.is_string() && std::ranges::count(values, *best) == 1)
                names_[best - values.begin()] = label;
            scores[index].fields = {{"label", label}, {"probs", probs}};
        }
        return scores;
    }

    size_t chosen_class() const {
        static const Captures numbered("^(?:LABEL_)?([0-9]{1,6})$");
        const Json& setting = config().fields.at("label");
        if (setting.is_null() && names_.size() == 1) return 0;
        if (setting.is_string()) {
            const std::string label = setting;
            // With more than two classes, whether a name is known would depend on which texts a rank happens
            // to get.
            if (names_.size() > 2 && !numbered.found_in(label)) {
                throw RewardBroken(fmt::format(
                    R"(The server names only the most likely of its {} classes. Set {}.label to an index, such as "0".)",
                    names_.size(), config().key));
            }
            if (const auto named = std::ranges::find(names_, label); named != names_.end())
                return named - names_.begin();
            if (const Captures::Match number = numbered.first(label); !number.empty()) {
                if (const size_t index = std::stoul(std::string(number[1])); index < names_.size())
                    return index;
            }
        }
        std::vector<std::string> classes;
        for (const std::string& name : names_)
            classes.push_back(fmt::format("\"{}\"{}", classes.size(), name.empty() ? "" : " or " + name));
        throw RewardBroken(fmt::format(
            "{} Set {}.label to one of {}.",
            setting.is_null()
                ? "The server's model has several classes, and none is chosen."
                : fmt::format("No reply of the server has named the class {}, so its index is not known.",
                              setting.dump()),
            config().key, fmt::join(classes, ", ")));
    }

    std::vector<std::string> names_;  // by class; "" until a reply has named it
};

}  // namespace

std::unique_ptr<Reward> make_http_reward(const RewardConfig& config, const RewardContext& context) {
    const Endpoint endpoint = read_endpoint(config);
    const Json& protocol = config.fields.at("protocol");
    const bool classifies = endpoint.path.ends_with("/classify") || endpoint.path.ends_with("/classify/");
    if (protocol == "vllm" || (protocol == "auto" && classifies))
        return std::make_unique<ClassifyReward>(config, context, endpoint);
    return std::make_unique<OpenRlhfReward>(config, context, endpoint);
}

void check_http_input(const RewardConfig& config, const RewardInput& input) {
    optional_answer(config, input.columns);
}

}  // namespace reins
