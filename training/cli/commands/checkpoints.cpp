// `reins checkpoints` and `reins delete-checkpoint`.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <iostream>
#include <memory>

#include "assets/checkpoints/checkpoint_list.h"
#include "assets/checkpoints/retention.h"
#include "base/problem.h"
#include "cli/subcommands.h"
#include "control/runs/checkpoint_deletion.h"
#include "schema/run/watched_run.h"

namespace reins {
namespace {

struct CheckpointFlags {
    std::string run;
    std::optional<std::string> step;
    bool as_json = false;
    bool check_only = false;
    bool force = false;
};

void print_checkpoint_table(const std::vector<ListedCheckpoint>& checkpoints) {
    const std::vector<std::string> names = comparison_metrics(checkpoints);
    std::cout << fmt::format("{:>8}  {:>11}{:>10}\n", "STEP", fmt::join(names, "  "), "SIZE");
    for (const ListedCheckpoint& each : checkpoints) {
        std::cout << fmt::format("{:>8}", each.step);
        for (const std::string& name : names) {
            const std::optional<double> value = each.metric(name);
            std::cout << fmt::format("  {:>{}}", value ? fmt::format("{:.4g}", *value) : "-",
                                     std::max<size_t>(name.size(), 11));
        }
        const std::string marks = each.marks();
        std::cout << fmt::format("{:>10}{}{}\n", format_bytes(each.bytes), marks.empty() ? "" : "  ", marks);
    }
    for (const ListedCheckpoint& each : checkpoints) {
        if (!each.problem.empty()) std::cerr << "warning: " << each.problem << '\n';
    }
}

int checkpoints_command(const CheckpointFlags& flags) {
    const RunFolder run = RunFolder::open(flags.run);
    refuse_if_watched(run);
    std::vector<ListedCheckpoint> checkpoints = list_checkpoints(run);
    if (flags.step) {
        const int chosen = resolve_checkpoint_step(run, flags.step);
        std::erase_if(checkpoints, [&](const ListedCheckpoint& each) { return each.step != chosen; });
    }
    if (flags.as_json) {
        std::cout << to_line(checkpoints);
    } else if (checkpoints.empty()) {
        std::cerr << "The run has no checkpoint. While it is live, `reins checkpoint` saves one.\n";
    } else {
        print_checkpoint_table(checkpoints);
    }
    return 0;
}

int delete_checkpoint_command(const CheckpointFlags& flags) {
    const RunFolder run = RunFolder::open(flags.run);
    if (!flags.step)
        throw InputError("", "No checkpoint is named.",
                         "Pass RUN@STEP; `reins checkpoints` lists the steps.");
    const int step = resolve_checkpoint_step(run, flags.step);
    const std::vector<std::string> consequences = deletion_consequences(run, step);
    if (flags.check_only) {
        for (const std::string& consequence : consequences) std::cout << consequence << '\n';
        return 0;
    }
    if (!consequences.empty() && !flags.force)
        throw InputError("", fmt::format("{}", fmt::join(consequences, " ")),
                         "Add --force to delete it anyway.");
    delete_checkpoint_safely(run, step);
    std::cerr << fmt::format("Deleted the checkpoint of step {}.\n", step);
    return 0;
}

}  // namespace

void add_checkpoint_commands(CLI::App& app, std::function<int()>& chosen) {
    const auto flags = std::make_shared<CheckpointFlags>();
    const auto add = [&](const char* name, const char* help, int (*action)(const CheckpointFlags&)) {
        CLI::App* command = add_run_command(app, chosen, name, help, flags, action);
        command->add_option("--step", flags->step, "A checkpoint's step, or `best` by eval result");
        return command;
    };
    add("checkpoints", "List a run's checkpoints, with their metrics and sizes", checkpoints_command)
        ->add_flag("--json", flags->as_json, "Print JSON");
    CLI::App* deletion =
        add("delete-checkpoint", "Delete a checkpoint permanently", delete_checkpoint_command);
    deletion->add_flag("--check", flags->check_only, "Only print what else would be lost");
    deletion->add_flag("--force", flags->force,
                       "Delete it even if it is the last one, or a queued run uses it");
}

}  // namespace reins
