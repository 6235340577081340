#include "analysis/samples/rows.h"

#include <algorithm>
#include <array>

#include "analysis/index/record_reader.h"
#include "analysis/samples/filter.h"
#include "formats/text/truncation.h"

namespace reins::index {
namespace {

// Returns true if anything was truncated.
bool truncate_strings(Json& value, size_t max_chars) {
    constexpr size_t max_items = 32;
    if (value.is_string()) return truncate_characters(value.get_ref<std::string&>(), max_chars);
    if (!value.is_structured()) return false;
    bool was_truncated = value.is_array() && value.size() > max_items;
    if (was_truncated) value.erase(value.begin() + max_items, value.end());
    for (Json& item : value) was_truncated = truncate_strings(item, max_chars) || was_truncated;
    return was_truncated;
}

std::vector<ColumnFacts> column_facts(const Summary& summary) {
    std::vector<ColumnFacts> columns;
    for (const ColumnSummary& column : summary.columns) {
        if (!column.is_listed) continue;
        columns.push_back({column.name, column.samples, column.is_scalar,
                           column.has_few_values ? std::optional(ordered_values(column)) : std::nullopt});
    }
    return columns;
}

}  // namespace

Json sample_row(const SampleIndex& index, SampleNumber sample, size_t max_chars) {
    constexpr std::array kinds = {"generated", "example", "chosen", "rejected"};
    const Entry& entry = index.catalog()[sample];
    const std::string line = index.line(sample);
    Json row = record_without_tokens(line);
    RowFields fields{.gist = prompt_gist(line),
                     .ordinal = sample,
                     .length = entry.length < 0 ? std::nullopt : std::optional<int>(entry.length),
                     .kind = kinds.at(static_cast<size_t>(entry.kind)),
                     .prompt_key = key_in_hex(entry.prompt_key),
                     .turn_count = entry.turns,
                     .call_count = entry.calls};
    if (max_chars > 0) {
        fields.truncated = truncate_characters(fields.gist, max_chars);
        if (entry.turns > 0) {
            // One long result would otherwise hide the rest of the episode.
            row["response"] = readable_response(row, max_chars / 4 + 1);
            row.erase("turns");
            row.erase("turn_stats");
            fields.truncated = true;
        }
        for (const char* field : {"prompt", "response", "columns"}) {
            if (row.contains(field) && truncate_strings(row[field], max_chars)) fields.truncated = true;
        }
    }
    append_fields(row, fields);
    return row;
}

std::vector<std::string> ordered_values(const ColumnSummary& column) {
    std::vector<std::string> cells = column.cells;
    std::ranges::sort(cells, {}, [](const std::string& cell) {
        const double number = cell_number(cell);
        return std::pair(std::isnan(number) ? HUGE_VAL : number, std::string_view(cell).substr(1));
    });
    std::vector<std::string> values;
    for (const std::string& cell : cells) intern_name(values, std::string_view(cell).substr(1));
    return values;
}

SampleFacts run_facts(SampleIndex& index, bool is_indexing) {
    const Catalog& catalog = index.catalog();
    const Summary& summary = catalog.summary();
    const RunTraits& traits = catalog.traits();
    return {.samples = static_cast<int64_t>(catalog.size()),
            .eval_samples = traits.eval_samples,
            .first_step = traits.first_step,
            .last_step = traits.last_step,
            .indexing = is_indexing,
            .indexed_bytes = catalog.indexed_bytes(),
            .file_bytes = index.file().file_bytes(),
            .has_generations = traits.generations,
            .has_examples = traits.examples,
            .has_pairs = traits.pairs,
            .has_passes = traits.passes,
            .has_rewards = traits.rewards,
            .has_kl = traits.kl,
            .has_lengths = traits.lengths,
            .measure = catalog.measure(),
            .sets = std::vector(summary.sets.begin() + 1, summary.sets.end()),
            .finishes = summary.finishes,
            .rewards = summary.rewards,
            .ranks = traits.ranks,
            .columns = column_facts(summary),
            .damaged = {summary.damaged.count, summary.damaged.first},
            .repaired = {summary.repaired.count, summary.repaired.first},
            .torn_bytes = index.torn_bytes(),
            .has_episodes = summary.episodes > 0,
            .tools = summary.tools,
            .failures = summary.failures};
}

}  // namespace reins::index
