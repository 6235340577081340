#include "supervisor/evaluation.h"

#include "supervisor/scratch_ranks.h"

namespace reins {

Evaluation evaluate_checkpoint(Launch launch, const std::vector<std::string>& devices, int step,
                               const std::function<void(const Diagnosis&)>& on_alarm) {
    ScratchRanks ranks("The evaluation", typed_config(launch.config).health, on_alarm);
    ranks.start(std::move(launch), devices);
    Evaluation result{ranks.carry_out({Order::Action::Evaluate, step}).value_or(Report()), ranks.failure(),
                      ranks.refused()};
    ranks.end();
    if (!result.report.broken_reward.empty()) result.failure = {std::nullopt, result.report.broken_reward};
    return result;
}

}  // namespace reins
