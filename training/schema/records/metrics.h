// The table of metrics, which drives plots, tooltips and the reference page.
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
    std::string healthy;  // describes healthy values; empty if no value is better than another
};

inline constexpr std::string_view kEvalPrefix = "eval/";
inline constexpr std::string_view kPassPrefix = "pass@";
inline constexpr std::string_view kRewardStdPrefix = "spread/";  // before a reward's name
// Before a tool's name.
inline constexpr std::string_view kToolCallsPrefix = "tools/calls/";
inline constexpr std::string_view kToolFailuresPrefix = "tools/failures/";
inline constexpr std::string_view kToolSecondsPrefix = "tools/seconds/";

// The parts of a name such as "eval/hard/reward/mean".
struct MetricName {
    bool is_eval = false;
    std::string set;      // "hard"; empty unless the metric belongs to one of eval.sets
    std::string measure;  // "reward/mean"
};

const std::vector<Metric>& metrics();
// Whether `word` is a group such as "reward" or "kl". An eval set cannot have such a name.
bool is_metric_group(std::string_view word);
MetricName parse_metric_name(std::string_view name);
// Also describes "eval/...", a tool's metrics, and a named reward's "reward/<name>" and
// "reward/<name>/<field>". Empty for a name that Reins does not write.
std::optional<Metric> describe_metric(std::string_view name);

}  // namespace reins
