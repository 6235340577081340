// Times the panel that compares runs, at its size on the home screen.
#pragma once

#include <QStringList>

#include "base/json/json.h"

namespace reins::bench {

// Every run must have `steps` steps, and eval metrics. Each frame redraws both plots and the readout.
Json time_comparison(int steps, const QStringList& folders);

}  // namespace reins::bench
