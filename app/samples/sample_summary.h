// Summary facts about a run's samples, and the progress of indexing them.
#pragma once

#include <QStringList>
#include <optional>
#include <vector>

#include "base/json/json.h"

namespace reins::app {

// What makes a sample good: a high reward, a high margin or a low loss.
enum class SampleMeasure { Reward, Margin, Loss };

struct ColumnSummary {
    QString name;
    bool is_scalar = true;
    std::optional<QStringList> values;  // absent if there are many values, or long ones

    bool operator==(const ColumnSummary&) const = default;
};

struct SampleSummary {
    int64_t samples = 0;
    int last_step = 0;
    bool is_known = false;  // true after the service's first notice
    bool indexing = true;
    int percent_indexed = 0;
    bool has_generations = false;
    bool has_examples = false;
    bool has_pairs = false;
    bool has_passes = false;
    bool has_rewards = false;
    bool has_kl = false;
    bool has_lengths = false;
    SampleMeasure measure = SampleMeasure::Reward;
    QStringList sets;
    QStringList finishes;
    int ranks = 0;
    std::vector<ColumnSummary> columns;
    int64_t damaged_lines = 0;
    int64_t first_damaged_line = 0;
};

// From the `facts` of a notice.
SampleSummary to_summary(const Json& facts);

}  // namespace reins::app
