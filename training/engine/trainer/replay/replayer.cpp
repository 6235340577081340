#include "engine/trainer/replay/replayer.h"

#include <numeric>

#include "engine/trainer/policy_files.h"
#include "engine/trainer/replay/recorded_batch.h"
#include "engine/trainer/step/advantages.h"
#include "engine/trainer/step/stopwatch.h"
#include "schema/ranks/heartbeat.h"

namespace reins {
namespace {

Config without_user_code(Config config) {
    config.rewards.clear();
    config.eval_sets.clear();
    config.environment.reset();
    return config;
}

}  // namespace

Replayer::Replayer(const Launch& launch, const Config& config, Collectives& collectives)
    : launch_(launch),
      collectives_(collectives),
      models_(load_rank_models(launch, without_user_code(config), collectives)),
      optimizer_(models_.trained_parameters(), config.optimizer, models_.policy.placement, collectives),
      float32_policy_(models_, launch, config, collectives) {
    models_.lockstep->send_gradients_to(optimizer_.gradients());
    if (launch.checkpoint.empty()) return;
    const Checkpoint checkpoint(launch.checkpoint);
    checkpoint.state().get_to(state_);
    optimizer_.restore(checkpoint);
}

Report Replayer::replay(int step, const ReplayStep& recorded) {
    // Until the records have been checked, an InputError is the user's to fix, as at a run's start.
    heartbeat::enter_phase("load");
    const Config config = typed_config(recorded.config);
    const bool is_offline = config.algorithm.spec().is_offline();
    if (is_offline) load_examples_of(recorded.config, config);

    Stopwatch stopwatch;
    optimizer_.configure(config.optimizer);
    Updates updates(step, state_.updates, config, models_, optimizer_, collectives_);
    std::optional<StepExplainer> explainer;
    const Explain explain = [&](TrainedSamples samples) {
        explainer.emplace(std::move(samples), float32_policy_, config);
        updates.inspect_first_gradient(
            [&](double norm) { explainer->measure_shares(optimizer_.gradients(), norm); });
    };
    is_offline ? replay_offline(step, recorded, config, updates, explain)
               : replay_online(step, recorded, config, updates, explain);
    state_.updates += updates.applied();

    Report report{.metrics = updates.metrics()};
    if (recorded.explains) {
        Explanation explanation = explainer ? explainer->finish(models_.tokenizer) : Explanation();
        explanation.updates = updates.applied() + updates.skipped();
        if (collectives_.rank() == 0) report.explanation = explanation;
    }
    report.metrics.set("time/step", stopwatch.lap());
    return report;
}

void Replayer::replay_online(int step, const ReplayStep& recorded, const Config& config, Updates& updates,
                             const Explain& explain) {
    std::vector<Experience> samples =
        recorded_experiences(recorded.samples, step, config, models_, collectives_);
    heartbeat::enter_phase("update");
    const RunningMoments earlier_scores = state_.scores;
    add_advantages(samples, config, recorded.kl_coef, state_.scores);
    if (auto batches = mini_batches(samples, step, config); recorded.explains && !batches.empty()) {
        std::vector<const Experience*>& first = batches.front();
        std::ranges::sort(first);
        TrainedSamples trained{.terms =
                                   online_terms(samples, first, config, recorded.kl_coef, earlier_scores)};
        for (size_t i = 0; i < samples.size(); ++i) {
            if (samples[i].advantages.empty()) continue;
            if (std::ranges::binary_search(first, &samples[i])) trained.first.push_back(trained.ids.size());
            trained.ids.push_back(recorded.samples[i].id);
            trained.texts.push_back(static_cast<const Trajectory&>(samples[i]));
        }
        explain(std::move(trained));
    }
    train_on_samples(samples, step, recorded.kl_coef, config, models_, collectives_, updates);
}

void Replayer::replay_offline(int step, const ReplayStep& recorded, const Config& config, Updates& updates,
                              const Explain& explain) {
    const std::vector<const Example*> rows = recorded_examples(recorded.samples, examples_, config);
    heartbeat::enter_phase("update");
    if (recorded.explains) {
        const auto first = std::span(rows).first(std::min<size_t>(config.batch.mini, rows.size()));
        TrainedSamples trained{.first = std::vector<size_t>(first.size() * rows.front()->texts.size())};
        std::iota(trained.first.begin(), trained.first.end(), size_t{0});
        for (const Trajectory* text : trajectories_of(rows)) trained.texts.push_back(*text);
        std::vector<double> rewards;
        for (const RecordedSample& record : recorded.samples) {
            trained.ids.push_back(record.id);
            if (rewards.size() < trained.first.size()) rewards.push_back(record.reward);
        }
        trained.terms = offline_terms(first, rewards, config);
        explain(std::move(trained));
    }
    train_on_examples(rows, step, config, models_, collectives_, updates);
}

// A resume may have changed the data between two replayed steps.
void Replayer::load_examples_of(const Json& document, Config config) {
    if (std::exchange(examples_settings_, document.at("data")) == document.at("data")) return;
    config.data.eval.reset();
    config.data.holdout = 0;
    examples_ =
        load_examples(config, policy_tokenizer_folder(launch_), models_.policy.info, launch_.created).train;
}

}  // namespace reins
