#include "control/runs/checkpoint_deletion.h"

#include <fmt/format.h>

#include <algorithm>

#include "assets/checkpoints/checkpoint.h"
#include "assets/checkpoints/retention.h"
#include "base/problem.h"
#include "control/queue/parents.h"
#include "control/records/record_log.h"
#include "schema/hosts/host_paths.h"
#include "schema/settings/settings.h"

namespace reins {
namespace {

[[noreturn]] void refuse_recovery_point(int step) {
    throw InputError(
        "", fmt::format("The run is live, and would need the checkpoint of step {} to recover.", step),
        "Delete it once the run has saved a later one.");
}

// Whether one of the entry's models is this checkpoint: as RUN@STEP, RUN@best, or RUN for the last one.
bool uses_checkpoint(QueueEntry entry, const RunFolder& run, int step) {
    std::vector<RunName> models;
    visit_paths(entry.config, "", [&](Json& value, const Setting& setting) {
        if (setting.type == SettingType::Model) models.push_back(split_run_name(value.get<std::string>()));
    });
    for (const ParentRun& parent : entry.parents) models.push_back({parent.run, parent.step});
    const std::vector<int> saved = checkpoint_steps(run);
    return std::ranges::any_of(models, [&](const RunName& model) {
        if (saved.empty() || RunFolder(runs_folder() / model.run).root() != run.root()) return false;
        const std::string named = model.step.value_or("");
        return named.empty()     ? step == saved.back()
               : named == "best" ? step == best_step(run, saved)
                                 : named == std::to_string(step);
    });
}

bool has_valid_checkpoint_after(const RunFolder& run, int step) {
    const std::vector<int> saved = checkpoint_steps(run);
    return std::any_of(saved.rbegin(), saved.rend(), [&](int later) {
        if (later <= step) return false;
        try {
            const Descriptor lock = lock_checkpoint(run, later);
            open_verified_checkpoint(run, later);
            return true;
        } catch (const InputError&) {
            return false;
        }
    });
}

// The caller holds the run's lock, so no supervisor is writing these files.
void record_deletion(const RunFolder& run, Status status, int step) {
    std::vector<Problem> warnings;
    set_aside_incomplete_event(run, warnings);
    RecordLog(run).append(Stream::Events, to_line(deletion_event(status.step, step)));
    if (status.checkpoint_step != step) return;
    const std::vector<int> left = checkpoint_steps(run);
    status.checkpoint_step = left.empty() ? std::nullopt : std::optional(left.back());
    write_file_atomically(run.status(), to_pretty(to_json(status)));
}

}  // namespace

std::vector<std::string> queued_users_of(const RunFolder& run, int step) {
    std::vector<std::string> names;
    for (const QueueEntry& entry : waiting_entries()) {
        if (uses_checkpoint(entry, run, step)) names.push_back(entry.name);
    }
    return names;
}

std::vector<std::string> deletion_consequences(const RunFolder& run, int step) {
    if (is_pinned(run, step))
        throw InputError("", fmt::format("The checkpoint of step {} is pinned.", step), "Unpin it first.");
    const std::vector<int> saved = checkpoint_steps(run);
    std::vector<std::string> consequences;
    if (!saved.empty() && step == saved.back()) {
        if (!has_ended(run.read_status().state)) refuse_recovery_point(step);
        consequences.push_back(
            saved.size() == 1
                ? "It is the run's only checkpoint, so the trained model would be lost."
                : fmt::format(
                      "It is the run's last checkpoint, so the run's model, and any further training, "
                      "would go back to step {}.",
                      saved[saved.size() - 2]));
    }
    for (const std::string& name : queued_users_of(run, step))
        consequences.push_back(
            fmt::format("The queued run {} uses it, and would fail or use another checkpoint.", name));
    return consequences;
}

void delete_checkpoint_safely(const RunFolder& run, int step) {
    run.record_lost_supervisor();
    // The lock keeps a resume from starting meanwhile. A live run's supervisor records the deletion itself.
    const Descriptor lock = run.try_lock();
    if (!lock && !has_valid_checkpoint_after(run, step)) refuse_recovery_point(step);
    if (!prune_checkpoint(run, step)) {
        throw InputError("", fmt::format("The checkpoint of step {} is in use.", step),
                         "Try again when the export, evaluation or fork that reads it has ended.");
    }
    if (lock && has_ended(run.read_status().state)) record_deletion(run, run.read_status(), step);
}

Json deletion_event(int step, int deleted) {
    return make_event(step, "info", fmt::format("The checkpoint of step {} was deleted.", deleted),
                      {{"pruned", deleted}});
}

}  // namespace reins
