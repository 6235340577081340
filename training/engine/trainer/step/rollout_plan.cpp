#include "engine/trainer/step/rollout_plan.h"

#include <memory>

namespace reins {
namespace {

Prompt must_fit(std::optional<Prompt> prompt, const UsableRow& row) {
    if (prompt) return std::move(*prompt);
    throw std::runtime_error(std::string("The templates leave the prompt of ") + row.row.unit() + " " +
                             std::to_string(row.row.line) +
                             " no room. Shorten them, or raise data.max_prompt_tokens.");
}

}  // namespace

std::string Occasion::id(int64_t index) const {
    return split_name() + "-" + (set.empty() ? "" : set + "-") + std::to_string(step) + "-" +
           std::to_string(index);
}

RolloutPlan plan_rollout(const Occasion& occasion, std::vector<UsableRow> drawn, int first_group,
                         const Config& config, const PromptMaker& maker) {
    const bool held_out = occasion.split == Split::Eval;
    RolloutPlan plan{occasion, held_out ? config.eval_samples_per_prompt : config.batch.samples_per_prompt};
    const auto rows = std::make_shared<const std::vector<UsableRow>>(std::move(drawn));
    for (const UsableRow& row : *rows)
        plan.groups.push_back({row.index, first_group + static_cast<int>(plan.groups.size())});
    plan.first_prompt = [=, &config, &maker](size_t place) {
        const uint64_t group = first_group + place;
        const PromptChoices choices = draw_choices(
            config.data, {config.seed, static_cast<uint64_t>(occasion.split), occasion.shape_step(), group},
            held_out ? std::optional(group) : std::nullopt);
        return must_fit(maker.first_pass(rows->at(place).row, choices), rows->at(place));
    };
    plan.second_prompt = [rows, &maker](size_t place, const Prompt& first, const std::string& response) {
        return must_fit(maker.second_pass(first, response), rows->at(place));
    };
    return plan;
}

}  // namespace reins
