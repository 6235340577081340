#include "analysis/samples/recorded_totals.h"

#include <algorithm>

#include "analysis/index/record_reader.h"
#include "rewards/reward_set.h"
#include "schema/replies/request_fields.h"

namespace reins::index {

std::vector<std::optional<double>> recorded_totals(const SampleIndex& index, const SampleNumbers& samples,
                                                   std::vector<RewardConfig> rewards) {
    std::vector<std::string> blocks;
    for (RewardConfig& reward : rewards) {
        reward.target.reset();  // a recorded value is already the distance from its target
        blocks.push_back(reward_block(reward.name));
        blocks.push_back(column_block(reward.name + "/failure"));
    }
    const bool has_fallback =
        std::ranges::any_of(rewards, [](const RewardConfig& reward) { return reward.fallback.has_value(); });
    const std::string only_none = make_cell(CellType::Text, kOnlyNoneReturned);
    std::vector<Score> scores(rewards.size());
    std::vector<std::optional<double>> totals;
    totals.reserve(samples.size());
    index.visit_texts(samples, blocks, [&](SampleNumber sample, std::span<const std::string_view> cells) {
        bool has_weighted_score = false;
        for (size_t r = 0; r < rewards.size(); ++r) {
            if (cells[2 * r].empty()) return totals.push_back(std::nullopt);
            // After a failure, the recorded value is the fallback.
            const std::string_view failure = cells[2 * r + 1];
            scores[r].value = failure.empty() ? cell_number(cells[2 * r]) : NAN;
            scores[r].applies = failure.empty() ? !std::isnan(scores[r].value) : failure != only_none;
            has_weighted_score = has_weighted_score || (scores[r].applies && rewards[r].weight != 0);
        }
        // Only then can a reward's `when` decide the total, so the record is rarely read.
        const Json columns = has_fallback && !has_weighted_score
                                 ? field_of(record_without_tokens(index.line(sample)), "columns")
                                 : Json();
        totals.emplace_back(combine_scores(rewards, scores, columns).total);
    });
    return totals;
}

}  // namespace reins::index
