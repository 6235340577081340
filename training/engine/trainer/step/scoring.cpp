#include "engine/trainer/step/scoring.h"

#include <iostream>

#include "base/binary.h"

namespace reins {

REINS_BINARY_FIELDS(EnvironmentScore, value, failure, fields, metrics)
REINS_BINARY_FIELDS(RewardInput, prompt, response, columns, response_ids, group, step, response_alone,
                    raw_response, turns, environment, environment_score, has_failed)

namespace {

RewardInputs gather_groups(const RewardInputs& own, IndexRange groups, Collectives& collectives) {
    RewardInputs inputs;
    for (const std::string& received : collectives.all_gather(to_binary(own), "texts")) {
        for (auto& [place, input] : from_binary<RewardInputs>(received)) {
            if (input.group >= groups.begin && input.group < groups.end)
                inputs.emplace(place, std::move(input));
        }
    }
    return inputs;
}

// Each pass is a batch of its own, since a reward may compare the samples of a group.
std::map<int64_t, Scores> score_by_pass(RewardInputs&& inputs, int passes, RewardSet& rewards) {
    std::map<int64_t, Scores> by_place;
    for (int pass = 0; pass < passes; ++pass) {
        std::vector<int64_t> places;
        std::vector<RewardInput> batch;
        for (auto& [place, input] : inputs) {
            if (place % passes != pass) continue;
            places.push_back(place);
            batch.push_back(std::move(input));
        }
        std::vector<Scores> scores = rewards.score(batch);
        for (size_t i = 0; i < places.size(); ++i) by_place.emplace(places[i], std::move(scores.at(i)));
    }
    return by_place;
}

}  // namespace

std::future<void> score_local_groups(RewardInputs inputs, const RolloutPlan& plan, const Config& config,
                                     RewardSet& rewards, Collectives& collectives, Experiences& own) {
    // The groups of a rollout that is scored have consecutive numbers.
    const IndexRange group_indices = collectives.slice_of(std::ssize(plan.groups));
    const IndexRange groups{plan.groups.front().number + group_indices.begin,
                            plan.groups.front().number + group_indices.end};
    const bool groups_are_split = plan.samples_per_prompt > 1 && !generates_whole_groups(config);
    if (groups_are_split) inputs = gather_groups(inputs, groups, collectives);
    if (!own.reward_error.empty()) return {};
    auto score = [inputs = std::move(inputs), passes = config.generation.passes(), &rewards, &own]() mutable {
        try {
            own.scores = score_by_pass(std::move(inputs), passes, rewards);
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
    for (auto& [place, scores] : std::exchange(all.scores, {}))
        all.samples.at(place).scores = std::move(scores);
    for (size_t i = 0; i < all.samples.size(); ++i) {
        if (all.samples[i].trained) all.samples[i].reward = training_scores(all.samples, i, generation).total;
    }
}

const Scores& training_scores(const std::vector<Experience>& samples, size_t index,
                              const GenerationConfig& generation) {
    const int pass = samples.at(index).pass;
    return samples.at(index - pass + generation.rewarding_pass(pass)).scores.value();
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
