// The report as one HTML page, which has no script and loads nothing.
#pragma once

#include "cli/report/reported_run.h"

namespace reins {

// `runs` must not be empty.
std::string report_page(const std::vector<ReportedRun>& runs);

}  // namespace reins
