// One row of traits for each algorithm. Other code asks for a trait, never for an algorithm's name.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/json/json.h"

namespace reins {

enum class TrainsOn {
    Rollouts,  // responses that the policy generates and the rewards score
    Examples,  // texts from a dataset
    Pairs,     // chosen and rejected responses from a dataset
};

struct AlgorithmSpec {
    std::string name;  // the value of algorithm.name
    TrainsOn trains_on = TrainsOn::Rollouts;
    bool needs_reference = true;
    bool has_value_function = false;
    bool compares_groups = false;      // advantages come from comparing the responses to one prompt
    bool kl_in_loss = false;           // otherwise, an online algorithm's KL penalty is in the reward
    bool trains_reward_model = false;  // instead of a policy
    // batch.mini=auto uses the whole step, up to this many samples.
    std::optional<int> max_auto_mini_batch;
    // Settings that apply only to the algorithms that list them. Those that follow from a trait are not
    // listed.
    std::vector<std::string> settings;
    Json defaults = Json::object();  // keyed by setting, where they differ from the settings table
    // Published algorithms that are this one with other settings, for the error that points to it.
    std::vector<std::string> variants;

    bool is_online() const { return trains_on == TrainsOn::Rollouts; }
    bool is_offline() const { return !is_online(); }
    bool reads_pairs() const { return trains_on == TrainsOn::Pairs; }
    // In training or in evaluation.
    bool generates() const { return !trains_reward_model; }
};

// In the order of the form.
const std::vector<AlgorithmSpec>& algorithm_specs();
const AlgorithmSpec& default_algorithm();
// An unknown name, as in an invalid configuration or a newer version's run, gets a default-constructed spec.
const AlgorithmSpec& algorithm_spec(std::string_view name);
std::vector<std::string> algorithms_where(const std::function<bool(const AlgorithmSpec&)>& has_trait);

}  // namespace reins
