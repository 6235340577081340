// What a new run needs to know about a finished run to build on it.
#pragma once

#include "schema/run/run_folder.h"

namespace reins {

// {"run", "algorithm", "model", "has_adapter", "is_decoder"}. Throws.
Json describe_finished_run(const RunFolder& run);
// Describes each of the user's finished runs that can be read, newest first.
Json describe_finished_runs();

}  // namespace reins
