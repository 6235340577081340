#include "engine/trainer/step/scoring.h"

#include <iostream>

#include "base/binary.h"

namespace reins {

REINS_BINARY_FIELDS(EnvironmentScore, value, failure, fields, metrics)
REINS_BINARY_FIELDS(RewardInput, prompt, response, columns, response_ids, group, step, response_alone,
                    raw_response, turns, environment, environment_score, has_failed)

namespace {

InputsByPass gather_groups(const InputsByPass& own, IndexRange groups, Collectives& collectives) {
    InputsByPass inputs;
    for (const std::string& received : collectives.all_gather(to_binary(own), "texts")) {
        auto theirs = from_binary<InputsByPass>(received);
        for (size_t pass = 0; pass < theirs.size(); ++pass) {
            for (RewardInput& input : theirs.at(pass)) {
                if (input.group >= groups.begin && input.group < groups.end)
                    inputs.at(pass).push_back(std::move(input));
            }
        }
    }
    return inputs;
}

}  // namespace

std::future<void> score_local_groups(InputsByPass inputs, const RolloutPlan& plan, const Config& config,
                                     RewardSet& rewards, Collectives& collectives, Experiences& own) {
    // The groups of a rollout that is scored have consecutive numbers.
    const IndexRange group_indices = collectives.slice_of(std::ssize(plan.groups));
    const IndexRange groups{plan.groups.front().number + group_indices.begin,
                            plan.groups.front().number + group_indices.end};
    const bool groups_are_split = plan.samples_per_prompt > 1 && !generates_whole_groups(config);
    if (groups_are_split) inputs = gather_groups(inputs, groups, collectives);
    if (!own.reward_error.empty()) return {};
    auto score = [inputs = std::move(inputs), &rewards, &own] {
        try {
            for (const size_t pass : {0, 1}) own.scores.at(pass) = rewards.score(inputs.at(pass));
        } catch (const RewardBroken& error) {
            // Pass the error to the other ranks instead of throwing, so that all of them can still save.
            own.reward_error = error.what();
            std::cerr << own.reward_error << '\n';
        }
    };
    if (rewards.waits_for_servers()) return std::async(std::launch::async, std::move(score));
    score();
    return {};
}

void assign_scores(Experiences& all, const GenerationConfig& generation) {
    for (size_t i = 0; i < all.samples.size(); ++i) {
        const auto pass = static_cast<int>(i % generation.passes());
        const Scores& scores =
            all.scores.at(generation.scores(pass) ? pass : 1 - pass).at(i / generation.passes());
        if (generation.scores(pass)) all.samples[i].scores = scores;
        if (generation.trains(pass)) all.samples[i].reward = scores.total;
    }
}

std::vector<std::string> check_step_scores(const std::vector<Experience>& samples, const Config& config,
                                           int group_size) {
    std::vector<Scores> step;
    for (const Experience& sample : samples) {
        if (sample.scores && sample.failure.empty()) step.push_back(*sample.scores);
    }
    if (step.empty()) return {};
    return check_reward_failures(config.rewards, step, group_size);
}

}  // namespace reins
