// What a reward is, and the weighted set of them that scores a run's samples.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "contract/config.h"

namespace reins {

// A reward gets text, never the policy's tokens.
struct RewardInput {
    std::string prompt;
    std::string response;
    Json columns;
};

struct Score {
    double value = 0;
    bool cut = false;  // the text was longer than the reward can read
};

class Reward {
public:
    virtual ~Reward() = default;
    // One score for each input.
    virtual std::vector<Score> score(std::span<const RewardInput> inputs) = 0;
};

// The part of an input that `input` selects.
std::string reward_text(const RewardConfig& reward, const RewardInput& input);

// The index of the class that a classifier rewards. Throws InputError where that is unknown or ambiguous.
size_t chosen_label(const RewardConfig& reward, const std::vector<std::string>& labels);

struct Scores {
    double total = 0;          // NaN if a reward with a weight gave no finite score
    std::vector<double> each;  // in the configuration's order
    int texts_cut = 0;
};

class RewardSet {
public:
    // Rewards that need LibTorch are made by the program that links it.
    using MakeModelReward = std::function<std::unique_ptr<Reward>(const RewardConfig&)>;

    RewardSet(std::vector<RewardConfig> configs, const MakeModelReward& make_model_reward);

    std::vector<Scores> score(std::span<const RewardInput> inputs);

private:
    std::vector<RewardConfig> configs_;
    std::vector<std::unique_ptr<Reward>> rewards_;
};

}  // namespace reins
