// The offline training step: one batch of examples from the data file, in one or more updates.
#include "engine/trainer/step/example_batch.h"
#include "engine/trainer/step/step.h"
#include "engine/trainer/step/stopwatch.h"
#include "schema/ranks/heartbeat.h"

namespace reins {

StepResult train_on_examples(std::span<const Example* const> rows, int step, const Config& config,
                             RankModels& models, Collectives& collectives, Updates& updates) {
    StepResult result;
    for (const Example* row : rows) result.tokens += counted_tokens(*row);
    for (int start = 0; start < config.batch.prompts; start += config.batch.mini) {
        const int count = std::min(config.batch.mini, config.batch.prompts - start);
        updates.run([&] {
            ExampleResult done = run_examples(
                {{Split::Train, step}, rows.subspan(start, count), start}, config, models, collectives,
                [&](const Loss& loss, bool is_last) { updates.backward(loss, is_last); });
            result.records.push_back(std::move(done.records));
            result.own_tokens += done.own_tokens;
        });
    }
    return result;
}

Step make_offline_step(std::vector<Example> examples, const Config& config, RankModels& models,
                       Collectives& collectives) {
    PromptOrder order(std::ssize(examples), config.seed, config.data,
                      [&](int64_t example) { return examples[example].index; });
    return [examples = std::move(examples), order, &config, &models, &collectives](
               int step, TrainerState& state, Updates& updates) mutable {
        heartbeat::enter_phase("update");
        Stopwatch updating;
        std::vector<const Example*> rows(config.batch.prompts);
        for (const Example*& row : rows) row = &examples[order.next(state.prompts_used)];
        StepResult result = train_on_examples(rows, step, config, models, collectives, updates);
        result.report.metrics.set(
            "data/epoch", static_cast<double>(state.prompts_used) / static_cast<double>(examples.size()));
        result.report.metrics.set("time/update", updating.lap());
        return result;
    };
}

}  // namespace reins
