#include "engine/trainer/step/scoring.h"

#include <iostream>

#include "base/json/json_fields.h"

namespace reins {

REINS_JSON_FIELDS(RewardInput, prompt, response, columns, response_ids, group, step, response_alone,
                  raw_response)

namespace {

std::vector<RewardInput> whole_groups(const std::vector<RewardInput>& own, Share groups,
                                      Collectives& collectives) {
    std::string bytes;
    Json::to_cbor(Json(own), bytes);
    std::vector<RewardInput> inputs;
    for (const std::string& theirs : collectives.all_gather(bytes, "texts")) {
        for (const Json& input : Json::from_cbor(theirs)) {
            if (input["group"] >= groups.begin && input["group"] < groups.end)
                inputs.push_back(input.get<RewardInput>());
        }
    }
    return inputs;
}

}  // namespace

std::future<void> score_share(const std::vector<SampleRecord>& records, const RolloutPlan& plan,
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
    const Share places = collectives.share_of(std::ssize(plan.groups));
    const Share groups{plan.groups.front().number + places.begin, plan.groups.front().number + places.end};
    for (int pass = 0; pass < generation.passes() && plan.samples_per_prompt > 1; ++pass) {
        if (generation.scores(pass)) inputs.at(pass) = whole_groups(inputs.at(pass), groups, collectives);
    }
    auto score = [inputs = std::move(inputs), &rewards, &own] {
        try {
            for (const size_t pass : {0, 1}) own.scores.at(pass) = rewards.score(inputs.at(pass));
        } catch (const RewardBroken& error) {
            // The other ranks must hear of it, so that all can still save.
            own.broken_reward = error.what();
            std::cerr << own.broken_reward << '\n';
        }
    };
    if (rewards.waits_for_servers()) return std::async(std::launch::async, std::move(score));
    score();
    return {};
}

void hand_out_scores(Experiences& all, const GenerationConfig& generation) {
    if (!all.broken_reward.empty()) throw RewardBroken(all.broken_reward);
    for (size_t i = 0; i < all.samples.size(); ++i) {
        const auto pass = static_cast<int>(i % generation.passes());
        const Scores& scores =
            all.scores.at(generation.scores(pass) ? pass : 1 - pass).at(i / generation.passes());
        if (generation.scores(pass)) all.samples[i].scores = scores;
        if (generation.trains(pass)) all.samples[i].reward = scores.total;
    }
}

std::vector<std::string> judge_scores(const std::vector<Experience>& samples, const Config& config,
                                      int group_size) {
    std::vector<Scores> step;
    for (const Experience& sample : samples) {
        if (sample.scores) step.push_back(*sample.scores);
    }
    return judge_failures(config.rewards, step, group_size);
}

}  // namespace reins
