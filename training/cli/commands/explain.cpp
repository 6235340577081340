// `reins explain`: which samples, prompts and rewards caused a step's update, and what the step taught.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <iostream>
#include <memory>

#include "analysis/index/record_reader.h"
#include "cli/fetch.h"
#include "cli/quoted_start.h"
#include "cli/subcommands.h"
#include "cli/terminal.h"
#include "control/explain/kept_results.h"
#include "control/explain/replay.h"
#include "schema/ranks/launcher.h"

namespace reins {
namespace {

struct ExplainFlags {
    std::string run;
    int step = 0;
    std::vector<std::string> assignments;
    bool plan_only = false;
    bool json = false;
};

ExplainPlan plan_reply(const ReplayPlan& plan) {
    return {.step = plan.step,
            .checkpoint = plan.checkpoint ? std::optional(plan.checkpoint->step()) : std::nullopt,
            .steps = static_cast<int>(plan.recorded.size()),
            .seconds = plan.estimated_seconds()};
}

std::string describe_replay(const ExplainPlan& plan) {
    return fmt::format(
        "Replaying {} step{} from {}, which will take about {}.", plan.steps, plan.steps == 1 ? "" : "s",
        plan.checkpoint ? fmt::format("the checkpoint of step {}", *plan.checkpoint) : "the starting model",
        format_duration(std::max(1.0, plan.seconds)));
}

void print_explanation(const Explanation& explanation) {
    for (const ExplainedSample& sample : explanation.samples) std::cout << to_line(sample);
    std::cout.flush();

    constexpr size_t max_prompts = 10;
    std::cerr << fmt::format("Shares of step {}'s gradient, whose norm is {:.4g}{}\nBy reward and term:\n",
                             explanation.step, explanation.gradient_norm,
                             explanation.updates > 1 ? " in the first update" : "");
    const auto percent = [](double share) { return std::abs(share) < 5e-4 ? 0.0 : 100 * share; };  // no -0.0
    for (const TermShare& term : explanation.terms)
        std::cerr << fmt::format("{:9.1f}%  {}{}\n", percent(term.share),
                                 term.kind == TermKind::Reward ? "reward " : "", term.name);
    std::vector<PromptShare> prompts = explanation.prompts;
    std::erase_if(prompts,
                  [&](const PromptShare& prompt) { return !is_in_first_update(explanation, prompt); });
    std::cerr << (prompts.size() > max_prompts
                      ? fmt::format("By prompt, the largest {} of {}:\n", max_prompts, prompts.size())
                      : "By prompt:\n");
    std::ranges::stable_sort(prompts, std::greater(),
                             [](const PromptShare& prompt) { return std::abs(prompt.share); });
    prompts.resize(std::min(prompts.size(), max_prompts));
    for (const PromptShare& prompt : prompts)
        std::cerr << fmt::format("{:9.1f}%  row {}: {}\n", percent(prompt.share), prompt.row,
                                 quoted_start(prompt.prompt));
    for (const std::string& note : explanation.notes) std::cerr << "note: " << note << '\n';
    const ReplayCheck& check = explanation.check;
    std::cerr << (check.matches
                      ? fmt::format(
                            "The replay matches the recorded loss, {:.4g}, and gradient norm, {:.4g}{}.\n",
                            check.recorded_loss, check.recorded_grad_norm,
                            explanation.updates > 1 ? ", which are means over the updates" : "")
                      : "warning: " + check.text + '\n');
}

std::variant<Explanation, Diagnosis> replay_with_progress(const RunFolder& run, const ExplainFlags& flags) {
    if (const std::optional<RankInfo> rank_info = launcher_rank_info(); rank_info && rank_info->ranks > 1) {
        throw InputError("",
                         fmt::format("Under {}, each process would replay on its own.", rank_info->launcher),
                         "Run it once, on one machine, with --set devices.ranks=auto.");
    }
    ReplayPlan plan = plan_replay(run, flags.step, flags.assignments, true);
    Terminal terminal;
    if (!flags.json) terminal.print_line(describe_replay(plan_reply(plan)));
    const auto show_progress = [&](const ExplainProgress& progress) {
        if (flags.json) {
            std::cout << to_line(progress) << std::flush;
        } else if (terminal.is_interactive()) {
            terminal.show_line(fmt::format("Replayed {} of {} steps", progress.replayed, progress.steps));
        }
    };
    return explain_by_replay(
        std::move(plan),
        {.fetch = [](const std::string& setting,
                     const PlannedModel& model) { return fetch_with_progress(setting, model); },
         .on_progress = show_progress,
         .on_alarm =
             [&](const Diagnosis& alarm) { terminal.print_line("diagnosis: " + format_diagnosis(alarm)); },
         .gist = index::prompt_gist});
}

int explain_command(const ExplainFlags& flags) {
    const RunFolder run = RunFolder::open(flags.run);
    check_replay_request(run, flags.step, flags.assignments);
    const fs::path file = explanation_file(run, flags.step, flags.assignments);
    std::optional<Explanation> explanation = kept_explanation(file);
    if (flags.plan_only) {
        std::cout << to_line(explanation
                                 ? ExplainPlan{.step = flags.step,
                                               .checkpoint = explanation->checkpoint,
                                               .steps = flags.step - explanation->checkpoint.value_or(0),
                                               .kept = true}
                                 : plan_reply(plan_replay(run, flags.step, flags.assignments, false)));
        return 0;
    }
    if (explanation && !flags.json) std::cerr << "This result was kept from an earlier replay.\n";
    if (!explanation) {
        std::variant<Explanation, Diagnosis> outcome = replay_with_progress(run, flags);
        if (const auto* failure = std::get_if<Diagnosis>(&outcome)) {
            std::cerr << "error: " << format_diagnosis(*failure) << '\n';
            return failure->exit_status();
        }
        explanation = std::get<Explanation>(std::move(outcome));
        // A mismatch is not kept, so that the replay is repeated once its cause is fixed.
        try {
            if (explanation->check.matches) keep_explanation(file, *explanation);
        } catch (const std::system_error& error) {
            explanation->notes.push_back(fmt::format("The result could not be kept in {}: {}.",
                                                     file.parent_path().string(), error.code().message()));
        }
    }
    if (flags.json) {
        std::cout << to_line(*explanation);
    } else {
        print_explanation(*explanation);
    }
    return 0;
}

}  // namespace

void add_explain_command(CLI::App& app, std::function<int()>& chosen) {
    const auto flags = std::make_shared<ExplainFlags>();
    CLI::App* command = add_run_command(app, chosen, "explain",
                                        "Replay a step, and print each sample's share of its gradient", flags,
                                        explain_command);
    command->add_option("--step", flags->step, "The training step to explain")->required();
    command
        ->add_option("--set", flags->assignments,
                     "Replay on other devices: KEY=VALUE, such as devices.ranks=2. Can be repeated")
        ->allow_extra_args(false);
    command->add_flag("--plan", flags->plan_only,
                      "Only print where the replay starts and how long it takes, as JSON");
    command->add_flag("--json", flags->json,
                      "Print the progress, and then the whole result as one JSON line");
}

}  // namespace reins
