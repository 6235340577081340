#include "app/checkpoints/checkpoint_list.h"

#include <algorithm>

#include "app/backend/backend_call.h"
#include "app/backend/background.h"
#include "app/backend/document_fields.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"

namespace reins::app {

bool has_checkpoint(const AttachedRun& run) {
    return run.is_own() && run.status()->checkpoint_step;
}

bool can_chat(const AttachedRun& run) {
    return has_checkpoint(run) && algorithm_spec(run.algorithm()).generates();
}

bool can_evaluate(const AttachedRun& run) {
    const Json config = parse_document(run.config_text());
    return !json_at(config, "data.eval").is_null() || !json_at(config, "eval.sets").empty() ||
           number_at<double>(config, "data.holdout") > 0.0;
}

CheckpointList::CheckpointList(const AttachedRun& run, QObject* parent) : QObject(parent), run_(run) {
    connect(&run, &AttachedRun::status_changed, this, &CheckpointList::refresh_if_outdated);
    connect(&run, &AttachedRun::reconnected, this, &CheckpointList::refresh);
}

void CheckpointList::set_active(bool active) {
    active_ = active;
    refresh();
}

void CheckpointList::refresh() {
    listed_at_.reset();
    refresh_if_outdated();
}

void CheckpointList::refresh_if_outdated() {
    const std::optional<Status>& status = run_.status();
    if (!active_ || reading_ || !status || !status->watched.empty()) return;
    const std::pair now(status->checkpoint_step, status->state);
    if (std::exchange(listed_at_, now) == now) return;
    reading_ = true;
    new BackendCall(run_.host(), this, {"checkpoints", run_.folder(), "--json"},
                    [this](const BackendReply& reply) {
                        in_background(
                            this, [reply] { return reply.read<std::vector<ListedCheckpoint>>(); },
                            [this, reply](std::optional<std::vector<ListedCheckpoint>> listed) {
                                reading_ = false;
                                loaded_ = loaded_ || listed.has_value();
                                failure_ = listed              ? QString()
                                           : reply.status != 0 ? reply.reason()
                                                               : reply.why_unreadable();
                                if (listed) {
                                    checkpoints_ = std::move(*listed);
                                    std::ranges::reverse(checkpoints_);
                                }
                                emit changed();
                                refresh_if_outdated();
                            });
                    });
}

QString checkpoint_title(const ListedCheckpoint& checkpoint) {
    const std::string marks = checkpoint.marks();
    return QString("Step %1").arg(checkpoint.step) + (marks.empty() ? QString() : " (" + qt(marks) + ")");
}

}  // namespace reins::app
