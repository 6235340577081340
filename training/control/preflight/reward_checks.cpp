// Tests the rewards on made-up responses to the first prompts, to find rewards that fail or are constant.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "control/preflight/inspection.h"
#include "formats/tables/row_fields.h"
#include "rewards/kinds.h"
#include "rewards/python/python_reward.h"

namespace reins {
namespace {

constexpr double kTestCallSeconds = 10;
constexpr double kTestImportSeconds = 60;

// Responses that are good and bad in the ways that rewards typically check. The last is empty.
std::vector<std::string> test_responses(const RewardConfig& reward, const Json& columns) {
    const Json* reference = reward.fields.contains("answer_column") ? find_answer(reward, columns) : nullptr;
    std::string answer = reference == nullptr     ? "42"
                         : reference->is_string() ? reference->get<std::string>()
                                                  : reference->dump();
    if (const size_t mark = answer.rfind("#### "); mark != std::string::npos) answer.erase(0, mark + 5);
    std::string rambling;
    for (int i = 0; i < 40; ++i) rambling += " And then it went on, much as before.";
    return {" What a good, wonderful film! I loved it. Thank you.",
            " no. BAD, dull and awful",
            answer,
            fmt::format("The answer is \\boxed{{{0}}}.\n#### {0}", answer),
            fmt::format("<think>\nFirst add, then check.\n</think>\n<answer>\n{}\n</answer>", answer),
            "```python\ndef f(x):\n    return x + 1\n```\n- 1. \"é\" 😀?",
            rambling,
            ""};
}

void try_server(Inspection& inspection, RewardConfig reward, RewardInput input) {
    reward.fields["retries"] = 0;
    reward.fields["timeout_seconds"] =
        std::min(kTestCallSeconds, reward.fields.at("timeout_seconds").get<double>());
    input.response = " Yes, it is.";
    const std::string key = reward.key + ".url";
    try {
        const Score score = make_reward(reward, {})->score({&input, 1}).front();
        if (score.server_unreachable) {
            inspection.report({key, fmt::format("The server cannot be reached: {}.", score.failure),
                               "Start it, or fix the address. `reins check --quick` skips this test."});
        } else if (!score.failure.empty()) {
            inspection.report({key, fmt::format("A test request got no score: {}.", score.failure),
                               "Try your own texts with `reins score`.", kWarning});
        }
    } catch (const RewardBroken& error) {
        inspection.report({key, fmt::format("A test request failed. {}", error.what()), ""});
    }
}

// Returns null if the import times out.
std::unique_ptr<Reward> start_for_test(Inspection& inspection, RewardConfig reward) {
    if (reward.spec().runs_user_code()) {
        reward.fields["workers"] = 1;
        reward.fields["timeout_seconds"] =
            std::min(kTestCallSeconds, reward.fields.at("timeout_seconds").get<double>());
    }
    const auto start = std::chrono::steady_clock::now();
    try {
        return make_reward(reward, {.steps = inspection.config.steps, .import_seconds = kTestImportSeconds});
    } catch (const InputError&) {
        if (std::chrono::steady_clock::now() - start < std::chrono::duration<double>(kTestImportSeconds))
            throw;
    }
    inspection.report({reward.key + ".file",
                       fmt::format("Importing it takes over {} s, so it was not tried.", kTestImportSeconds),
                       "Try it with `reins score`.", kWarning});
    return nullptr;
}

struct RewardTestResult {
    std::vector<double> scores;
    bool varies = false;  // among the responses to one prompt
    std::string failure;  // the first failure
    bool is_broken = false;
    bool has_returned = false;  // some call returned, even if only None
};

// Calls use the run's own group size, on which a reward function may rely.
void try_prompt(const Inspection& inspection, const RewardConfig& config, Reward& reward,
                const RewardInput& prompt, RewardTestResult& result) {
    const std::vector<std::string> responses = test_responses(config, prompt.columns);
    const size_t size = config.key.starts_with("eval.") ? inspection.config.eval_samples_per_prompt
                                                        : inspection.config.batch.samples_per_prompt;
    std::vector<std::vector<RewardInput>> groups;
    const auto add = [&](const std::string& response) {
        if (groups.empty() || groups.back().size() == size) groups.emplace_back();
        RewardInput& input = groups.back().emplace_back(prompt);
        input.response = response;
        input.response_ids = inspection.policy->tokenizer.encode_plain(response);
        input.step = 1;
        if (!inspection.config.environment) return;
        input.turns = Json::array({chat_message("assistant", response)});
        input.environment = inspection.tried_instance;
    };
    // The empty response gets its own group, to detect a function that fails only on that.
    const size_t nonempty = responses.size() - 1;
    for (size_t i = 0; i < nonempty || i % size != 0; ++i) add(responses[i % nonempty]);
    for (size_t i = 0; i < size; ++i) add(responses.back());

    const size_t first = result.scores.size();
    for (const std::vector<RewardInput>& group : groups) {
        std::vector<Score> scores;
        try {
            scores = reward.score(group);
            result.has_returned = true;
        } catch (const RewardBroken& error) {
            if (!std::exchange(result.is_broken, true)) result.failure = error.what();
        }
        for (const Score& score : scores) {
            if (std::isfinite(score.value)) result.scores.push_back(score.value);
            if (result.failure.empty()) result.failure = score.failure;
            result.varies = result.varies ||
                            (result.scores.size() > first && result.scores.back() != result.scores[first]);
        }
        // Each further call might wait for its timeout.
        if (!result.is_broken && !result.failure.empty()) return;
    }
}

void report_test_result(Inspection& inspection, const RewardConfig& reward, const RewardTestResult& result) {
    const std::string key = reward.key + "." + reward.spec().tested_setting;
    if (result.is_broken) {
        inspection.report({key,
                           fmt::format("It failed on {} made-up response, which would stop the run. {}",
                                       result.has_returned ? "a" : "every", result.failure),
                           "", result.has_returned ? kWarning : Problem::Level::Error});
    } else if (!result.failure.empty()) {
        inspection.report({key, fmt::format("A made-up response got no score: {}.", result.failure),
                           "Try your own texts with `reins score`.", kWarning});
    } else if (reward.weight == 0 || result.varies || inspection.config.environment) {
        return;  // in an environment it may depend on calls, and a made-up response makes none
    } else if (result.scores.empty()) {
        if (inspection.config.rewards.size() > 1) return;  // it may skip the first prompts on purpose
        inspection.report({key, "It returned None for every made-up response.",
                           "Check that it returns its scores.", kWarning});
    } else if (result.scores.front() > 0) {
        inspection.report(
            {key,
             fmt::format("The reward seems constant: good, bad and empty responses to a prompt all "
                         "get the same, such as {:g}, which gives no learning signal.",
                         result.scores.front()),
             reward.spec().runs_user_code()
                 ? "Check that it reads the responses."
                 : "Make the pattern stricter, or change the reward's measure or input.",
             kWarning});
    } else if (reward.spec().runs_user_code() && inspection.config.rewards.size() == 1) {
        // A strict reward correctly gives made-up texts its lowest score. That matters only if it is the only
        // reward.
        inspection.report(
            {key,
             fmt::format("The reward may be constant: each of {} varied responses got {:g}.",
                         result.scores.size(), result.scores.front()),
             "If it is only strict, check with `reins score` that a correct response gets more.", kWarning});
    }
}

void try_function(Inspection& inspection, const RewardConfig& config,
                  const std::vector<RewardInput>& prompts) {
    const std::unique_ptr<Reward> reward = start_for_test(inspection, config);
    // With a second pass, the reward may read its text from a column.
    if (!reward || prompts.empty() || inspection.config.generation.second_pass) return;
    if (const auto& environment = inspection.config.environment;
        environment && environment->factory && inspection.tried_instance.empty() &&
        config.spec().runs_user_code() && python_reward_takes_environments(config))
        return;
    RewardTestResult result;
    for (const RewardInput& prompt : prompts) {
        try_prompt(inspection, config, *reward, prompt, result);
        if (!result.is_broken && (result.varies || !result.failure.empty())) break;
    }
    report_test_result(inspection, config, result);
}

void check_reward_context(Inspection& inspection, const RewardConfig& reward, const ClassifierText& text,
                          RewardInput input) {
    const Tokenizer& tokenizer = inspection.policy->tokenizer;
    const GenerationConfig& generation = inspection.config.generation;
    const size_t length = generation.max_response_tokens(generation.scores(1) ? 1 : 0);
    const Tokens sentence = tokenizer.encode_plain(" It is one of the things that we like to do in the end.");
    Tokens response;
    while (!sentence.empty() && response.size() < length)
        response.push_back(sentence[response.size() % sentence.size()]);
    input.response = tokenizer.decode_continuation(response);
    if (!text.encode(input).truncated) return;
    inspection.report(
        {reward.key + "." + reward.spec().model_setting,
         fmt::format(
             "The longest sample, with a response of {} tokens, is more than the {} tokens "
             "that this reward reads. Such texts are truncated from the start, and reward/cut counts them.",
             length, text.max_positions()),
         "Lower data.max_prompt_tokens or generation.max_new_tokens, or choose a model with a longer "
         "context.",
         kWarning});
}

}  // namespace

void try_rewards(Inspection& inspection) {
    for (const auto& entry : inspection.valid_rewards) {
        const RewardConfig& reward = inspection.config.rewards[entry.first];
        const RewardPrompts& shown = inspection.reward_prompts[reward.key];
        if (std::ranges::any_of(inspection.plan.problems, [&](const Problem& problem) {
                return problem.key == reward.key + ".input" ||
                       (problem.level != kWarning && problem.key.starts_with(reward.key));
            }))
            continue;
        const RewardSpec& spec = reward.spec();
        const bool may_call = inspection.options.calls_rewards;
        inspection.attempt(reward.key, [&] {
            if (!spec.tested_setting.empty() && (may_call || !spec.runs_user_code()))
                return try_function(inspection, reward, shown.first);
            if (shown.first.empty()) return;
            if (entry.second) return check_reward_context(inspection, reward, *entry.second, shown.longest);
            if (may_call && spec.is_served()) try_server(inspection, reward, shown.first.front());
        });
    }
}

}  // namespace reins
