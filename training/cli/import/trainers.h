// Each trainer's conversion, and the parts that several of them share.
#pragma once

#include "base/counting.h"
#include "cli/import/translation.h"

namespace reins {

// accelerate.cpp
// How Accelerate and DeepSpeed start the job.
struct ForeignLaunch {
    int64_t processes = 1;
    // The keys that hold these, or "" where none does.
    std::string accumulation_key;
    std::string clipping_key;
};
ForeignLaunch import_launch(Translation& to);
// The trainer's own `key` counts, and else the launcher's.
int64_t take_accumulation(Translation& to, const ForeignLaunch& launch, const std::string& key);
void import_clipping(Translation& to, const ForeignLaunch& launch, const std::string& key,
                     const Json& fallback);

// trl_ppo.cpp, trl_groups.cpp, trl_offline.cpp and trlx.cpp
void import_trl_ppo(Translation& to, const ForeignLaunch& launch);
void import_trl_grpo(Translation& to, const ForeignLaunch& launch);
void import_trl_rloo(Translation& to, const ForeignLaunch& launch);
void import_trl_dpo(Translation& to, const ForeignLaunch& launch);
void import_trl_sft(Translation& to, const ForeignLaunch& launch);
void import_trl_reward(Translation& to, const ForeignLaunch& launch);
void import_trlx(Translation& to, const ForeignLaunch& launch);

// training_arguments.cpp: what TRL's later classes inherit. They count updates, and Reins counts steps.
void import_training_arguments(Translation& to, const ForeignLaunch& launch, double default_rate,
                               int64_t updates_per_step);

// foreign_models.cpp
// A folder as an absolute path, and a hub name as it is.
std::string foreign_model(const Translation& to, const std::string& name);
// The model, its adapter and quantization, and the data, as TRL's scripts name them.
void import_model_and_data(Translation& to);
void import_peft(Translation& to, const std::string& section);

// foreign_sampling.cpp: the arguments of `generate`. `with_defaults` if those of transformers fill the gaps.
void import_sampling(Translation& to, const std::string& prefix, bool with_defaults);

// foreign_rewards.cpp
void import_rewards(Translation& to);

}  // namespace reins
