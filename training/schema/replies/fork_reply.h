// The reply of `reins fork --plan`.
#pragma once

#include <vector>

#include "schema/replies/reply.h"

namespace reins {

struct ForkPlanReply {
    int step = 0;                  // of the checkpoint that the fork would start from
    std::vector<int> checkpoints;  // all of the parent's, ascending
    Json config;                   // the configuration that the fork would use
    std::string rows_fingerprint;  // data.exclude_rows_of, for rows of the parent's samples
};
REINS_REPLY(ForkPlanReply);

}  // namespace reins
