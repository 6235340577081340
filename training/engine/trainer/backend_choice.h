// Chooses the rank's Backend. The `cuda` backend is first checked against the reference, since the GPU or
// driver may be one that it has never run on.
#pragma once

#include "assets/models/model_info.h"
#include "engine/backends/backend.h"
#include "engine/distributed/collectives.h"

namespace reins {

struct BackendChoice {
    const Backend* backend = nullptr;
    std::string warning;  // why the rank fell back from the `cuda` backend, if it did
};

// Collective. All ranks get the same backend.
BackendChoice choose_backend(const ModelInfo& policy, at::Device device, at::ScalarType dtype,
                             Collectives& collectives);
// For a standalone process, which has no other ranks.
BackendChoice choose_backend_alone(const ModelInfo& policy, at::Device device, at::ScalarType dtype);

}  // namespace reins
