// Asks before the code of a run that this user did not start can run.
#pragma once

#include <QWidget>
#include <functional>

#include "app/run/attached_run.h"

namespace reins::ui {

// Calls `then` if the run has no such code, or once the user has agreed to it.
void with_trust(QWidget* parent, const app::Host& host, const QString& run_folder, const Json& config,
                const std::function<void()>& then);
void with_trust(QWidget* parent, const app::AttachedRun& run, const std::function<void()>& then);

}  // namespace reins::ui
