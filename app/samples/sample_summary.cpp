#include "app/samples/sample_summary.h"

#include <algorithm>

#include "app/backend/reply_fields.h"
#include "app/run/record_parsing.h"

namespace reins::app {
namespace {

QStringList listed_texts(const Json& list) {
    QStringList texts;
    for (const Json& item : list) texts << column_text(item);
    return texts;
}

}  // namespace

SampleSummary to_summary(const Json& facts) {
    const auto count = [&](const char* key) { return number_at(facts, key).value_or(0); };
    const auto holds = [&](const char* key) { return part_at(facts, key) == Json(true); };
    const QString measure = text_at(facts, "measure");
    SampleSummary summary{.samples = count("samples"),
                          .last_step = static_cast<int>(count("last_step")),
                          .is_known = true,
                          .indexing = holds("indexing"),
                          .percent_indexed = static_cast<int>(100 * count("indexed_bytes") /
                                                              std::max<int64_t>(1, count("file_bytes"))),
                          .has_generations = holds("kinds.generations"),
                          .has_examples = holds("kinds.examples"),
                          .has_pairs = holds("kinds.pairs"),
                          .has_passes = holds("kinds.passes"),
                          .has_rewards = holds("kinds.rewards"),
                          .has_kl = holds("kinds.kl"),
                          .has_lengths = holds("kinds.lengths"),
                          .measure = measure == "margin" ? SampleMeasure::Margin
                                     : measure == "loss" ? SampleMeasure::Loss
                                                         : SampleMeasure::Reward,
                          .sets = listed_texts(part_at(facts, "sets")),
                          .finishes = listed_texts(part_at(facts, "finishes")),
                          .ranks = static_cast<int>(count("ranks")),
                          .damaged_lines = count("damaged.count")};
    for (const Json& column : part_at(facts, "columns")) {
        const Json& values = part_at(column, "values");
        summary.columns.push_back({text_at(column, "name"), part_at(column, "scalar") == Json(true),
                                   values.is_array() ? std::optional(listed_texts(values)) : std::nullopt});
    }
    if (const Json& lines = part_at(facts, "damaged.lines"); !lines.empty())
        summary.first_damaged_line = lines.front().get<int64_t>();
    return summary;
}

}  // namespace reins::app
