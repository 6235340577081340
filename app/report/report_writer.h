// Writes a report on runs of any hosts to a file on this machine.
#pragma once

#include <functional>
#include <vector>

#include "app/window/run_list.h"

namespace reins::app {

// `done` gets an empty string on success, and otherwise the reason. Destroying `context` cancels.
void write_report(QObject* context, const std::vector<RunAddress>& runs, const QString& file,
                  const std::function<void(const QString& error)>& done);

}  // namespace reins::app
