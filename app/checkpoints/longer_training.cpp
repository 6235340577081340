#include "app/checkpoints/longer_training.h"

#include <algorithm>

#include "schema/config/lr_schedule.h"

namespace reins::app {

QString describe_longer_training(const Config& config, int from, int total) {
    const OptimizerConfig& optimizer = config.optimizer;
    const auto rate = [&](int step, int steps) {
        return QString::number(learning_rate(step, steps, optimizer), 'g', 3);
    };
    const QString range =
        QString("The run continues from its checkpoint of step %1 to step %2, with its optimizer state. ")
            .arg(from)
            .arg(total);
    if (from < optimizer.warmup_steps) {
        return range +
               QString("The learning rate is still warming up: it is %1 at step %2, and %3 at the end.")
                   .arg(rate(from + 1, total), QString::number(from + 1), rate(total, total));
    }
    if (optimizer.schedule == LrSchedule::Constant)
        return range + QString("The learning rate stays at %1.").arg(rate(total, total));
    return range +
           QString(
               "Its %1 schedule is stretched over all %2 steps, so the learning rate goes from %3 to %4, "
               "and then decays to %5. The result differs from a run that was planned that long.")
               .arg(optimizer.schedule == LrSchedule::Linear ? "linear" : "cosine", QString::number(total),
                    rate(std::max(from, 1), config.steps), rate(from + 1, total), rate(total, total));
}

}  // namespace reins::app
