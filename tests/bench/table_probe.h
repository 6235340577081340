// Times the home screen's table of runs.
#pragma once

#include "base/json/json.h"

namespace reins::bench {

// Opens the window on `runs` runs, then sorts, filters, groups and scrolls them, over several polls.
Json time_table(int runs);

}  // namespace reins::bench
