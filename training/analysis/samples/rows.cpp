#include "analysis/samples/rows.h"

#include <algorithm>
#include <array>

#include "analysis/index/record_reader.h"
#include "analysis/samples/filter.h"
#include "formats/text/utf8.h"

namespace reins::index {
namespace {

// Returns true if anything was truncated.
bool truncate_strings(Json& value, size_t max_chars) {
    constexpr size_t max_items = 32;
    if (value.is_string()) {
        auto& text = value.get_ref<std::string&>();
        size_t end = 0;
        for (size_t count = 0; count < max_chars && end < text.size(); ++count) next_character(text, end);
        const bool is_longer = end < text.size();
        text.resize(end);
        return is_longer;
    }
    if (!value.is_structured()) return false;
    bool was_truncated = value.is_array() && value.size() > max_items;
    if (was_truncated) value.erase(value.begin() + max_items, value.end());
    for (Json& item : value) was_truncated = truncate_strings(item, max_chars) || was_truncated;
    return was_truncated;
}

Json column_facts(const Summary& summary) {
    Json columns = Json::array();
    for (const ColumnSummary& column : summary.columns) {
        if (!column.is_listed) continue;
        columns.push_back({{"name", column.name},
                           {"samples", column.samples},
                           {"scalar", column.is_scalar},
                           {"values", column.has_few_values ? Json(ordered_values(column)) : Json()}});
    }
    return columns;
}

}  // namespace

Json sample_row(const SampleIndex& index, SampleNumber sample, size_t max_chars) {
    constexpr std::array kinds = {"generated", "example", "chosen", "rejected"};
    const Entry& entry = index.catalog()[sample];
    const std::string line = index.line(sample);
    Json row = record_without_tokens(line);
    row["gist"] = prompt_gist(line);
    bool was_truncated = false;
    for (const char* field : {"prompt", "response", "gist", "columns"}) {
        if (max_chars > 0 && row.contains(field))
            was_truncated = truncate_strings(row[field], max_chars) || was_truncated;
    }
    row["n"] = sample;
    row["length"] = entry.length < 0 ? Json() : Json(entry.length);
    row["kind"] = kinds.at(static_cast<size_t>(entry.kind));
    row["prompt_key"] = key_in_hex(entry.prompt_key);
    row["cut"] = was_truncated;
    return row;
}

const char* measure_name(Measure measure) {
    constexpr std::array names = {"reward", "margin", "loss"};
    return names.at(static_cast<size_t>(measure));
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

Json run_facts(SampleIndex& index, bool is_indexing) {
    const Catalog& catalog = index.catalog();
    const Summary& summary = catalog.summary();
    const RunTraits& traits = catalog.traits();
    const auto or_null = [](const std::optional<int>& step) { return step ? Json(*step) : Json(); };
    const auto lines = [](const LineCount& counter) {
        return Json{{"count", counter.count}, {"lines", counter.first}};
    };
    return {{"samples", catalog.size()},
            {"held_out", traits.eval_samples},
            {"first_step", or_null(traits.first_step)},
            {"last_step", or_null(traits.last_step)},
            {"indexing", is_indexing},
            {"indexed_bytes", catalog.indexed_bytes()},
            {"file_bytes", index.file().file_bytes()},
            {"kinds",
             {{"generations", traits.generations},
              {"examples", traits.examples},
              {"pairs", traits.pairs},
              {"passes", traits.passes},
              {"rewards", traits.rewards},
              {"kl", traits.kl},
              {"lengths", traits.lengths}}},
            {"measure", measure_name(catalog.measure())},
            {"sets", std::vector(summary.sets.begin() + 1, summary.sets.end())},
            {"finishes", summary.finishes},
            {"rewards", summary.rewards},
            {"ranks", traits.ranks},
            {"columns", column_facts(summary)},
            {"damaged", lines(summary.damaged)},
            {"repaired", lines(summary.repaired)},
            {"torn_bytes", index.torn_bytes()}};
}

}  // namespace reins::index
