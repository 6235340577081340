#include "app/run/metric_parsing.h"

#include <simdjson.h>

#include <algorithm>
#include <limits>

namespace reins::app {
namespace {

std::optional<double> metric_number(simdjson::dom::element value) {
    if (double number = 0; value.get(number) == simdjson::SUCCESS) return number;
    std::string_view word;
    if (value.get(word) != simdjson::SUCCESS) return std::nullopt;
    if (word == "nan") return std::numeric_limits<double>::quiet_NaN();
    if (word == "inf") return std::numeric_limits<double>::infinity();
    if (word == "-inf") return -std::numeric_limits<double>::infinity();
    return std::nullopt;
}

// Records list their metrics in the same order, so `hint`, the column after the previous one, nearly always
// matches.
size_t metric_column(std::vector<MetricColumn>& columns, std::string_view name, size_t hint) {
    if (hint < columns.size() && columns[hint].name == name) return hint;
    const auto index =
        static_cast<size_t>(std::ranges::find(columns, name, &MetricColumn::name) - columns.begin());
    if (index == columns.size()) columns.push_back({.name = std::string(name)});
    return index;
}

}  // namespace

bool add_metrics_line(RecordBatch& batch, std::string_view record) {
    thread_local simdjson::dom::parser parser;
    simdjson::dom::object fields;
    double number = 0;
    if (record.empty() || parser.parse(record.data(), record.size()).get(fields) != simdjson::SUCCESS ||
        fields["step"].get(number) != simdjson::SUCCESS || number < 0 ||
        number > std::numeric_limits<int>::max()) {
        return false;
    }
    const int step = static_cast<int>(number);
    size_t next = 0;
    for (const simdjson::dom::key_value_pair field : fields) {
        const std::optional<double> value = metric_number(field.value);
        if (!value || field.key == "step") continue;
        next = metric_column(batch.metrics.columns, field.key, next);
        Series& series = batch.metrics.columns[next++].series;
        series.steps << step;
        series.values << *value;
    }
    batch.metrics.last_step = step;
    return true;
}

}  // namespace reins::app
