// Rebuilds what a step trained on from its records. Both functions throw InputError on all ranks together.
#pragma once

#include "assets/examples/examples.h"
#include "engine/trainer/models.h"
#include "engine/trainer/step/experience.h"
#include "schema/messages/replay_step.h"

namespace reins {

// Collective. The samples as they were before their advantages. The per-token values are computed again,
// since the records round them.
std::vector<Experience> recorded_experiences(const std::vector<RecordedSample>& records, int step,
                                             const Config& config, RankModels& models,
                                             Collectives& collectives);

// The step's rows among `examples`, which are all of data.train's, in order. A record lacks a row's margin,
// and the tokens between a chat's learned turns.
std::vector<const Example*> recorded_examples(const std::vector<RecordedSample>& records,
                                              const std::vector<Example>& examples, const Config& config);

}  // namespace reins
