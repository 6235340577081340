#include "rewards/math_reward.h"

#include <fmt/format.h>

#include "contract/problem.h"
#include "contract/pulse.h"
#include "rewards/answer_column.h"
#include "rewards/final_answer.h"

namespace reins {
namespace {

// A list holds several ways to be right.
std::vector<MathAnswer> right_answers(const RewardConfig& config, const Json& columns) {
    const Json& column = required_answer(config, columns);
    std::vector<MathAnswer> answers;
    for (const Json& value : column.is_array() && !column.empty() ? column : Json::array({column})) {
        const std::optional<MathAnswer> answer =
            value.is_string()                         ? reference_answer(value.get<std::string>())
            : value.is_number() || value.is_boolean() ? reference_answer(value.dump())
                                                      : std::nullopt;
        if (!answer) {
            throw InputError(config.key + ".answer_column",
                             fmt::format("No final answer can be read from {:.80}.",
                                         value.dump(-1, ' ', true, Json::error_handler_t::replace)),
                             "Give a number, an expression, or a solution that ends with one.");
        }
        answers.push_back(*answer);
    }
    return answers;
}

class MathReward : public Reward {
public:
    explicit MathReward(RewardConfig config) : config_(std::move(config)) {}

    std::vector<Score> score(std::span<const RewardInput> inputs) override {
        std::vector<Score> scores;
        for (const RewardInput& input : inputs) {
            const std::string text = reward_text(config_, input);
            Score& score = scores.emplace_back();
            for (const MathAnswer& right : right_answers(config_, input.columns)) {
                const std::optional<MathAnswer> given = final_answer(text, right.number.has_value());
                score.fields["answer"] = given ? Json(given->text) : Json();
                score.value = given && same_answer(*given, right) ? 1 : 0;
                if (score.value == 1) break;
            }
            pulse::tick();
        }
        return scores;
    }

private:
    RewardConfig config_;
};

}  // namespace

std::unique_ptr<Reward> make_math_reward(const RewardConfig& config, const RewardPlace& /*place*/) {
    return std::make_unique<MathReward>(config);
}

void check_math_input(const RewardConfig& config, const RewardInput& input) {
    right_answers(config, input.columns);
}

}  // namespace reins
