// The prompts of one rollout, and where their samples stand in the run.
#pragma once

#include <functional>

#include "assets/examples/prompts.h"

namespace reins {

// The values are part of the samples' random keys.
enum class Split : uint64_t { Train = 0, Eval = 1 };

// Names a batch in the run's records.
struct Occasion {
    Split split = Split::Train;
    int step = 0;
    std::string set;  // empty but for one of eval.sets

    std::string split_name() const { return split == Split::Train ? "train" : "eval"; }
    // "train-12-3", "eval-hard-10-3"
    std::string id(int64_t index) const;
    // A held-out prompt keeps its choices and its limit, so that evaluations can be compared.
    uint64_t shape_step() const { return split == Split::Train ? step : 0; }
};

struct RolloutPlan {
    struct Group {
        int64_t row = 0;  // of the data file
        int number = 0;   // in the step
    };

    Occasion occasion;
    int samples_per_prompt = 1;
    std::vector<Group> groups;  // of all ranks
    // By place in `groups`. A rank makes only the prompts that it generates for.
    std::function<Prompt(size_t place)> first_prompt;
    std::function<Prompt(size_t place, const Prompt& first, const std::string& response)> second_prompt;

    int64_t samples() const { return std::ssize(groups) * samples_per_prompt; }
    // In the step, of this rollout's `sample`-th.
    int64_t index_of(int64_t sample) const {
        return int64_t{groups[sample / samples_per_prompt].number} * samples_per_prompt +
               sample % samples_per_prompt;
    }
};

// The groups are numbered from `first_group`. The plan refers to `config` and `maker`.
RolloutPlan plan_rollout(const Occasion& occasion, std::vector<UsableRow> drawn, int first_group,
                         const Config& config, const PromptMaker& maker);

}  // namespace reins
