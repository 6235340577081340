// The metrics of one step, in the order of their line in metrics.jsonl.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/json/json.h"

namespace reins {

class StepMetrics {
public:
    struct Entry {
        std::string name;
        double value = 0;       // may be NaN or infinite
        bool is_count = false;  // written as an integer
    };

    // A name that is already set keeps its position.
    void set(std::string name, double value) { put({std::move(name), value}); }
    void set_count(std::string name, int64_t count) {
        put({std::move(name), static_cast<double>(count), true});
    }
    void update(const StepMetrics& other, const std::string& prefix = "");

    std::optional<double> get(std::string_view name) const;
    bool contains(std::string_view name) const { return get(name).has_value(); }
    // The metric "step", with which a line of metrics.jsonl begins; 0 without it.
    int step() const;
    const std::vector<Entry>& entries() const { return entries_; }

    friend auto binary_fields(StepMetrics& metrics) { return std::tie(metrics.entries_); }

private:
    void put(Entry entry);

    std::vector<Entry> entries_;
};

// Metrics that have only "step" so far.
StepMetrics metrics_of_step(int step);
// A line of metrics.jsonl, with its newline.
std::string metrics_line(const StepMetrics& metrics);
void to_json(Json& json, const StepMetrics& metrics);
// Skips the fields that are not numbers. Empty unless `json` is an object.
StepMetrics metrics_from_json(const Json& json);

}  // namespace reins
