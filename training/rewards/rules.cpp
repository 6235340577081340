#include "rewards/rules.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/problem.h"
#include "base/text/utf8.h"
#include "formats/text/regex.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

using Rule = std::function<double(const std::string& text)>;

class RuleReward : public Reward {
public:
    RuleReward(RewardConfig config, Rule rule) : config_(std::move(config)), rule_(std::move(rule)) {}

    std::vector<Score> score(std::span<const RewardInput> inputs) override {
        std::vector<Score> scores;
        for (const RewardInput& input : inputs) {
            const std::string text = reward_text(config_, input);
            try {
                scores.push_back({rule_(text)});
            } catch (const InputError&) {
                scores.push_back(
                    Score::failed("the pattern backtracked past its limit or took over 1 s; avoid repeats "
                                  "inside repeats, such as (a+)+"));
            }
            heartbeat::tick();
        }
        return scores;
    }

private:
    RewardConfig config_;
    Rule rule_;
};

double count_characters(std::string_view utf8) {
    return static_cast<double>(std::ssize(utf8) - std::ranges::count_if(utf8, continues_character));
}

Rule regex_rule(const RewardConfig& config) {
    const Regex pattern = with_setting_key(config.key + ".pattern", [&] {
        return Regex(config.fields.at("pattern").get<std::string>(), kPatternTimeLimit);
    });
    return [pattern, measure = config.fields.at("measure").get<std::string>()](const std::string& text) {
        const std::vector<std::string_view> matches = pattern.find_all(text);
        if (measure == "match") return matches.empty() ? 0.0 : 1.0;
        if (measure == "count") return static_cast<double>(matches.size());
        double matched = 0;
        for (const std::string_view match : matches) matched += count_characters(match);
        return text.empty() ? 0.0 : matched / count_characters(text);
    };
}

Rule length_rule(const RewardConfig& config) {
    return [word = Regex(R"(\S+)"), in_words = config.fields.at("unit") == "words"](const std::string& text) {
        return in_words ? static_cast<double>(word.find_all(text).size()) : count_characters(text);
    };
}

}  // namespace

std::unique_ptr<Reward> make_regex_reward(const RewardConfig& config, const RewardContext& /*context*/) {
    return std::make_unique<RuleReward>(config, regex_rule(config));
}

std::unique_ptr<Reward> make_length_reward(const RewardConfig& config, const RewardContext& /*context*/) {
    return std::make_unique<RuleReward>(config, length_rule(config));
}

}  // namespace reins
