#include "engine/trainer/step/rollout_plan.h"

#include <memory>

#include "base/random.h"

namespace reins {
namespace {

Prompt must_fit(std::optional<Prompt> prompt, const UsableRow& row) {
    if (prompt) return std::move(*prompt);
    throw std::runtime_error(std::string("The templates leave no space for the prompt of ") + row.row.unit() +
                             " " + std::to_string(row.row.line) +
                             ". Shorten them, or raise data.max_prompt_tokens.");
}

}  // namespace

std::string BatchKey::id(int64_t index) const {
    return split_name() + "-" + (set.empty() ? "" : set + "-") + std::to_string(step) + "-" +
           std::to_string(index);
}

int response_limit(const BatchKey& batch_key, uint64_t index, int pass, const Config& config) {
    const int longest = config.generation.max_response_tokens(pass);
    const int shortest = std::min(longest, config.generation.random_limit_from.value_or(longest));
    Random random(RandomPurpose::LengthLimit,
                  {config.seed, static_cast<uint64_t>(batch_key.split), batch_key.seed_step(), index});
    return static_cast<int>(random.between(shortest, longest));
}

RolloutPlan plan_rollout(const BatchKey& batch_key, std::vector<UsableRow> drawn, int first_group,
                         const Config& config, const PromptMaker& maker) {
    const bool is_eval = batch_key.split == Split::Eval;
    RolloutPlan plan{batch_key, is_eval ? config.eval_samples_per_prompt : config.batch.samples_per_prompt};
    const auto rows = std::make_shared<const std::vector<UsableRow>>(std::move(drawn));
    for (const UsableRow& row : *rows)
        plan.groups.push_back({row.index, first_group + static_cast<int>(plan.groups.size())});
    plan.prompt = [=, &config, &maker](size_t group_index) {
        const uint64_t group = first_group + group_index;
        const PromptChoices choices = draw_choices(
            config.data, {config.seed, static_cast<uint64_t>(batch_key.split), batch_key.seed_step(), group},
            is_eval ? std::optional(group) : std::nullopt);
        return must_fit(maker.first_pass(rows->at(group_index).row, choices), rows->at(group_index));
    };
    plan.maker = &maker;
    return plan;
}

}  // namespace reins
