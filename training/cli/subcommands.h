// The commands that register their own flags, and the plumbing that they share.
#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace reins {

inline constexpr const char* kRunHelp = "A run's folder, or its name in the runs folder";

// Parsing a command sets `chosen` to its action.
void add_checkpoint_commands(CLI::App& app, std::function<int()>& chosen);
// Reads the option --host of `app`.
void add_download_commands(CLI::App& app, std::function<int()>& chosen);
void add_explain_command(CLI::App& app, std::function<int()>& chosen);
void add_prompts_command(CLI::App& app, std::function<int()>& chosen);
void add_report_command(CLI::App& app, std::function<int()>& chosen);
void add_rescore_command(CLI::App& app, std::function<int()>& chosen);
void add_reweight_command(CLI::App& app, std::function<int()>& chosen);
void add_samples_command(CLI::App& app, std::function<int()>& chosen);
void add_tag_command(CLI::App& app, std::function<int()>& chosen);

// For `--host NAME report …`: collects the runs there, and writes the page on this machine. Returns the exit
// status, or nothing if the arguments name no local --out.
std::optional<int> report_from_host(std::vector<std::string> arguments);

// Adds a command whose first argument, RUN, goes into `flags->run`. Its action is `action(*flags)`.
template <typename Flags, typename Action>
CLI::App* add_run_command(CLI::App& app, std::function<int()>& chosen, const char* name, const char* help,
                          const std::shared_ptr<Flags>& flags, Action action) {
    CLI::App* command = app.add_subcommand(name, help);
    command->callback([&chosen, flags, action] { chosen = [flags, action] { return action(*flags); }; });
    command->add_option("RUN", flags->run, kRunHelp)->required();
    return command;
}

}  // namespace reins
