#include "rewards/code/code_reward.h"

#include "base/files/files.h"
#include "rewards/code/code_block.h"
#include "rewards/code/code_tests.h"
#include "rewards/python/python_reward.h"
#include "rewards/reasoning.h"

namespace reins {
namespace {

constexpr double kSandboxCheckSeconds = 60;

RewardConfig test_runner_config(const RewardConfig& code) {
    Json fields = {{"file", resource_folder() / "python" / "reins_code_reward.py"},
                   {"function", "compute_score"},
                   {"answer_column", "tests"}};
    for (const char* name : {"interpreter", "workers", "timeout_seconds"})
        fields[name] = code.fields.at(name);
    for (const char* name : {"credit", "test_seconds", "memory_mb"})
        fields["arguments"][name] = code.fields.at(name);
    return {.key = code.key, .name = code.name, .type = "python", .input = "response", .fields = fields};
}

Json tests_json(const CodeTests& tests) {
    return {{"scripts", tests.scripts},
            {"setup", tests.setup},
            {"cases", tests.cases},
            {"function", tests.function},
            {"stub", tests.stub}};
}

class CodeReward : public Reward {
public:
    CodeReward(RewardConfig config, const RewardContext& context)
        : config_(std::move(config)), runner_(make_python_reward(test_runner_config(config_), context)) {}

    std::vector<Score> score(std::span<const RewardInput> inputs) override {
        std::vector<Score> scores(inputs.size(), {.fields = {{"verdict", "no code"}}});
        std::vector<RewardInput> solutions;
        std::vector<Score*> pending;
        for (size_t i = 0; i < inputs.size(); ++i) {
            const CodeTests tests = read_code_tests(config_, inputs[i]);
            std::string code = solution(inputs[i], tests);
            if (code.find_first_not_of(" \t\r\n") == std::string::npos) continue;
            solutions.push_back({.response = std::move(code), .columns = {{"tests", tests_json(tests)}}});
            pending.push_back(&scores[i]);
        }
        const std::vector<Score> results = runner_->score(solutions);
        for (size_t i = 0; i < pending.size(); ++i) {
            const Json& fields = results[i].fields;
            *pending[i] = fields.contains("failure") ? Score::failed(fields.at("failure")) : results[i];
        }
        return scores;
    }

private:
    std::string solution(const RewardInput& input, const CodeTests& tests) const {
        const std::string text = text_with_reasoning(config_, input);
        if (must_close_reasoning(config_, input) && text.find("</think>") == std::string::npos) return "";
        return final_code(text, tests.cases.empty() || !tests.function.empty());
    }

    RewardConfig config_;
    std::unique_ptr<Reward> runner_;
};

}  // namespace

std::unique_ptr<Reward> make_code_reward(const RewardConfig& config, const RewardContext& context) {
    return std::make_unique<CodeReward>(config, context);
}

void check_code_reward(const RewardConfig& config) {
    RewardConfig runner = test_runner_config(config);
    runner.fields["workers"] = 1;
    // The configuration's own interpreter may not be started yet.
    if (runner.fields.at("interpreter").is_null()) runner.fields["interpreter"] = "python3";
    make_python_reward(runner, {.import_seconds = kSandboxCheckSeconds});
}

void check_code_input(const RewardConfig& config, const RewardInput& input) {
    read_code_tests(config, input);
}

}  // namespace reins
