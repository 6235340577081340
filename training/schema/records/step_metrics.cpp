#include "schema/records/step_metrics.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "base/json/json_writer.h"

namespace reins {

void StepMetrics::put(Entry entry) {
    const auto found = std::ranges::find(entries_, entry.name, &Entry::name);
    (found != entries_.end() ? *found : entries_.emplace_back()) = std::move(entry);
}

void StepMetrics::update(const StepMetrics& other, const std::string& prefix) {
    for (const Entry& entry : other.entries_) put({prefix + entry.name, entry.value, entry.is_count});
}

std::optional<double> StepMetrics::get(std::string_view name) const {
    const auto found = std::ranges::find(entries_, name, &Entry::name);
    return found != entries_.end() ? std::optional(found->value) : std::nullopt;
}

int StepMetrics::step() const {
    const double step = get("step").value_or(0);
    return std::abs(step) <= INT_MAX ? static_cast<int>(step) : 0;
}

StepMetrics metrics_of_step(int step) {
    StepMetrics metrics;
    metrics.set_count("step", step);
    return metrics;
}

std::string metrics_line(const StepMetrics& metrics) {
    std::string line = "{";
    for (const auto& [name, value, is_count] : metrics.entries()) {
        append_json_key(line, name);
        if (is_count) {
            append_json_integer(line, static_cast<int64_t>(value));
        } else {
            append_json_number(line, value);
        }
    }
    return line + "}\n";
}

void to_json(Json& json, const StepMetrics& metrics) {
    json = Json::parse(metrics_line(metrics));
}

StepMetrics metrics_from_json(const Json& json) {
    StepMetrics metrics;
    if (!json.is_object()) return metrics;
    for (const auto& [name, value] : json.items()) {
        const std::optional<double> number = number_from_json(value);
        if (value.is_number_integer() && std::abs(*number) < 0x1p53) {
            metrics.set_count(name, value.get<int64_t>());
        } else if (number) {
            metrics.set(name, *number);
        }
    }
    return metrics;
}

}  // namespace reins
