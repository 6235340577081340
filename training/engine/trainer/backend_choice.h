// Chooses the rank's Backend. The `cuda` backend is tried against the reference first, since it may meet a
// GPU or a driver that it has never run on.
#pragma once

#include "assets/models/model_info.h"
#include "engine/backends/backend.h"
#include "engine/distributed/collectives.h"

namespace reins {

struct BackendChoice {
    const Backend* backend = nullptr;
    std::string warning;  // why the `cuda` backend was given up, if it was
};

// All ranks together, and all get the same.
BackendChoice choose_backend(const ModelInfo& policy, at::Device device, at::ScalarType type,
                             Collectives& collectives);
// For a process that is no rank of a run.
BackendChoice choose_backend_alone(const ModelInfo& policy, at::Device device, at::ScalarType type);

}  // namespace reins
