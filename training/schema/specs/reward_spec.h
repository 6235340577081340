// One row of traits for each reward type. Other code asks for a trait, never for a type's name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"

namespace reins {

// What computes the score.
enum class ScoredBy {
    Rule,         // code that is part of Reins
    Model,        // a reward model that each rank loads
    Adapter,      // a LoRA adapter on the policy's base model
    UserCode,     // a function from the user's `file`, which sees a prompt's whole group and both passes
    Server,       // the server at `url`. Its `model` is a name on that server
    Environment,  // the episode's get_reward(), or the sum of an agent's rewards
};

struct RewardSpec {
    std::string name;  // the value of rewards[].type
    ScoredBy scored_by = ScoredBy::Rule;
    bool reads_prompt = false;   // the default input is prompt+response
    bool needs_policy = false;   // it uses the policy's base model, tokenizer or chat template
    bool needs_ending = false;   // it reads the end of a response, so truncation deserves an alert
    bool only_measures = false;  // without a `target`, a higher value is neither better nor worse
    std::string model_setting;   // the setting that names the model or adapter to load
    // If set, preflight scores made-up responses, and reports a constant or failing reward under this
    // setting.
    std::string tested_setting;
    // Its settings, without "rewards[].". A setting that no type lists applies to every type.
    std::vector<std::string> settings;

    bool needs_model() const { return scored_by == ScoredBy::Model || is_adapter(); }
    bool is_adapter() const { return scored_by == ScoredBy::Adapter; }
    bool runs_user_code() const { return scored_by == ScoredBy::UserCode; }
    bool comes_from_environment() const { return scored_by == ScoredBy::Environment; }
    bool is_served() const { return scored_by == ScoredBy::Server; }
};

// In the order of the form.
const std::vector<RewardSpec>& reward_specs();
// An unknown type, as in an invalid configuration, gets a default-constructed spec.
const RewardSpec& reward_spec(std::string_view type);
// For an item of a configuration's `rewards`, which need not be valid.
const RewardSpec& reward_spec_of(const Json& reward);

}  // namespace reins
