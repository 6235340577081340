// Each metric's finite values by step, and the statistics that distinguish a change from noise.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "schema/records/step_metrics.h"

namespace reins {

// Every query takes constant or logarithmic time, so that a long run can be replayed.
class MetricTrace {
public:
    void add(int step, double value);

    size_t size() const { return values_.size(); }
    int step(size_t index) const { return steps_.at(index); }
    double value(size_t index) const { return values_.at(index); }
    std::optional<double> at_step(int step) const;
    size_t count_up_to(int step) const;

    // The mean of the `count` values before index `end`.
    double mean(size_t end, size_t count) const;
    // One value's standard deviation, from the differences of neighbours in [begin, end).
    double noise(size_t begin, size_t end) const;

private:
    std::vector<int> steps_;
    std::vector<double> values_;
    std::vector<double> sums_ = {0};           // prefix sums of the values before each index
    std::vector<double> squared_differences_;  // prefix sums of the squared differences between neighbours
};

class MetricTraces {
public:
    // Accepts one line of metrics.jsonl. Steps must increase.
    void add_step(int step, const StepMetrics& metrics);
    // Drops the training and eval rewards so far. The other metrics keep their history.
    void forget_rewards();

    int step() const { return step_; }
    // Empty for a metric that the run has not written.
    const MetricTrace& operator[](const std::string& metric) const;
    std::optional<double> now(const std::string& metric) const { return (*this)[metric].at_step(step_); }
    const std::map<std::string, MetricTrace>& all() const { return traces_; }

private:
    int step_ = 0;
    std::map<std::string, MetricTrace> traces_;
};

}  // namespace reins
