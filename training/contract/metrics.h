// The one table of metrics. It drives plots, tooltips and the reference page.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace reins {

struct Metric {
    std::string name;  // the part before the slash is its group
    std::string label;
    std::string unit;
    std::string meaning;
    std::string healthy;  // in words; empty where no value is better than another
};

inline constexpr std::string_view kEvalPrefix = "eval/";

const std::vector<Metric>& metrics();
// Also describes "eval/..." and a named reward's "reward/<name>" and "reward/<name>/<field>". Empty for a
// name that Reins does not write.
std::optional<Metric> describe_metric(std::string_view name);

}  // namespace reins
