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
inline constexpr std::string_view kPassPrefix = "pass@";
inline constexpr std::string_view kSpreadPrefix = "spread/";  // before a reward's name

// "eval/hard/reward/mean" in its parts.
struct MetricName {
    bool held_out = false;
    std::string set;  // empty but for one of eval.sets
    std::string measure;
};

const std::vector<Metric>& metrics();
// "reward", "kl" and so on. No held-out set can have such a name.
bool is_metric_group(std::string_view word);
MetricName parse_metric_name(std::string_view name);
// Also describes "eval/..." and a named reward's "reward/<name>" and "reward/<name>/<field>". Empty for a
// name that Reins does not write.
std::optional<Metric> describe_metric(std::string_view name);

}  // namespace reins
