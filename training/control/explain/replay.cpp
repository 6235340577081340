#include "control/explain/replay.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "control/explain/recorded_step.h"
#include "control/preflight/preflight.h"
#include "control/ranks/temporary_ranks.h"
#include "control/runs/run_setup.h"
#include "schema/config/config_file.h"

namespace reins {
namespace {

// The devices, models and memory budget, for the settings of the explained step.
RunPlan plan_ranks(const ReplayPlan& replay) {
    Json document = replay.config_at(replay.step);
    // A fork may have changed the seed, which initializes a new adapter.
    document["seed"] = replay.config_at(replay.recorded.front().step()).at("seed");
    document["rewards"] = Json::array();
    document.erase("environment");  // the records have every result, so no tool runs
    document.erase("eval");
    document["data"].erase("eval");
    RunPlan plan = preflight(document, pinned_models(replay.run)).plan;
    // A replay does not score, generate, evaluate or write, and the ranks check the data that they need.
    constexpr std::array unused = {"rewards", "generation", "eval", "checkpoint", "samples", "data"};
    std::erase_if(plan.problems, [&](const Problem& problem) {
        return problem.level == Problem::Level::Warning ||
               std::ranges::any_of(unused,
                                   [&](const char* section) { return problem.key.starts_with(section); });
    });
    if (!plan.problems.empty()) throw InputError(plan.problems);
    return plan;
}

// A sentence if the step's replay differs from its record by more than another split of the batch would
// explain.
std::string difference_from_record(const StepMetrics& recorded, const StepMetrics& replayed,
                                   bool is_bfloat16) {
    struct Bound {
        const char* metric;
        double relative;
        double absolute;  // a policy loss is often a sum that cancels to 0
    };
    const double rounding = is_bfloat16 ? 0.05 : 1e-3;
    for (const Bound& bound : {Bound{"grad/norm", rounding, 1e-8},
                               {"loss/total", rounding, rounding / 10},
                               {"optimizer/lr", 1e-9, 0}}) {
        const double was = recorded.get(bound.metric).value_or(NAN);
        const double is = replayed.get(bound.metric).value_or(NAN);
        if (std::isfinite(was) ? std::abs(is - was) <= bound.relative * std::abs(was) + bound.absolute
                               : !std::isfinite(is))
            continue;
        return fmt::format(
            "The replay does not match the run, so these results may be wrong: step {} recorded {} {:.6g}, "
            "and its replay has {:.6g}. "
            "The records may have been edited, or other devices, another precision or another version of "
            "Reins may compute differently.",
            recorded.step(), bound.metric, was, is);
    }
    return "";
}

void add_recorded_texts(const ReplayPlan& plan, const ReplayHooks& hooks, Explanation& explanation) {
    std::map<std::string, ExplainedSample*> by_id;
    for (ExplainedSample& sample : explanation.samples) by_id[sample.id] = &sample;
    std::map<int, PromptShare> by_group;
    for (const std::string& line : lines_of_step(plan.run, Stream::Samples, plan.step)) {
        SampleRecord record = sample_from_json(Json::parse(line));
        const auto found = by_id.find(record.id);
        if (found == by_id.end()) continue;
        ExplainedSample& sample = *found->second;
        sample.row = record.row;
        sample.group = record.group;
        sample.prompt = std::move(record.prompt);
        sample.response = std::move(record.response);
        sample.reward = record.reward;
        sample.advantage = record.advantage;
        if (!record.turns.empty()) {
            sample.turns = turn_messages(record.turns);
            sample.turn_stats = turn_stats(record.turns);
        }
        if (!by_group.contains(sample.group))
            by_group[sample.group] = {sample.row, sample.group, hooks.gist(line)};
        by_group[sample.group].share += sample.gradient_share;
    }
    for (auto& [group, prompt] : by_group) explanation.prompts.push_back(std::move(prompt));
    std::ranges::stable_sort(explanation.prompts, std::greater(), &PromptShare::share);
}

std::vector<std::string> explanation_notes(const Explanation& explanation) {
    if (explanation.updates == 0) return {"The step trained on no sample, and made no update."};
    if (!std::isfinite(explanation.gradient_norm))
        return {"The first update's gradient was not finite, so it has no shares."};
    if (explanation.gradient_norm == 0)
        return {
            "The first update's gradient was 0, so it has no shares. Any change comes from later updates, "
            "momentum or weight decay."};
    if (std::ranges::all_of(explanation.terms, [](const TermShare& term) { return term.share == 0; })) {
        return {
            fmt::format("The first update's gradient is mostly rounding error, as when its samples cancel "
                        "each other, so it has no shares. As measured, they sum to {:.3f} instead of 1.",
                        1 - explanation.residual)};
    }
    std::vector<std::string> notes;
    if (explanation.updates > 1) {
        notes.push_back(
            fmt::format("The step made {} updates. The shares are of the first, which trained on {} of the "
                        "{} samples. The tokens' changes are of all updates.",
                        explanation.updates,
                        std::ranges::count(explanation.samples, true, &ExplainedSample::in_first_update),
                        explanation.samples.size()));
    }
    if (!(std::abs(explanation.residual) <= 0.02)) {
        notes.push_back(
            fmt::format("The shares are approximate: as measured they sum to {:.3f}, since rounding is a "
                        "large part of this gradient.",
                        1 - explanation.residual));
    }
    return notes;
}

}  // namespace

std::variant<Explanation, Diagnosis> explain_by_replay(ReplayPlan plan, const ReplayHooks& hooks) {
    ExplainProgress progress{0, static_cast<int>(plan.recorded.size())};
    hooks.on_progress(progress);
    const RunPlan ranks_plan = plan_ranks(plan);
    const Config config = typed_config(ranks_plan.config);
    Launch launch = launch_of(ranks_plan);
    launch.replays = true;
    launch.created = creation_time(plan.run);
    if (plan.checkpoint) launch.checkpoint = fs::absolute(plan.checkpoint->folder());
    for (const auto& [key, model] : ranks_plan.models)
        launch.model_folders[key] = hooks.fetch(model_setting(key), model);

    TemporaryRanks ranks("The replay", config.health, hooks.on_alarm);
    std::optional<Report> report = ranks.start(std::move(launch), ranks_plan.devices);
    plan.checkpoint_lock = {};
    std::string difference;
    double seconds = 0;
    bool is_bfloat16 = config.policy.precision == "bfloat16";
    for (const StepMetrics& recorded : plan.recorded) {
        if (!report) break;
        const int step = recorded.step();
        ReplayStep replayed = recorded_step(plan.run, recorded, plan.config_at(step));
        replayed.explains = step == plan.step;
        report = ranks.execute({.action = RankCommand::Action::Train, .step = step, .replay = replayed});
        if (!report) break;
        is_bfloat16 = is_bfloat16 || plan.history.at(step).at("policy").at("precision") == Json("bfloat16");
        if (difference.empty()) difference = difference_from_record(recorded, report->metrics, is_bfloat16);
        seconds += report->metrics.get("time/step").value_or(0);
        ++progress.replayed;
        hooks.on_progress(progress);
    }
    ranks.end();
    if (!report) return ranks.failure().value();

    auto explanation = report->explanation.get<Explanation>();
    explanation.step = plan.step;
    if (plan.checkpoint) explanation.checkpoint = plan.checkpoint->step();
    explanation.seconds = seconds;
    explanation.check = {.recorded_loss = plan.recorded.back().get("loss/total").value_or(NAN),
                         .replayed_loss = report->metrics.get("loss/total").value_or(NAN),
                         .recorded_grad_norm = plan.recorded.back().get("grad/norm").value_or(NAN),
                         .replayed_grad_norm = report->metrics.get("grad/norm").value_or(NAN),
                         .matches = difference.empty(),
                         .text = difference};
    explanation.notes = explanation_notes(explanation);
    add_recorded_texts(plan, hooks, explanation);
    return explanation;
}

}  // namespace reins
