#include "engine/trainer/trainer.h"

#include <cmath>

#include "base/json/json_fields.h"

#include "engine/trainer/policy_files.h"
#include "engine/trainer/step/stopwatch.h"
#include "schema/config/live_settings.h"
#include "schema/ranks/heartbeat.h"

namespace reins {

// Huge scores overflow the moments, and a checkpoint must still open.
void to_json(Json& json, const RunningMoments& value) {
    json = {{"count", value.count},
            {"mean", number_to_json(value.mean)},
            {"squares", number_to_json(value.squares)}};
}

void from_json(const Json& json, RunningMoments& value) {
    value = {json.at("count").get<int64_t>(), number_from_json(json.at("mean")).value_or(NAN),
             number_from_json(json.at("squares")).value_or(NAN)};
}

REINS_JSON_FIELDS(TrainerState, prompts_used, updates, kl_coef, kl_coef_setting, scores, idle_steps)

Trainer::Trainer(const Launch& launch, Config config, Collectives& collectives)
    : config_(std::move(config)),
      collectives_(collectives),
      models_(load_rank_models(launch, config_, collectives)),
      optimizer_(models_.trained_parameters(), config_.optimizer, models_.policy.placement, collectives) {
    load_data(launch);
    models_.lockstep->send_gradients_to(optimizer_.gradients());
    if (!launch.checkpoint.empty()) {
        const Checkpoint checkpoint(launch.checkpoint);
        checkpoint.state().get_to(state_);
        optimizer_.restore(checkpoint);
        models_.has_been_updated = state_.updates > 0;
    }
    if (state_.kl_coef_setting != config_.algorithm.kl.coef) {
        state_.kl_coef = state_.kl_coef_setting = config_.algorithm.kl.coef;
    }
}

void Trainer::load_data(const Launch& launch) {
    const fs::path folder = policy_tokenizer_folder(launch);
    const ModelInfo& info = models_.policy.info;
    const auto add_prompts = [&](const std::string& name, const Config& set) {
        eval_sets_.emplace_back(
            name, set, PromptMaker(set, folder, models_.tokenizer, info.max_positions, launch.created));
    };
    if (config_.algorithm.spec().is_offline()) {
        Examples examples = load_examples(config_, folder, info, launch.created);
        step_ = make_offline_step(std::move(examples.train), config_, models_, collectives_);
        if (!examples.eval.empty()) eval_sets_.emplace_back("", config_, std::move(examples.eval));
    } else {
        step_ = make_online_step(launch, config_, models_, collectives_);
        if (config_.data.eval) add_prompts("", config_);
    }
    for (const Config& set : config_.eval_sets) {
        if (set.rewards.empty()) {
            eval_sets_.emplace_back(set.name, set, load_eval_examples(set, folder, info, launch.created));
        } else {
            add_prompts(set.name, set);
        }
    }
}

void Trainer::change_settings(const std::map<std::string, double>& changes) {
    if (const auto lr = changes.find("optimizer.lr"); lr != changes.end()) config_.optimizer.lr = lr->second;
    if (const auto kl = changes.find("algorithm.kl.coef"); kl != changes.end())
        state_.kl_coef = state_.kl_coef_setting = config_.algorithm.kl.coef = kl->second;
    for (size_t r = 0; r < config_.rewards.size(); ++r) {
        const auto weight = changes.find(weight_key(r));
        if (weight == changes.end()) continue;
        config_.rewards[r].weight = weight->second;
        models_.rewards.at("").set_weight(r, weight->second);
        for (Config& set : config_.eval_sets) {
            const bool inherits = r < set.rewards.size() && set.rewards[r].key == config_.rewards[r].key;
            if (inherits) set.rewards[r].weight = weight->second;
        }
    }
}

Report Trainer::train(int step) {
    Stopwatch step_timer;
    Updates updates(step, state_.updates, config_, models_, optimizer_, collectives_);
    StepResult result = step_(step, state_, updates);
    Report& report = result.report;
    report.metrics.update(updates.metrics());
    if (updates.skipped() > 0) {
        report.warnings.push_back(c10::str("Step ", step, " skipped ", updates.skipped(),
                                           " updates whose gradient was not finite."));
    }
    state_.updates += updates.applied();
    if (!result.all_masked) count_idle_step(updates);

    const double seconds = step_timer.lap();
    heartbeat::set_speed(static_cast<double>(result.own_tokens) / seconds);
    report.metrics.set("time/step", seconds);
    report.metrics.set("time/tokens_per_second", static_cast<double>(result.tokens) / seconds);
    // Outside time/step, so that the time between two steps has the whole cost of recording.
    for (const std::vector<SampleRecord>& batch : result.records) report.samples.push_back(batch_of(batch));
    return std::move(report);
}

void Trainer::count_idle_step(const Updates& updates) {
    constexpr int max_idle_steps = 3;
    state_.idle_steps = updates.applied() > 0 ? 0 : state_.idle_steps + 1;
    if (state_.idle_steps < max_idle_steps) return;
    throw std::runtime_error(
        c10::str(max_idle_steps, " steps in a row made no update, since ",
                 updates.skipped() == 0 ? "no sample got a finite reward. Try the rewards with `reins score`."
                 : config_.algorithm.spec().is_offline()
                     ? "the gradient was not finite. Lower optimizer.lr."
                     : "the gradient was not finite. Lower optimizer.lr, or set algorithm.score.clip."));
}

Report Trainer::evaluate(int step) {
    Report report;
    for (const EvalSet& set : eval_sets_) set.evaluate(step, models_, collectives_, report);
    return report;
}

ShardContents Trainer::checkpoint_contents() const {
    ShardContents contents = optimizer_.checkpoint_contents();
    contents.state = state_;
    if (!models_.adapter_config.is_null()) contents.state["adapter"] = models_.adapter_config;
    return contents;
}

}  // namespace reins
