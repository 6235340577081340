// What training an ended run for more steps does, in words.
#pragma once

#include <QString>

#include "schema/config/config.h"

namespace reins::app {

// The run continues from the checkpoint of step `from` until step `total`.
QString describe_longer_training(const Config& config, int from, int total);

}  // namespace reins::app
