// Checks each of eval.sets as a configuration of its own, and reports its problems under the set's settings.
#include <fmt/format.h>

#include <algorithm>

#include "control/preflight/inspection.h"
#include "formats/tokenizers/stops.h"
#include "schema/config/eval_sets.h"

namespace reins {
namespace {

Inspection inspect_set(const Inspection& run, const Config& config, const std::string& key) {
    Inspection set = run;
    set.config = config;
    set.config.data.train = {};
    set.set_prefix = key + ".";
    set.plan.data.erase("eval");
    const bool has_own_rewards = !config.rewards.empty() && config.rewards.front().key.starts_with(key);
    if (has_own_rewards) {
        set.valid_rewards.clear();
        check_rewards(set);
    }
    if (const auto& policy = set.policy) {
        set.attempt("generation.stop_tokens", [&] {
            stop_token_set(policy->info.eos_token_ids, policy->tokenizer, config.generation.stop_tokens);
        });
    }
    if (!set.is_refused(key + ".template") && !set.is_refused(key + ".generation.second_pass"))
        check_data(set);
    check_templates(set);
    if (has_own_rewards) try_rewards(set);
    return set;
}

void report_for_set(Inspection& run, const Config& set, Problem problem) {
    const auto is_known = [&](const Problem& known) { return describe(known) == describe(problem); };
    // A set may hold only one kind of the run's prompts.
    const bool is_idle_reward = problem.key.starts_with("rewards[") && problem.key.ends_with("].when");
    const bool misses_a_refused_reward =
        problem.key == "rewards" && run.is_refused(fmt::format("{}{}.rewards", kEvalSetPrefix, set.name));
    if (is_idle_reward || misses_a_refused_reward || std::ranges::any_of(run.plan.problems, is_known)) return;
    if (problem.key == "data.max_prompt_tokens" && set.algorithm.spec().is_offline())
        problem.key = "data.max_tokens";
    // A suggested fix to one of the run's own settings would change its training too.
    if (!problem.key.starts_with(kEvalSetPrefix)) problem.assignments.clear();
    problem.key = eval_set_key_for(run.plan.config, set.name, problem.key);
    if (!problem.key.starts_with(kEvalSetPrefix))
        problem.message.insert(0, fmt::format("In the eval set {}: ", set.name));
    run.report(std::move(problem));
}

void check_set(Inspection& run, const Config& config) {
    const std::string key = std::string(kEvalSetPrefix) + config.name;
    const Inspection set = inspect_set(run, config, key);
    for (const Problem& problem : std::span(set.plan.problems).subspan(run.plan.problems.size()))
        report_for_set(run, config, problem);
    run.plan.config["eval"] = set.plan.config["eval"];
    run.plan.models = set.plan.models;
    run.workload = set.workload;
    if (!set.plan.data.contains("eval")) return;
    run.plan.data[key] = set.plan.data["eval"];
    if (run.plan.data.contains("train") &&
        run.plan.data["train"]["sha256"] == set.plan.data["eval"]["sha256"]) {
        run.report({key + ".data", "These are the training rows, so the evaluation shows nothing new.",
                    "Use different rows.", kWarning});
    }
}

}  // namespace

void check_eval_sets(Inspection& inspection) {
    // Parsed again, to include what the earlier checks have resolved.
    for (const Config& set : typed_config(inspection.plan.config).eval_sets) check_set(inspection, set);
}

}  // namespace reins
