// A reward from a sequence classifier, which is either a separate model or an adapter on the policy's base
// model.
#pragma once

#include "assets/examples/classifier_text.h"
#include "engine/models/model.h"
#include "rewards/reward.h"

namespace reins {

// Several rewards may share one model.
std::unique_ptr<Reward> make_classifier_reward(const RewardConfig& config, std::shared_ptr<const Model> model,
                                               ClassifierText text, std::optional<int> micro);

}  // namespace reins
