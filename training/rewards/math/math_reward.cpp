#include "rewards/math/math_reward.h"

#include <fmt/format.h>

#include "base/libraries/math_verify.h"
#include "base/problem.h"
#include "rewards/answer_column.h"
#include "rewards/captures.h"
#include "rewards/math/final_answer.h"
#include "rewards/python/python_reward.h"
#include "rewards/reasoning.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

// A list holds several correct answers.
std::vector<MathAnswer> correct_answers(const RewardConfig& config, const Json& columns) {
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
                             "Use a number, an expression, or a solution that ends with one.");
        }
        answers.push_back(*answer);
    }
    return answers;
}

// In prose, the words around a number are not part of the answer. A boxed answer goes to math-verify as
// LaTeX.
const std::string& comparison_text(const MathAnswer& answer, bool expects_number) {
    return expects_number && !answer.is_boxed && !answer.number.empty() ? answer.number : answer.latex;
}

// "4m^2" and "2g" are more likely formulas than quantities.
bool is_number(const MathAnswer& correct) {
    static const Captures formula(R"([0-9](?![eE][-+]?[0-9])[A-Za-z]{1,2}\b)");
    return !correct.number.empty() && !formula.found_in(correct.latex);
}

RewardConfig comparison_config(const RewardConfig& math) {
    return {.key = math.key,
            .name = math.name,
            .type = "python",
            .input = "response",
            .fields = {{"file", resource_folder() / "python" / "math_equal.py"},
                       {"function", "equals_any"},
                       {"interpreter", with_setting_key(math.key, math_verify_python)},
                       {"arguments", Json::object()},
                       {"answer_column", "pairs"},
                       {"workers", 1},
                       {"timeout_seconds", 30}}};
}

class MathReward : public Reward {
public:
    MathReward(RewardConfig config, const RewardContext& context)
        : config_(std::move(config)), comparison_(make_python_reward(comparison_config(config_), context)) {}

    std::vector<Score> score(std::span<const RewardInput> inputs) override {
        std::vector<Score> scores(inputs.size());
        std::vector<RewardInput> comparisons;
        std::vector<Score*> pending;
        for (size_t i = 0; i < inputs.size(); ++i) {
            Json pairs = pairs_to_compare(inputs[i], scores[i]);
            heartbeat::tick();
            if (pairs.empty()) continue;
            comparisons.push_back({.columns = {{"pairs", std::move(pairs)}}});
            pending.push_back(&scores[i]);
        }
        // An answer that cannot be compared in time counts as wrong.
        const std::vector<Score> verdicts = comparison_->score(comparisons);
        for (size_t i = 0; i < pending.size(); ++i) pending[i]->value = verdicts[i].value == 1 ? 1 : 0;
        return scores;
    }

private:
    // Pairs each correct answer with the response's answer, as LaTeX.
    Json pairs_to_compare(const RewardInput& input, Score& score) const {
        const std::string text = text_with_reasoning(config_, input);
        const bool is_finished =
            !must_close_reasoning(config_, input) || text.find("</think>") != std::string::npos;
        Json pairs = Json::array();
        score.fields["answer"] = nullptr;
        for (const MathAnswer& correct : correct_answers(config_, input.columns)) {
            const bool expects_number = is_number(correct);
            const std::optional<MathAnswer> predicted =
                is_finished ? final_answer(text, expects_number) : std::nullopt;
            if (!predicted) continue;
            if (pairs.empty()) score.fields["answer"] = predicted->text;
            pairs.push_back(Json::array(
                {comparison_text(correct, expects_number), comparison_text(*predicted, expects_number)}));
        }
        return pairs;
    }

    RewardConfig config_;
    std::unique_ptr<Reward> comparison_;
};

}  // namespace

std::unique_ptr<Reward> make_math_reward(const RewardConfig& config, const RewardContext& context) {
    return std::make_unique<MathReward>(config, context);
}

void check_math_reward(const RewardConfig& /*config*/) {
    math_verify_python();
}

void check_math_input(const RewardConfig& config, const RewardInput& input) {
    correct_answers(config, input.columns);
}

}  // namespace reins
