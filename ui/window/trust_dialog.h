// Asks for confirmation before executing the code of a run that this user did not start.
#pragma once

#include <QWidget>
#include <functional>

#include "app/run/attached_run.h"

namespace reins::ui {

// Calls `then` at once if the run has no untrusted code, otherwise after the user confirms.
void with_trust(QWidget* parent, const app::Host& host, const QString& run_folder, const Json& config,
                const std::function<void()>& then);
void with_trust(QWidget* parent, const app::AttachedRun& run, const std::function<void()>& then);

}  // namespace reins::ui
