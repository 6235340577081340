// `reins reweight`: shows how other reward weights would reorder a run's recorded groups.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>
#include <memory>

#include "analysis/samples/request_handler.h"
#include "base/counting.h"
#include "cli/commands/sample_flags.h"
#include "cli/quoted_start.h"
#include "cli/subcommands.h"
#include "schema/config/live_settings.h"

namespace reins {
namespace {

struct ReweightFlags {
    std::string run;
    std::vector<std::string> assignments;
    std::optional<std::string> steps;
    int examples = 3;
    bool json = false;
};

std::string before_and_after(std::optional<double> before, std::optional<double> after) {
    const auto text = [](std::optional<double> value) {
        return value ? fmt::format("{:.3g}", *value) : "none";
    };
    return text(before) + " -> " + text(after);
}

void print_reweighted_group(const index::ReweightedGroup& group) {
    const auto print_line = [](const auto&... cells) {
        std::cout << fmt::format("  {:<10}{:<20}{:<20}{}\n", cells...);
    };
    std::cout << fmt::format("\nStep {}: {}\n", group.step,
                             quoted_start(group.samples.front().row.value("gist", "")));
    print_line("place", "reward", "advantage", "response");
    for (const auto& [row, before, after] : group.samples) {
        print_line(before_and_after(before.place, after.place), before_and_after(before.reward, after.reward),
                   before_and_after(before.advantage, after.advantage),
                   quoted_start(row.value("response", "")));
    }
}

void print_reweighting(const index::ReweightReply& reply) {
    for (size_t r = 0; r < reply.before.weights.size(); ++r) {
        const auto& [name, weight] = reply.before.weights[r];
        std::cout << fmt::format("Weight of {}: {} -> {}\n", name, weight, reply.after.weights[r].second);
    }
    if (reply.skipped > 0)
        std::cout << fmt::format("Skipped {} recorded with other rewards.\n",
                                 counted(reply.skipped, "group"));
    if (reply.groups == 0) {
        std::cout << "There is no group to compare: that needs a training step with several responses to a "
                     "prompt.\n";
        return;
    }
    std::cout << fmt::format("Groups in another order: {} of {}\n", reply.reordered, reply.groups)
              << fmt::format("Groups with another best response: {} of {}\n", reply.best_changed,
                             reply.groups);
    if (reply.flipped)
        std::cout << fmt::format("Advantages that flip sign: {} of {}\n", *reply.flipped, reply.samples);
    std::cout << fmt::format("Groups with all scores equal: {} -> {}\n", reply.before.tied, reply.after.tied);
    if (reply.before.unscored + reply.after.unscored > 0)
        std::cout << fmt::format("Samples with no reward: {} -> {}\n", reply.before.unscored,
                                 reply.after.unscored);
    std::ranges::for_each(reply.examples, print_reweighted_group);
}

int reweight_command(const ReweightFlags& flags) {
    index::ReweightRequest request{
        .weights = parse_live_change(flags.assignments), .limit = flags.examples, .max_chars = 0};
    if (flags.steps) request.filter["step"] = range_from_flag("--step", *flags.steps);
    index::SampleIndex samples(RunFolder::open(flags.run));
    index::ReweightReply reply;
    SampleQueryFlags().with_full_index(
        samples, [&] { index::RequestHandler(samples, {}).handle(request, false).get_to(reply); });
    if (flags.json) {
        std::cout << to_line(reply);
    } else {
        print_reweighting(reply);
    }
    return 0;
}

}  // namespace

void add_reweight_command(CLI::App& app, std::function<int()>& chosen) {
    const auto flags = std::make_shared<ReweightFlags>();
    CLI::App* command = add_run_command(app, chosen, "reweight",
                                        "Show how other reward weights would reorder the recorded groups",
                                        flags, reweight_command);
    command
        ->add_option("KEY=VALUE", flags->assignments,
                     "rewards.N.weight or rewards.NAME.weight, and the weight to try")
        ->required();
    command->add_option("--step", flags->steps, "A step, or a range: LOW:HIGH, LOW: or :HIGH")
        ->type_name("RANGE");
    command->add_option("--examples", flags->examples, "How many of the most affected groups to print")
        ->check(CLI::Range(0, 2000));
    command->add_flag("--json", flags->json, "Print one JSON object");
}

}  // namespace reins
