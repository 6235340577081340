// The prompts of one rollout, and the ids of their samples in the run.
#pragma once

#include <functional>

#include "assets/examples/prompts.h"

namespace reins {

// These values are part of the samples' random keys.
enum class Split : uint64_t { Train = 0, Eval = 1 };

// Identifies a batch in the run's records.
struct BatchKey {
    Split split = Split::Train;
    int step = 0;
    std::string set;  // the name of one of eval.sets, or empty

    std::string split_name() const { return split == Split::Train ? "train" : "eval"; }
    // A sample id, such as "train-12-3" or "eval-hard-10-3".
    std::string id(int64_t index) const;
    // The step that seeds a prompt's random choices and length limit. It is fixed for eval prompts, so that
    // evaluations are comparable.
    uint64_t seed_step() const { return split == Split::Train ? step : 0; }
};

// The most tokens that the sample with this index in the step may have after its prompt.
int response_limit(const BatchKey& batch_key, uint64_t index, int pass, const Config& config);

struct RolloutPlan {
    struct Group {
        int64_t row = 0;  // in the data file
        int number = 0;   // within the step
    };

    BatchKey batch_key;
    int samples_per_prompt = 1;
    std::vector<Group> groups;  // of all ranks
    // `group_index` indexes `groups`. A rank builds only the prompts that it generates for.
    std::function<Prompt(size_t group_index)> prompt;
    const PromptMaker* maker = nullptr;  // null for the prompts of offline examples, which get a single turn

    int64_t samples() const { return std::ssize(groups) * samples_per_prompt; }
    // The index within the step of this rollout's sample number `sample`.
    int64_t index_of(int64_t sample) const {
        return int64_t{groups[sample / samples_per_prompt].number} * samples_per_prompt +
               sample % samples_per_prompt;
    }
};

// Groups are numbered from `first_group`. The plan keeps references to `config` and `maker`.
RolloutPlan plan_rollout(const BatchKey& batch_key, std::vector<UsableRow> drawn, int first_group,
                         const Config& config, const PromptMaker& maker);

}  // namespace reins
