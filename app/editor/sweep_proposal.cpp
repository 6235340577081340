#include "app/editor/sweep_proposal.h"

#include <QStringList>
#include <algorithm>
#include <set>

#include "app/editor/config_draft.h"
#include "app/editor/field_text.h"
#include "app/widgets/formatting.h"

namespace reins::app {

std::vector<SweepRow> initial_sweep_rows(const ConfigDraft& draft) {
    std::vector<SweepRow> rows;
    for (const auto& [key, values] : draft.sweep().items()) rows.push_back({key, sweep_text(values)});
    if (!rows.empty()) return rows;
    const Json& resolved = draft.resolved().document;
    const auto rate = resolved.at("optimizer").at("lr").get<double>();
    const auto seed = resolved.at("seed").get<int64_t>();
    const Json rates = {QString::number(rate / 3, 'g', 1).toDouble(), rate,
                        QString::number(rate * 3, 'g', 1).toDouble()};
    return {{"optimizer.lr", rate > 0 ? sweep_text(rates) : QString()},
            {"seed", sweep_text({seed, seed + 1, seed + 2})}};
}

std::vector<std::string> sweepable_keys(const ConfigDraft& draft) {
    std::vector<std::string> keys;
    for (const Setting& setting : settings()) {
        const bool is_reward_field = setting.key.starts_with(kRewardPrefix);
        for (int index = 0; index < (is_reward_field ? draft.reward_count() : 1); ++index) {
            std::string key = is_reward_field ? reward_key(setting, index) : setting.key;
            // A list of data files is one dataset, not a sweep.
            const bool is_offered = can_be_swept(setting) && !setting.is(kData) && draft.applies(key);
            if (is_offered || draft.sweep().contains(key)) keys.push_back(std::move(key));
        }
    }
    return keys;
}

SweepProposal propose_sweep(const ConfigDraft& draft, const std::vector<SweepRow>& rows) {
    constexpr int64_t max_counted = 1'000'000'000;
    SweepProposal proposal;
    for (const auto& swept : draft.sweep().items()) proposal.changes[swept.key()] = draft.value(swept.key());
    std::set<std::string> seen;
    for (const SweepRow& row : rows) {
        if (row.values.trimmed().isEmpty()) continue;
        const Setting& setting = *find_setting(row.key);
        const Json values = sweep_values(setting, row.values);
        if (const std::string error = sweep_error(setting, values); !error.empty()) {
            proposal.error = QString("%1: %2 Each must be %3.")
                                 .arg(qt(setting.label), qt(error), qt(setting.expectation()));
        } else if (!seen.insert(row.key).second) {
            proposal.error = qt(setting.label) + " is in two rows. Clear one of them.";
        }
        if (!proposal.error.isEmpty()) return proposal;
        proposal.changes[row.key] = values.size() == 1 ? values.front() : values;
        proposal.runs = std::min(proposal.runs * static_cast<int64_t>(values.size()), max_counted);
        proposal.factors << QString::number(values.size());
    }
    return proposal;
}

}  // namespace reins::app
