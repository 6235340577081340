// One rank's part of `reins explain`: trains recorded steps again, with the code that trained them.
#pragma once

#include "engine/trainer/replay/gradient_shares.h"
#include "engine/trainer/step/step.h"
#include "schema/messages/replay_step.h"

namespace reins {

class Replayer {
public:
    Replayer(const Launch& launch, const Config& config, Collectives& collectives);
    Replayer(const Replayer&) = delete;
    Replayer& operator=(const Replayer&) = delete;

    const RankModels& models() const { return models_; }
    // Reports the updates' metrics, and the explanation if it is requested.
    Report replay(int step, const ReplayStep& recorded);

private:
    // Both call `explain`, if the step is to be explained and trains on anything, before the first update.
    using Explain = std::function<void(TrainedSamples)>;
    void replay_online(int step, const ReplayStep& recorded, const Config& config, Updates& updates,
                       const Explain& explain);
    void replay_offline(int step, const ReplayStep& recorded, const Config& config, Updates& updates,
                        const Explain& explain);
    void load_examples_of(const Json& document, Config config);

    const Launch& launch_;
    Collectives& collectives_;
    RankModels models_;
    Optimizer optimizer_;
    Float32Policy float32_policy_;
    TrainerState state_;
    std::vector<Example> examples_;
    Json examples_settings_;  // with which `examples_` were loaded
};

}  // namespace reins
