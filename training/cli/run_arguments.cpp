#include "cli/run_arguments.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "assets/checkpoints/checkpoint.h"
#include "assets/checkpoints/retention.h"
#include "base/problem.h"
#include "schema/hosts/hosts.h"

namespace reins {
namespace {

int named_checkpoint(const RunName& name) {
    try {
        return resolve_checkpoint_step(RunFolder::open(name.run), name.step);
    } catch (const InputError& error) {
        throw InputError("", error.problems().front().message, error.problems().front().fix);
    }
}

void pass_as_step(CLI::App& command, const RunName& name, const std::string& step) {
    for (const char* flag : {"--step", "--before"}) {
        const CLI::Option* given = command.get_option_no_throw(flag);
        if (given == nullptr || given->empty()) continue;
        throw InputError(flag, fmt::format("{}@{} already names a step.", name.run, step),
                         fmt::format("Remove {} or @{}.", flag, step));
    }
    // A number need not be a checkpoint's: `samples` and `explain` accept any step.
    command.get_option("--step")
        ->add_result(step == "best" ? std::to_string(named_checkpoint(name)) : step)
        ->run_callback();
}

void check_whole_run_command(const std::string& command, const RunName& name, const std::string& step) {
    if (command == "resume") {
        const int chosen = named_checkpoint(name);
        if (chosen == checkpoint_steps(RunFolder::open(name.run)).back()) return;
        throw InputError("", fmt::format("A run resumes from its last checkpoint, not from step {}.", chosen),
                         fmt::format("Use `reins fork {}@{}`, which keeps the later steps.", name.run, step));
    }
    if (survives_disconnect(command, "")) {
        throw InputError("", fmt::format("`reins {}` changes a whole run, not one checkpoint.", command),
                         command == "trash"
                             ? fmt::format("Remove @{}, or use `reins delete-checkpoint`.", step)
                             : fmt::format("Remove @{}.", step));
    }
    std::cerr << fmt::format("note: `reins {}` covers the whole run, not only its checkpoint of step {}.\n",
                             command, named_checkpoint(name));
}

std::string run_without_step(CLI::App& command, const std::string& argument) {
    const RunName name = split_run_name(argument);
    if (!name.step) return argument;
    const std::string& step = *name.step;
    if (step != "best" && (step.empty() || step.find_first_not_of("0123456789") != std::string::npos)) {
        throw InputError("", fmt::format("\"{}\" after {}@ is not a step.", step, name.run),
                         "Use a step's number, or best.");
    }
    if (command.get_name() == "report") return argument;  // each of its runs has a step of its own
    if (command.get_option_no_throw("--step") != nullptr) {
        pass_as_step(command, name, step);
    } else {
        check_whole_run_command(command.get_name(), name, step);
    }
    return name.run;
}

}  // namespace

void accept_checkpoint_names(CLI::App& app) {
    for (CLI::App* command : app.get_subcommands({})) {
        if (CLI::Option* run = command->get_option_no_throw("RUN"))
            run->transform([command](const std::string& text) { return run_without_step(*command, text); });
        accept_checkpoint_names(*command);
    }
}

}  // namespace reins
