#include "app/samples/sample_summary.h"

#include <algorithm>

#include "app/backend/reply_fields.h"
#include "app/run/record_parsing.h"

namespace reins::app {
namespace {

QStringList to_string_list(const Json& list) {
    QStringList texts;
    for (const Json& item : list) texts << column_text(item);
    return texts;
}

}  // namespace

SampleSummary to_summary(const Json& facts) {
    const auto count = [&](const char* key) { return number_at(facts, key).value_or(0); };
    const auto is_true = [&](const char* key) { return json_at(facts, key) == Json(true); };
    const QString measure = string_at(facts, "measure");
    SampleSummary summary{.samples = count("samples"),
                          .last_step = static_cast<int>(count("last_step")),
                          .is_known = true,
                          .indexing = is_true("indexing"),
                          .percent_indexed = static_cast<int>(100 * count("indexed_bytes") /
                                                              std::max<int64_t>(1, count("file_bytes"))),
                          .has_generations = is_true("kinds.generations"),
                          .has_examples = is_true("kinds.examples"),
                          .has_pairs = is_true("kinds.pairs"),
                          .has_passes = is_true("kinds.passes"),
                          .has_rewards = is_true("kinds.rewards"),
                          .has_kl = is_true("kinds.kl"),
                          .has_lengths = is_true("kinds.lengths"),
                          .measure = measure == "margin" ? SampleMeasure::Margin
                                     : measure == "loss" ? SampleMeasure::Loss
                                                         : SampleMeasure::Reward,
                          .sets = to_string_list(json_at(facts, "sets")),
                          .finishes = to_string_list(json_at(facts, "finishes")),
                          .ranks = static_cast<int>(count("ranks")),
                          .damaged_lines = count("damaged.count")};
    for (const Json& column : json_at(facts, "columns")) {
        const Json& values = json_at(column, "values");
        summary.columns.push_back({string_at(column, "name"), json_at(column, "scalar") == Json(true),
                                   values.is_array() ? std::optional(to_string_list(values)) : std::nullopt});
    }
    if (const Json& lines = json_at(facts, "damaged.lines"); !lines.empty())
        summary.first_damaged_line = lines.front().get<int64_t>();
    return summary;
}

}  // namespace reins::app
