// Commands on an existing run: status, pause, checkpoint, stop, pin and export.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>

#include "assets/checkpoints/checkpoint.h"
#include "assets/checkpoints/retention.h"
#include "assets/export/export.h"
#include "assets/export/run_export.h"
#include "cli/commands.h"
#include "cli/control.h"
#include "cli/terminal.h"
#include "control/alerts/alert.h"
#include "control/supervisor/supervisor.h"
#include "schema/run/run_summary.h"
#include "schema/run/watched_run.h"

namespace reins {
namespace {

// Prints `success`, or throws if the run failed while the command was waiting for it.
int report_outcome(const Status& status, const std::string& success) {
    if (status.state == RunState::Failed)
        throw std::runtime_error(status.diagnosis ? status.diagnosis->text : "The run failed.");
    std::cerr << success << '\n';
    return 0;
}

std::string describe_checkpoints(const RunFolder& run) {
    const std::vector<int> saved = checkpoint_steps(run);
    if (saved.empty()) return "";
    std::vector<int> pinned;
    std::ranges::copy_if(saved, std::back_inserter(pinned), [&](int step) { return is_pinned(run, step); });
    constexpr size_t max_listed = 12;
    return fmt::format("checkpoints: {}{}\n",
                       saved.size() <= max_listed
                           ? fmt::format("{}", fmt::join(saved, ", "))
                           : fmt::format("{} from step {} to {}", saved.size(), saved.front(), saved.back()),
                       pinned.empty() ? "" : fmt::format("  pinned: {}", fmt::join(pinned, ", ")));
}

}  // namespace

int status_command(const std::string& name, bool as_json) {
    const RunFolder run = RunFolder::open(name);
    const Status status = run.read_status();
    // Alerts of steps that a resume has rolled back are dropped.
    std::vector<Json> alerts = events_of_type(run, "alert");
    std::erase_if(alerts, [&](const Json& alert) { return alert["step"] > status.step; });
    if (as_json) {
        Json report = to_json(status);
        report["alerts"] = alerts;
        std::cout << to_line(report);
        return 0;
    }
    std::cout << fmt::format("{}  {}{}  step {}/{}  {}\n", display_name(run), to_string(status.state),
                             status.pending.empty() ? "" : " (" + status.pending + " at the step's end)",
                             status.step, status.steps, format_progress(status));
    if (const auto& download = status.download) {
        std::cout << fmt::format("downloading {}: {} of {}\n", download->file,
                                 format_bytes(download->done_bytes), format_bytes(download->total_bytes));
    }
    for (const RankStatus& rank : status.ranks) {
        std::cout << fmt::format("rank {:<3}{:<9}{:<12}{:<8}pid {:<9}{}peak {}  {}\n", rank.rank,
                                 to_string(rank.state), rank.heartbeat.phase, rank.device, rank.pid,
                                 rank.host.empty() ? "" : "on " + rank.host + "  ",
                                 format_bytes(rank.heartbeat.peak_memory_bytes), rank.heartbeat.collective);
    }
    std::cout << (status.watched.empty() ? describe_checkpoints(run) : why_only_watched(status) + "\n");
    for (const Json& event : alerts) {
        const Alert alert = alert_from_event(event);
        std::cout << fmt::format("alert at step {}: {}\n", alert.step, alert.text);
    }
    if (const auto& diagnosis = status.diagnosis)
        std::cout << diagnosis->text << format_stack_and_log(diagnosis->stack, diagnosis->log) << '\n';
    return 0;
}

int pause_command(const std::string& name) {
    const Status status =
        command_run(RunFolder::open(name), "pause", [](const Status& now) { return now.pending != "pause"; });
    return report_outcome(status,
                          fmt::format("The run is {} after step {}.", to_string(status.state), status.step));
}

int checkpoint_command(const std::string& name) {
    const RunFolder run = RunFolder::open(name);
    const Status status =
        command_run(run, "checkpoint", [](const Status& now) { return now.pending.empty(); });
    if (!status.checkpoint_step) throw std::runtime_error("The run ended with no checkpoint.");
    return report_outcome(status, fmt::format("Saved the checkpoint of step {}.", *status.checkpoint_step));
}

int stop_command(const std::string& name) {
    const RunFolder run = RunFolder::open(name);
    if (const Status status = run.read_status(); has_ended(status.state)) {
        std::cerr << fmt::format("The run has {} already.\n", to_string(status.state));
        return 0;
    }
    refuse_if_watched(run);
    std::cerr << "Saving and stopping at the end of this step. If a rank hangs, a second stop ends the run "
                 "without saving.\n";
    const Status status = command_run(run, "stop", [](const Status&) { return false; });
    wait_for_exit(status.pid);
    if (const int saved = status.checkpoint_step.value_or(0);
        status.state == RunState::Stopped && saved < status.step)
        std::cerr << fmt::format("warning: A rank hung, so the steps after step {} could not be saved.\n",
                                 saved);
    return report_outcome(status, describe_ending(status));
}

int pin_command(const std::string& name, const std::optional<std::string>& step, bool pinned) {
    const RunFolder run = RunFolder::open(name);
    const int chosen = resolve_checkpoint_step(run, step);
    if (pinned) open_verified_checkpoint(run, chosen);
    set_pinned(run, chosen, pinned);
    std::cerr << fmt::format("The checkpoint of step {} is {}pinned.\n", chosen, pinned ? "" : "not ");
    return 0;
}

int export_command(const std::string& name, const std::string& out, const std::optional<std::string>& step,
                   const std::string& moved_model, bool merge, bool adapter_only) {
    const RunFolder run = RunFolder::open(name);
    const int chosen = resolve_checkpoint_step(run, step);
    const Descriptor checkpoint_lock = lock_checkpoint(run, chosen);
    const Checkpoint checkpoint(checkpoint_folder(run, chosen));
    const std::optional<ExportForm> requested = merge          ? ExportForm::FullModel
                                                : adapter_only ? std::optional(ExportForm::Adapter)
                                                               : std::nullopt;
    const RunUse use = trains_reward_model(checkpoint) ? RunUse::ClassifierInit : RunUse::Policy;
    const std::string base = moved_model.empty() ? "" : with_setting_key("--model", [&] {
        return model_from_argument(moved_model, use);
    });
    const ExportForm form = export_checkpoint(run, checkpoint, out, requested, base);
    std::cerr << fmt::format("Exported step {}{}.\n", checkpoint.step(),
                             form != ExportForm::FullModel ? " as an adapter" : "");
    if (form == ExportForm::FullModel && trains_adapter(checkpoint) && !merge)
        std::cerr
            << "The adapter is merged in, since its base model is in another run. --adapter-only writes "
               "only the adapter.\n";
    if (form == ExportForm::AdapterWithBase)
        std::cerr << fmt::format(
            "Its base model is in base/, with the run's {}. --adapter-only omits the base model.\n",
            trains_on_nf4(checkpoint) ? "NF4 values" : "EOS tokens");
    if (form == ExportForm::Adapter && trains_on_nf4(checkpoint))
        std::cerr << "It was trained on a base in NF4: load the base that way too, or export with --merge.\n";
    std::cout << fs::absolute(out).string() << '\n';
    return 0;
}

}  // namespace reins
