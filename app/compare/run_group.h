// Runs that are compared as one: typically the seeds of one setting.
#pragma once

#include <QString>
#include <vector>

#include "app/curves/overlaid_runs.h"

namespace reins::app {

// A group of one run is plotted as a line, and a larger group as its mean and a band.
struct RunGroup {
    QString label;
    std::vector<RunToOverlay> runs;
};

}  // namespace reins::app
