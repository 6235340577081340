// The dialogs that export a checkpoint, delete one, and train an ended run longer.
#pragma once

#include <QString>
#include <functional>
#include <vector>

#include "schema/replies/checkpoint_reply.h"

class QWidget;

namespace reins::app {
class AttachedRun;
}  // namespace reins::app

namespace reins::ui {

// In all of these, `parent` must not outlive `run`.

// Receives a sentence on the outcome.
using OnOutcome = std::function<void(const QString& message, bool succeeded)>;

// Offers each readable checkpoint, starting with that of `step`. A remote run's model is downloaded.
void ask_to_export(QWidget* parent, const app::AttachedRun& run, std::vector<ListedCheckpoint> checkpoints,
                   int step, const OnOutcome& done);
void ask_to_delete(QWidget* parent, const app::AttachedRun& run, const ListedCheckpoint& checkpoint,
                   const OnOutcome& done);
void ask_to_train_longer(QWidget* parent, app::AttachedRun& run);

}  // namespace reins::ui
