#include "rewards/reward.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <atomic>

#include "schema/config/fix.h"
#include "schema/config/text_template.h"

namespace reins {
namespace {

std::atomic<bool> is_interrupted = false;

}  // namespace

void interrupt_rewards() {
    is_interrupted = true;
}

void throw_if_interrupted() {
    if (is_interrupted) throw RewardBroken("It was interrupted.");
}

const Json* find_answer(const RewardConfig& reward, const Json& columns) {
    std::vector<std::string> names = {"reward_model.ground_truth", "ground_truth", "answer", "solution",
                                      "label"};
    if (const Json& chosen = reward.fields.at("answer_column"); !chosen.is_null())
        names = {chosen.get<std::string>()};
    // Exact matches take precedence over names that differ in case.
    std::stable_partition(names.begin(), names.end(), [&](const std::string& name) {
        return columns.contains(name) || name.find('.') != std::string::npos;
    });
    for (const std::string& name : names) {
        if (const Json* value = find_column(columns, name); value != nullptr && !value->is_null())
            return value;
    }
    return nullptr;
}

size_t chosen_label(const RewardConfig& reward, const std::vector<std::string>& labels) {
    const Json& label = reward.fields.at("label");
    const std::string choose = fmt::format("Set it to one of {}.", fmt::join(labels, ", "));
    if (labels.size() == 1 && reward.fields.at("output") == "margin") {
        throw InputError(
            {fixed_by("logit", {reward.key + ".output", "A margin needs two labels, and the model has one.",
                                "Use logit."})});
    }
    if (label.is_null()) {
        if (labels.size() == 1) return 0;
        throw InputError(reward.key + ".label", "The model has several labels, and none is chosen.", choose);
    }
    const auto found = std::ranges::find(labels, label.get<std::string>());
    if (found == labels.end()) {
        const Problem problem{reward.key + ".label", fmt::format("The model has no label {}.", label.dump()),
                              choose};
        const std::string close = nearest(label.get<std::string>(), labels);
        // LABEL_2 is as near to LABEL_0 as to LABEL_1.
        const bool is_clear = !close.empty() && !close.starts_with("LABEL_");
        throw InputError({is_clear ? fixed_by(close, problem) : problem});
    }
    return found - labels.begin();
}

}  // namespace reins
