// Each trainer's conversion, and the parts that several of them share.
#pragma once

#include "base/counting.h"
#include "cli/import/converter.h"

namespace reins {

// accelerate.cpp
// How Accelerate and DeepSpeed start the job.
struct ForeignLaunch {
    int64_t processes = 1;
    // The source keys that set gradient accumulation and clipping, or "" if none does.
    std::string accumulation_key;
    std::string clipping_key;
};
ForeignLaunch import_launch(ConfigConverter& converter);
// The trainer's `key` takes precedence over the launcher's value.
int64_t take_accumulation(ConfigConverter& converter, const ForeignLaunch& launch, const std::string& key);
void import_clipping(ConfigConverter& converter, const ForeignLaunch& launch, const std::string& key,
                     const Json& default_value);

// trl_ppo.cpp, trl_groups.cpp, trl_offline.cpp and trlx.cpp
void import_trl_ppo(ConfigConverter& converter, const ForeignLaunch& launch);
void import_trl_grpo(ConfigConverter& converter, const ForeignLaunch& launch);
void import_trl_rloo(ConfigConverter& converter, const ForeignLaunch& launch);
void import_trl_dpo(ConfigConverter& converter, const ForeignLaunch& launch);
void import_trl_sft(ConfigConverter& converter, const ForeignLaunch& launch);
void import_trl_reward(ConfigConverter& converter, const ForeignLaunch& launch);
void import_trlx(ConfigConverter& converter, const ForeignLaunch& launch);

// training_arguments.cpp: what TRL's later classes inherit. They count updates, and Reins counts steps.
void import_training_arguments(ConfigConverter& converter, const ForeignLaunch& launch, double default_lr,
                               int64_t updates_per_step);

// foreign_models.cpp
// Returns a local folder as an absolute path, and a hub name unchanged.
std::string foreign_model(const ConfigConverter& converter, const std::string& name);
// The model, its adapter and quantization, and the data, as TRL's scripts name them.
void import_model_and_data(ConfigConverter& converter);
void import_peft(ConfigConverter& converter, const std::string& section);

// foreign_sampling.cpp: the arguments of `generate`. `with_defaults` applies transformers' defaults.
void import_sampling(ConfigConverter& converter, const std::string& prefix, bool with_defaults);

// foreign_environments.cpp
void import_trl_environment(ConfigConverter& converter);
// Imports verl's function tools or OpenRLHF's agent, and returns what it was. Empty if the files name
// neither.
std::string import_lone_environment(ConfigConverter& converter);

// foreign_rewards.cpp
void import_rewards(ConfigConverter& converter);

}  // namespace reins
