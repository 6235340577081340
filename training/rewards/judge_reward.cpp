#include "rewards/judge_reward.h"

#include <algorithm>
#include <charconv>

#include "contract/problem.h"
#include "contract/text_template.h"
#include "rewards/captures.h"
#include "rewards/server_reward.h"

namespace reins {
namespace {

std::optional<double> written_number(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n+"), text.size()));
    text = text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
    double value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

// The ways to give a score, the most deliberate first.
std::vector<Captures> score_spellings() {
    // Not the start of a range, a choice or a decimal comma.
    const std::string number =
        R"(([-+]?(?:[0-9]++(?:\.[0-9]++)?+|\.[0-9]++))(?![,\w][0-9]|\pL| ?(?:-|–|to|or) ?[0-9]))";
    const std::string label = R"((?:score|rating|grade)(?: ?\([^()\n]{1,30}\))?[*"' ]{0,3})"
                              R"((?:(?::|=|>|\bis\b:?)[\s*"'\[]{0,20}+|\bof [*]{0,2}))";
    const std::string alone = R"([\s*]*+)" + number + R"([ *.\r]*+)";
    return {Captures(R"(\[\[ ?)" + number + R"((?: ?/ ?[0-9]+)? ?\]\])"),
            Captures(R"((?i)\b(?:final|overall|total)[ _])" + label + number),
            Captures(R"((?im)(?:^[#* ]{0,8}|["<]))" + label + number),
            Captures(R"((?i)\b)" + label + number),
            Captures(R"((?<![\w/.,-]))" + number +
                     R"(\*{0,2}(?: ?/ ?| out of )(?:5|10|20|100)\b(?!/|\.[1-9]| of\b))"),
            Captures(R"((?|\A)" + alone + R"((?:\n|\z)|(?<=\S)[ \r]{0,9}+\n)" + alone + R"(\s*+\z))")};
}

Score usual_score(std::string_view verdict) {
    static const std::vector<Captures> spellings = score_spellings();
    for (const Captures& spelling : spellings) {
        const std::vector<Captures::Match> matches = spelling.all(verdict);
        if (matches.empty()) continue;
        const std::optional<double> score = written_number(matches.back()[1]);
        const auto agrees = [&](const Captures::Match& match) { return written_number(match[1]) == score; };
        if (!score || !std::ranges::all_of(matches, agrees))
            return Score::failed("the judge's reply has several different scores");
        return {.value = *score};
    }
    return Score::failed("no score was found in the judge's reply");
}

Score patterned_score(const Captures& pattern, std::string_view verdict) {
    const std::vector<Captures::Match> matches = pattern.all(verdict);
    if (matches.empty()) return Score::failed("score_pattern does not match the judge's reply");
    const std::optional<double> score = written_number(matches.back()[pattern.groups() > 0 ? 1 : 0]);
    return score ? Score{.value = *score} : Score::failed("what score_pattern matched is no number");
}

std::string_view after_thinking(std::string_view reply) {
    if (const size_t end = reply.rfind("</think>"); end != std::string::npos) reply.remove_prefix(end + 8);
    return reply.substr(0, reply.find("<think>"));
}

std::string judge_prompt(const RewardConfig& config, const RewardInput& input) {
    Json values = template_values(input);
    values["response"] = reward_text(config, input);
    return blaming(config.key + ".template", [&] {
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
    JudgeReward(const RewardConfig& config, const RewardPlace& place)
        : ServerReward(config, place, chat_endpoint(config), 1, {"model", "messages", "stream"}) {
        if (const Json& pattern = config.fields.at("score_pattern"); !pattern.is_null())
            pattern_ =
                blaming(config.key + ".score_pattern", [&] { return Captures(pattern.get<std::string>()); });
    }

private:
    Json request_for(std::span<const RewardInput> inputs) const override {
        const Json message = {{"role", "user"}, {"content", judge_prompt(config(), inputs.front())}};
        return {
            {"model", config().fields.at("model")}, {"messages", Json::array({message})}, {"temperature", 0}};
    }

    std::vector<Score> scores_in(const Json& reply, size_t /*count*/) override {
        const Json& choice = reply.at("choices").at(0);
        const Json content = choice.at("message").value("content", Json());
        // A refusal has none, and nor has a model that spent its tokens on reasoning.
        std::string text;
        if (content.is_array()) {
            for (const Json& part : content) text += part.value("text", "");
        } else if (!content.is_null()) {
            text = content;
        }
        Score score =
            pattern_ ? patterned_score(*pattern_, after_thinking(text)) : usual_score(after_thinking(text));
        if (!score.failure.empty() && choice.value("finish_reason", Json()) == "length")
            score.failure += ", which was cut off at its token limit";
        score.fields["reply"] = text;
        return {score};
    }

    std::optional<Captures> pattern_;
};

}  // namespace

std::unique_ptr<Reward> make_judge_reward(const RewardConfig& config, const RewardPlace& place) {
    return std::make_unique<JudgeReward>(config, place);
}

void check_judge_input(const RewardConfig& config, const RewardInput& input) {
    judge_prompt(config, input);
}

}  // namespace reins
