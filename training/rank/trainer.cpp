#include "rank/trainer.h"

#include "contract/json_fields.h"
#include "contract/metrics.h"
#include "contract/pulse.h"
#include "rank/stopwatch.h"
#include "rank/update.h"

namespace reins {

REINS_JSON_FIELDS(Moments, count, mean, squares)
REINS_JSON_FIELDS(TrainerState, prompts_used, updates, kl_coef, kl_coef_setting, scores, idle_steps)

namespace {

constexpr int kMostIdleSteps = 3;

std::vector<UsableRow> rows_in(const std::optional<fs::path>& file, const Config& config,
                               const PromptMaker& maker) {
    if (!file) return {};
    return load_prompts(*file, config.data, maker).rows;
}

// The texts have no figures, so that the supervisor can say each once. The metrics have the counts.
std::vector<std::string> sample_warnings(const Json& metrics, std::vector<std::string> warnings) {
    if (metrics["prompt/cut"] != 0) {
        warnings.emplace_back(
            "Some prompts lose text from their start to fit their limit. prompt/cut counts them.");
    }
    if (metrics["reward/cut"] != 0) {
        warnings.emplace_back(
            "Some texts are longer than a reward model can read, and lose tokens from their start. "
            "reward/cut "
            "counts them. Lower data.max_prompt_tokens or generation.max_new_tokens to avoid it.");
    }
    if (metrics["reward/unscored"] != 0) {
        warnings.emplace_back(
            "Some samples got no reward, and are left out of training. reward/unscored counts them.");
    }
    return warnings;
}

}  // namespace

Trainer::Trainer(const Launch& launch, Config config, Collectives& collectives)
    : config_(std::move(config)),
      collectives_(collectives),
      actors_(load_actors(launch, config_, collectives)),
      optimizer_(actors_.trained_parameters(), config_.optimizer, actors_.policy.placement.partition,
                 collectives),
      maker_(config_, launch.model_folders.at("policy"), actors_.tokenizer, actors_.policy.info.context,
             launch.created),
      train_rows_(rows_in(config_.data.train, config_, maker_)),
      eval_rows_(rows_in(config_.data.eval, config_, maker_)),
      order_(std::ssize(train_rows_), config_.seed, config_.data.shuffle) {
    actors_.lockstep->send_gradients_to(optimizer_.gradients());
    if (!launch.checkpoint.empty()) {
        const Checkpoint checkpoint(launch.checkpoint);
        checkpoint.state().get_to(state_);
        optimizer_.restore(checkpoint);
        actors_.policy.output_head->refresh();
    }
    if (state_.kl_coef_setting != config_.algorithm.kl.coef) {
        state_.kl_coef = state_.kl_coef_setting = config_.algorithm.kl.coef;
    }
}

Report Trainer::train(int step) {
    Stopwatch whole_step;
    RolloutPlan plan{Split::Train, step, {}, config_.batch.samples_per_prompt};
    for (int i = 0; i < config_.batch.prompts; ++i)
        plan.rows.push_back(&train_rows_[order_.at(state_.prompts_used + i)]);
    RolloutResult rollout = roll_out(plan, config_, maker_, actors_, collectives_);
    state_.prompts_used += config_.batch.prompts;
    std::vector<Experience>& samples = rollout.all.samples;

    pulse::enter_phase("update");
    Stopwatch updating;
    const double lr = learning_rate(step, config_.steps, config_.optimizer);
    add_advantages(samples, config_.algorithm, state_.kl_coef, state_.scores);
    const UpdateResult update =
        update_policy(samples, {step, lr, state_.updates}, config_, actors_, optimizer_, collectives_);

    Report report{.metrics = sample_metrics(samples, config_.rewards)};
    report.metrics["kl/coef"] = number_to_json(state_.kl_coef);
    report.metrics.update(update.metrics);
    report.metrics["optimizer/lr"] = lr;
    report.metrics.update(Json(rollout.all.seconds));
    report.metrics["time/update"] = updating.lap();
    report.samples = {rollout.record_lines(config_.rewards)};
    report.warnings = sample_warnings(report.metrics, rollout.warnings);
    if (update.skipped > 0) {
        report.warnings.push_back(
            c10::str("Step ", step, " skipped ", update.skipped, " updates whose gradient was not finite."));
    }

    state_.updates += update.applied;
    state_.idle_steps = update.applied > 0 ? 0 : state_.idle_steps + 1;
    if (state_.idle_steps >= kMostIdleSteps) {
        throw std::runtime_error(
            c10::str(kMostIdleSteps, " steps in a row made no update, since ",
                     update.skipped > 0
                         ? "the gradient was not finite. Lower optimizer.lr, or set algorithm.score.clip."
                         : "no sample got a finite reward. Try the rewards with `reins score`."));
    }
    if (const double kl = *number_from_json(report.metrics["kl/sequence"]); std::isfinite(kl)) {
        state_.kl_coef = next_kl_coef(state_.kl_coef, kl, config_.trained_samples(), config_.algorithm.kl);
    }

    const double seconds = whole_step.lap();
    const auto speed = [&](Share share) {
        size_t tokens = 0;
        for (int64_t i = share.begin; i < share.end; ++i) tokens += samples[i].response.size();
        return static_cast<double>(tokens) / seconds;
    };
    pulse::set_speed(speed(rollout.mine));
    report.metrics["time/step"] = seconds;
    report.metrics["time/tokens_per_second"] = speed({0, std::ssize(samples)});
    return report;
}

Report Trainer::evaluate(int step) {
    RolloutPlan plan{Split::Eval, step, {}, config_.eval_samples_per_prompt};
    for (const UsableRow& row : eval_rows_) plan.rows.push_back(&row);
    const RolloutResult rollout = roll_out(plan, config_, maker_, actors_, collectives_);
    const Json metrics = sample_metrics(rollout.all.samples, config_.rewards);
    Report report{.samples = {rollout.record_lines(config_.rewards)},
                  .warnings = sample_warnings(metrics, rollout.warnings)};
    for (const auto& [name, value] : metrics.items()) report.metrics[std::string(kEvalPrefix) + name] = value;
    return report;
}

Report Trainer::save(const fs::path& folder) const {
    pulse::enter_phase("checkpoint");
    CheckpointPart part = optimizer_.save(folder);
    part.state = state_;
    if (!actors_.adapter_config.is_null()) part.state["adapter"] = actors_.adapter_config;
    return {.details = part};
}

}  // namespace reins
