// The reply of `reins dry-run --json`. After a failure it holds what was measured until then.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "schema/replies/reply.h"

namespace reins {

struct DryRunRank {
    int rank = 0;
    std::string device;
    std::optional<int64_t> peak_memory_bytes;
};

// What the projected time consists of, besides loading.
struct ProjectedWork {
    int steps = 0;
    int evaluations = 0;
    double evaluation_seconds = 0;  // per evaluation
    int saves = 0;
    double save_seconds = 0;  // per checkpoint
};

struct DryRunReply {
    bool ok = false;
    std::optional<std::string> error;
    std::optional<double> load_seconds;
    std::optional<double> step_seconds;
    std::optional<double> projected_seconds;
    std::optional<int64_t> peak_memory_bytes;  // of the rank that used the most
    std::optional<int64_t> estimated_bytes;
    Json metrics;  // the step's metrics record
    std::vector<DryRunRank> ranks;
    std::optional<ProjectedWork> projection;
    std::vector<std::string> notes;  // what the projection assumes
    std::vector<std::string> warnings;
};
REINS_REPLY(DryRunReply);

}  // namespace reins
