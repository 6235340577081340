#include "schema/replies/checkpoint_reply.h"

#include <algorithm>

#include "schema/records/metrics.h"
#include "schema/replies/field_list.h"

namespace reins {

REINS_REPLY_FIELDS(SavedEvaluation, field("time", it.time), field("metrics", it.metrics),
                   field("rewards_changed", it.rewards_changed))

REINS_REPLY_FIELDS(ListedCheckpoint, field("step", it.step), field("bytes", it.bytes), field("time", it.time),
                   field("latest", it.latest), field("best", it.best),
                   field("best_for_its_rewards", it.best_for_its_rewards, OmitIfUnset()),
                   field("pinned", it.pinned), field("has_adapter", it.has_adapter),
                   field("problem", it.problem, OmitIfUnset()), field("metrics", it.metrics),
                   field("evaluation", it.evaluation, OmitIfUnset()))

std::optional<double> ListedCheckpoint::metric(const std::string& name) const {
    for (const ByName<double>* values : {&metrics, evaluation ? &evaluation->metrics : &metrics}) {
        for (const auto& [each, value] : *values) {
            if (each == name) return value;
        }
    }
    return std::nullopt;
}

std::string ListedCheckpoint::marks() const {
    std::string text;
    for (const auto& [is_set, mark] :
         {std::pair(!problem.empty(), "unreadable"), std::pair(best && !best_for_its_rewards, "best"),
          std::pair(best_for_its_rewards, "best for its rewards"), std::pair(latest, "latest"),
          std::pair(pinned, "pinned")}) {
        if (is_set) text.append(text.empty() ? "" : ", ").append(mark);
    }
    return text;
}

std::vector<std::string> comparison_metrics(const std::vector<ListedCheckpoint>& checkpoints) {
    const auto occurs = [&](const std::string& name) {
        return std::ranges::any_of(
            checkpoints, [&](const ListedCheckpoint& each) { return each.metric(name).has_value(); });
    };
    std::vector<std::string> names = {occurs("reward/mean") && !occurs("preference/accuracy") ? "reward/mean"
                                                                                              : "loss/total"};
    const auto add = [&](const ByName<double>& values) {
        for (const auto& entry : values) {
            const MetricName name = parse_metric_name(entry.first);
            const bool is_headline = name.measure == "reward/mean" || name.measure == "loss/total" ||
                                     name.measure == "preference/accuracy" ||
                                     (name.measure == "kl/sequence" && name.set.empty());
            if (name.is_eval && is_headline && std::ranges::count(names, entry.first) == 0)
                names.push_back(entry.first);
        }
    };
    for (const ListedCheckpoint& each : checkpoints) {
        add(each.metrics);
        if (each.evaluation) add(each.evaluation->metrics);
    }
    return names;
}

}  // namespace reins
