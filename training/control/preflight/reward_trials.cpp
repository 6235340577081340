// Tries the rewards on made-up responses to the first prompts, to find those that fail or never change.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

#include "control/preflight/inspection.h"
#include "rewards/kinds.h"

namespace reins {
namespace {

constexpr double kTrialCallSeconds = 10;
constexpr double kTrialImportSeconds = 60;

// Bad and good in the ways that rewards look for. The last is empty.
std::vector<std::string> trial_responses(const RewardConfig& reward, const Json& columns) {
    const Json* given = reward.fields.contains("answer_column") ? find_answer(reward, columns) : nullptr;
    std::string answer = given == nullptr     ? "42"
                         : given->is_string() ? given->get<std::string>()
                                              : given->dump();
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
        std::min(kTrialCallSeconds, reward.fields.at("timeout_seconds").get<double>());
    input.response = " Yes, it is.";
    const std::string key = reward.key + ".url";
    try {
        const Score score = make_reward(reward, {})->score({&input, 1}).front();
        if (score.is_unreached) {
            inspection.report(
                {key, fmt::format("The server cannot be reached: {}.", score.failure),
                 "Start it, or mend the address. `reins check --quick` leaves this trial out."});
        } else if (!score.failure.empty()) {
            inspection.report({key, fmt::format("A trial request got no score: {}.", score.failure),
                               "Try your own texts with `reins score`.", kWarning});
        }
    } catch (const RewardBroken& error) {
        inspection.report({key, fmt::format("A trial request failed. {}", error.what()), ""});
    }
}

// Null if it takes too long to tell.
std::unique_ptr<Reward> start_for_trial(Inspection& inspection, RewardConfig reward) {
    if (reward.type == "python") {
        reward.fields["workers"] = 1;
        reward.fields["timeout_seconds"] =
            std::min(kTrialCallSeconds, reward.fields.at("timeout_seconds").get<double>());
    }
    const auto start = std::chrono::steady_clock::now();
    try {
        return make_reward(reward, {.steps = inspection.config.steps, .import_seconds = kTrialImportSeconds});
    } catch (const InputError&) {
        if (std::chrono::steady_clock::now() - start < std::chrono::duration<double>(kTrialImportSeconds))
            throw;
    }
    inspection.report({reward.key + ".file",
                       fmt::format("Importing it takes over {} s, so it was not tried.", kTrialImportSeconds),
                       "Try it with `reins score`.", kWarning});
    return nullptr;
}

struct Trial {
    std::vector<double> scores;
    bool varies = false;  // among the responses to one prompt
    std::string failure;  // the first
    bool is_broken = false;
    bool has_returned = false;  // from any call, if only with None
};

// Calls come in groups of the run's own size, on which a function may rely.
void try_prompt(const Inspection& inspection, const RewardConfig& config, Reward& reward,
                const RewardInput& prompt, Trial& trial) {
    const std::vector<std::string> responses = trial_responses(config, prompt.columns);
    const size_t size = config.key.starts_with("eval.") ? inspection.config.eval_samples_per_prompt
                                                        : inspection.config.batch.samples_per_prompt;
    std::vector<std::vector<RewardInput>> groups;
    const auto add = [&](const std::string& response) {
        if (groups.empty() || groups.back().size() == size) groups.emplace_back();
        RewardInput& input = groups.back().emplace_back(prompt);
        input.response = response;
        input.response_ids = inspection.policy->tokenizer.encode_plain(response);
        input.step = 1;
    };
    // The empty one gets a group of its own, so that a function that trips on it alone is told apart.
    const size_t worded = responses.size() - 1;
    for (size_t i = 0; i < worded || i % size != 0; ++i) add(responses[i % worded]);
    for (size_t i = 0; i < size; ++i) add(responses.back());

    const size_t first = trial.scores.size();
    for (const std::vector<RewardInput>& group : groups) {
        std::vector<Score> scores;
        try {
            scores = reward.score(group);
            trial.has_returned = true;
        } catch (const RewardBroken& error) {
            if (!std::exchange(trial.is_broken, true)) trial.failure = error.what();
        }
        for (const Score& score : scores) {
            if (std::isfinite(score.value)) trial.scores.push_back(score.value);
            if (trial.failure.empty()) trial.failure = score.failure;
            trial.varies =
                trial.varies || (trial.scores.size() > first && trial.scores.back() != trial.scores[first]);
        }
        // Each more call might wait for its time-out.
        if (!trial.is_broken && !trial.failure.empty()) return;
    }
}

void report_trial(Inspection& inspection, const RewardConfig& reward, const Trial& trial) {
    const std::string key = reward.key + (reward.type == "python" ? ".function" : ".pattern");
    if (trial.is_broken) {
        inspection.report({key,
                           fmt::format("It failed on {} made-up response, which would stop the run. {}",
                                       trial.has_returned ? "a" : "every", trial.failure),
                           "", trial.has_returned ? kWarning : Problem::Level::Error});
    } else if (!trial.failure.empty()) {
        inspection.report({key, fmt::format("A made-up response got no score: {}.", trial.failure),
                           "Try your own texts with `reins score`.", kWarning});
    } else if (reward.weight == 0 || trial.varies) {
        return;
    } else if (trial.scores.empty()) {
        if (inspection.config.rewards.size() > 1) return;  // it may pass over the first prompts on purpose
        inspection.report(
            {key, "It gave None for every made-up response.", "Check that it returns its scores.", kWarning});
    } else if (trial.scores.front() > 0) {
        inspection.report(
            {key,
             fmt::format("The reward seems constant: good, bad and empty responses to a prompt all "
                         "get the same, such as {:g}, which teaches nothing.",
                         trial.scores.front()),
             reward.type == "python" ? "Check that it reads the responses."
                                     : "Make the pattern stricter, or change the reward's measure or input.",
             kWarning});
    } else if (reward.type == "python" && inspection.config.rewards.size() == 1) {
        // A strict reward rightly gives made-up texts its lowest score. That matters only if it stands alone.
        inspection.report({key,
                           fmt::format("The reward may be constant: each of {} varied responses got {:g}.",
                                       trial.scores.size(), trial.scores.front()),
                           "If it is only strict, check with `reins score` that a right response gets more.",
                           kWarning});
    }
}

void try_function(Inspection& inspection, const RewardConfig& config,
                  const std::vector<RewardInput>& prompts) {
    const std::unique_ptr<Reward> reward = start_for_trial(inspection, config);
    // With two passes, what it reads may be in a column.
    if (!reward || prompts.empty() || inspection.config.generation.second_pass) return;
    Trial trial;
    for (const RewardInput& prompt : prompts) {
        try_prompt(inspection, config, *reward, prompt, trial);
        if (!trial.is_broken && (trial.varies || !trial.failure.empty())) break;
    }
    report_trial(inspection, config, trial);
}

void try_reading_limit(Inspection& inspection, const RewardConfig& reward, const ClassifierText& text,
                       RewardInput input) {
    const Tokenizer& tokenizer = inspection.policy->tokenizer;
    const GenerationConfig& generation = inspection.config.generation;
    const size_t length = generation.longest_response(generation.scores(1) ? 1 : 0);
    const Tokens sentence = tokenizer.encode_plain(" It is one of the things that we like to do in the end.");
    Tokens response;
    while (!sentence.empty() && response.size() < length)
        response.push_back(sentence[response.size() % sentence.size()]);
    input.response = tokenizer.decode_continuation(response);
    if (!text.encode(input).cut) return;
    inspection.report(
        {reward.key + (reward.type == "adapter" ? ".path" : ".model"),
         fmt::format("The longest sample, with a response of {} tokens, is more than the {} tokens "
                     "that this reward reads. Such texts lose their start, and reward/cut counts them.",
                     length, text.context()),
         "Lower data.max_prompt_tokens or generation.max_new_tokens, or choose a model that reads more.",
         kWarning});
}

}  // namespace

void try_rewards(Inspection& inspection) {
    for (const auto& entry : inspection.sound_rewards) {
        const RewardConfig& reward = inspection.config.rewards[entry.first];
        const ShownPrompts& shown = inspection.shown[reward.key];
        if (std::ranges::any_of(inspection.plan.problems, [&](const Problem& problem) {
                return problem.key == reward.key + ".input" ||
                       (problem.level != kWarning && problem.key.starts_with(reward.key));
            }))
            continue;
        const bool may_call = inspection.options.calls_rewards;
        inspection.attempt(reward.key, [&] {
            if (reward.type == "regex" || (reward.type == "python" && may_call))
                return try_function(inspection, reward, shown.first);
            if (shown.first.empty()) return;
            if (entry.second) return try_reading_limit(inspection, reward, *entry.second, shown.longest);
            if (may_call && (reward.type == "http" || reward.type == "judge"))
                try_server(inspection, reward, shown.first.front());
        });
    }
}

}  // namespace reins
