// Times the Prompts tab.
#pragma once

#include <QString>

#include "base/json/json.h"

namespace reins::bench {

// Opens the tab and waits for all `prompts`. Then sorts them, scrolls to the end and selects all.
Json time_ledger(const QString& run, int prompts);

}  // namespace reins::bench
