#include "rewards/servers/judge_reward.h"

#include "base/problem.h"
#include "rewards/servers/judge_verdict.h"
#include "rewards/servers/server_reward.h"
#include "schema/config/text_template.h"

namespace reins {
namespace {

std::string judge_prompt(const RewardConfig& config, const RewardInput& input) {
    Json values = template_values(input);
    values["response"] = reward_text(config, input);
    return with_setting_key(config.key + ".template", [&] {
        return TextTemplate(config.fields.at("template").get<std::string>()).fill(values);
    });
}

Endpoint chat_endpoint(const RewardConfig& config) {
    Endpoint endpoint = read_endpoint(config);
    endpoint.path.erase(endpoint.path.find_last_not_of('/') + 1);
    if (endpoint.path.empty()) endpoint.path = "/v1";
    if (!endpoint.path.ends_with("/chat/completions")) endpoint.path += "/chat/completions";
    return endpoint;
}

class JudgeReward : public ServerReward {
public:
    JudgeReward(const RewardConfig& config, const RewardContext& context)
        : ServerReward(config, context, chat_endpoint(config), 1, {"model", "messages", "stream"}) {
        if (const Json& pattern = config.fields.at("score_pattern"); !pattern.is_null())
            pattern_ = with_setting_key(config.key + ".score_pattern", [&] {
                return Captures(pattern.get<std::string>(), kPatternTimeLimit);
            });
    }

private:
    Json request_for(std::span<const RewardInput> inputs) const override {
        const Json message = {{"role", "user"}, {"content", judge_prompt(config(), inputs.front())}};
        return {
            {"model", config().fields.at("model")}, {"messages", Json::array({message})}, {"temperature", 0}};
    }

    std::vector<Score> parse_scores(const Json& reply, std::span<const RewardInput> inputs) override {
        const Json& choice = reply.at("choices").at(0);
        const Json content = choice.at("message").value("content", Json());
        // The content is null after a refusal, or if the model spent all its tokens on reasoning.
        std::string text;
        if (content.is_array()) {
            for (const Json& part : content) text += part.value("text", "");
        } else if (!content.is_null()) {
            text = content;
        }
        const Json finish = choice.value("finish_reason", Json());
        Score score = finish == "length" ? Score::failed("the judge's reply was truncated at its token limit")
                      : finish == "content_filter"
                          ? Score::failed("a content filter truncated the judge's reply")
                          : read_verdict(text, reward_text(config(), inputs.front()), pattern_);
        score.fields["reply"] = text;
        return {score};
    }

    std::optional<Captures> pattern_;
};

}  // namespace

std::unique_ptr<Reward> make_judge_reward(const RewardConfig& config, const RewardContext& context) {
    return std::make_unique<JudgeReward>(config, context);
}

void check_judge_input(const RewardConfig& config, const RewardInput& input) {
    judge_prompt(config, input);
}

}  // namespace reins
