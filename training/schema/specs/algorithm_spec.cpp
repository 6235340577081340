#include "schema/specs/algorithm_spec.h"

#include <algorithm>

namespace reins {

const std::vector<AlgorithmSpec>& algorithm_specs() {
    // An online algorithm also has a row in engine/algorithms/algorithm.cpp.
    // clang-format off
    static const std::vector<AlgorithmSpec> specs = {
        {.name = "ppo", .has_value_function = true, .max_auto_mini_batch = 16},
        {.name = "grpo", .compares_groups = true, .kl_in_loss = true,
         .settings = {"algorithm.ratio", "algorithm.mean", "algorithm.divide_by_std"},
         .defaults = {{"algorithm.kl.coef", 0.0}, {"algorithm.kl.target", nullptr}, {"batch.prompts", 16},
                      {"batch.samples_per_prompt", 8}, {"batch.epochs", 1}, {"optimizer.lr", 1e-6}},
         .variants = {"gspo", "dapo", "dr_grpo"}},
        {.name = "rloo", .compares_groups = true,
         .defaults = {{"algorithm.kl.coef", 0.05}, {"algorithm.kl.target", nullptr},
                      {"batch.samples_per_prompt", 2}, {"batch.epochs", 1}, {"optimizer.lr", 1e-6}}},
        {.name = "reinforce++",
         .defaults = {{"algorithm.kl.coef", 0.01}, {"algorithm.kl.target", nullptr}, {"batch.epochs", 1},
                      {"optimizer.lr", 1e-6}}},
        {.name = "sft", .trains_on = TrainsOn::Examples, .needs_reference = false,
         .defaults = {{"batch.prompts", 16}, {"optimizer.lr", 2e-5}}},
        {.name = "reward_model", .trains_on = TrainsOn::Pairs, .needs_reference = false,
         .trains_reward_model = true, .defaults = {{"batch.prompts", 16}}},
        {.name = "dpo", .trains_on = TrainsOn::Pairs, .settings = {"algorithm.beta"},
         .defaults = {{"batch.prompts", 16}, {"optimizer.lr", 1e-6}}},
    };
    // clang-format on
    return specs;
}

const AlgorithmSpec& default_algorithm() {
    return algorithm_specs().front();
}

const AlgorithmSpec& algorithm_spec(std::string_view name) {
    static const AlgorithmSpec unknown;
    const auto found = std::ranges::find(algorithm_specs(), name, &AlgorithmSpec::name);
    return found != algorithm_specs().end() ? *found : unknown;
}

std::vector<std::string> algorithms_where(const std::function<bool(const AlgorithmSpec&)>& has_trait) {
    std::vector<std::string> names;
    for (const AlgorithmSpec& spec : algorithm_specs()) {
        if (has_trait(spec)) names.push_back(spec.name);
    }
    return names;
}

}  // namespace reins
