#include "schema/records/metric_title.h"

#include <cctype>
#include <optional>

#include "schema/records/metrics.h"

namespace reins {

std::string metric_title(std::string_view name) {
    const MetricName parts = parse_metric_name(name);
    const std::optional<Metric> metric = describe_metric(parts.measure);
    std::string label = metric ? metric->label : parts.measure;
    if (!parts.is_eval) return label;

    constexpr std::string_view named_reward = "Reward: ";
    if (label.starts_with(named_reward)) {
        label.erase(0, named_reward.size());
    } else if (metric && label.size() > 1 && std::islower(static_cast<unsigned char>(label[1])) != 0) {
        label[0] = static_cast<char>(std::tolower(static_cast<unsigned char>(label[0])));
    }
    return "Eval " + label + (parts.set.empty() ? "" : ", " + parts.set);
}

}  // namespace reins
