// Describes which of a draft's files would be copied to its host, and which must already be there.
#pragma once

#include <QString>

#include "app/backend/host.h"
#include "base/json/json.h"

namespace reins::app {

// Empty if there is nothing to report. Reads files.
QString describe_host_copies(const Host& host, Json document);

}  // namespace reins::app
