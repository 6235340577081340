// A run's checkpoints as `reins checkpoints` lists them, kept current while the run saves and prunes.
#pragma once

#include <QObject>
#include <optional>
#include <vector>

#include "schema/records/status.h"
#include "schema/replies/checkpoint_reply.h"

namespace reins::app {

class AttachedRun;

// False for a watched run, whose trainer keeps its own checkpoints.
bool has_checkpoint(const AttachedRun& run);
bool can_chat(const AttachedRun& run);
bool can_evaluate(const AttachedRun& run);

class CheckpointList : public QObject {
    Q_OBJECT

public:
    CheckpointList(const AttachedRun& run, QObject* parent);

    // The list is read only while it is active, since each reading starts a process.
    void set_active(bool active);
    void refresh();

    bool is_loaded() const { return loaded_; }
    bool is_reading() const { return reading_; }
    const QString& failure() const { return failure_; }
    // Newest first.
    const std::vector<ListedCheckpoint>& all() const { return checkpoints_; }

signals:
    void changed();

private:
    void refresh_if_outdated();

    const AttachedRun& run_;
    std::vector<ListedCheckpoint> checkpoints_;
    QString failure_;
    std::optional<std::pair<std::optional<int>, RunState>> listed_at_;  // the last checkpoint, and the state
    bool active_ = false;
    bool loaded_ = false;
    bool reading_ = false;
};

// "Step 40 (best, pinned)"
QString checkpoint_title(const ListedCheckpoint& checkpoint);

}  // namespace reins::app
