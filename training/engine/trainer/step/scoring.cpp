#include "engine/trainer/step/scoring.h"

#include <iostream>

#include "base/binary.h"

namespace reins {

REINS_BINARY_FIELDS(RewardInput, prompt, response, columns, response_ids, group, step, response_alone,
                    raw_response)

namespace {

std::vector<RewardInput> gather_groups(const std::vector<RewardInput>& own, IndexRange groups,
                                       Collectives& collectives) {
    std::vector<RewardInput> inputs;
    for (const std::string& received : collectives.all_gather(to_binary(own), "texts")) {
        for (RewardInput& input : from_binary<std::vector<RewardInput>>(received)) {
            if (input.group >= groups.begin && input.group < groups.end) inputs.push_back(std::move(input));
        }
    }
    return inputs;
}

}  // namespace

std::future<void> score_local_groups(const std::vector<SampleRecord>& records, const RolloutPlan& plan,
                                     const GenerationConfig& generation, const Tokenizer& tokenizer,
                                     RewardSet& rewards, Collectives& collectives, Experiences& own) {
    std::array<std::vector<RewardInput>, 2> inputs;
    for (size_t i = 0; i < records.size(); ++i) {
        const SampleRecord& record = records[i];
        if (!generation.scores(record.pass)) continue;
        inputs.at(record.pass)
            .push_back({record.prompt, record.response, record.columns, own.samples[i].response, record.group,
                        record.step});
        decode_response(inputs.at(record.pass).back(), tokenizer);
    }
    // The groups of a rollout that is scored have consecutive numbers.
    const IndexRange group_indices = collectives.slice_of(std::ssize(plan.groups));
    const IndexRange groups{plan.groups.front().number + group_indices.begin,
                            plan.groups.front().number + group_indices.end};
    for (int turn = 0; turn < generation.passes() && plan.samples_per_prompt > 1; ++turn) {
        if (generation.scores(turn)) inputs.at(turn) = gather_groups(inputs.at(turn), groups, collectives);
    }
    auto score = [inputs = std::move(inputs), &rewards, &own] {
        try {
            for (const size_t turn : {0, 1}) own.scores.at(turn) = rewards.score(inputs.at(turn));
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
    if (!all.reward_error.empty()) throw RewardBroken(all.reward_error);
    for (size_t i = 0; i < all.samples.size(); ++i) {
        const auto turn = static_cast<int>(i % generation.passes());
        const Scores& scores =
            all.scores.at(generation.scores(turn) ? turn : 1 - turn).at(i / generation.passes());
        if (generation.scores(turn)) all.samples[i].scores = scores;
        if (generation.trains(turn)) all.samples[i].reward = scores.total;
    }
}

std::vector<std::string> check_step_scores(const std::vector<Experience>& samples, const Config& config,
                                           int group_size) {
    std::vector<Scores> step;
    for (const Experience& sample : samples) {
        if (sample.scores) step.push_back(*sample.scores);
    }
    return check_reward_failures(config.rewards, step, group_size);
}

}  // namespace reins
