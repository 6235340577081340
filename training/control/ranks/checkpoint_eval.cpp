#include "control/ranks/checkpoint_eval.h"

#include <algorithm>

#include "control/alerts/sample_stats.h"
#include "control/ranks/temporary_ranks.h"

namespace reins {

Evaluation evaluate_checkpoint(Launch launch, const std::vector<std::string>& devices, int step,
                               const std::function<void(const Diagnosis&)>& on_alarm) {
    const Config config = typed_config(launch.config);
    TemporaryRanks ranks("The evaluation", config.health, on_alarm);
    const Report loaded = ranks.start(std::move(launch), devices).value_or(Report());
    Evaluation result{ranks.execute({RankCommand::Action::Evaluate, step}).value_or(Report()),
                      ranks.failure()};
    ranks.end();
    std::ranges::copy(loaded.warnings, std::back_inserter(result.report.warnings));
    for (const SampleBatch& samples : result.report.samples) {
        if (config.algorithm.spec().is_online()) add_sample_metrics(samples.summaries, result.report.metrics);
    }
    if (!result.report.reward_error.empty()) result.failure = {std::nullopt, result.report.reward_error};
    return result;
}

}  // namespace reins
