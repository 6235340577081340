// The reply of `reins poll STAMP...`, by which the window follows a host's runs: a list of these.
#pragma once

#include <optional>
#include <string>

#include "schema/run/run_summary.h"

namespace reins {

struct PolledRun {
    std::string stamp;                  // empty if the summary may change while the run's files do not
    std::optional<RunSummary> summary;  // empty if the caller passed this stamp, and so has the summary
};
REINS_REPLY(PolledRun);

}  // namespace reins
