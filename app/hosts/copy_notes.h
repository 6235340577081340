// What a draft's host would get from this machine, and what it must have itself.
#pragma once

#include <QString>

#include "app/backend/host.h"
#include "base/json/json.h"

namespace reins::app {

// Empty where there is nothing to say. Reads files.
QString copies_in_words(const Host& host, Json document);

}  // namespace reins::app
