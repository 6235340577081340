// Decides which samples are recorded with per-token stats.
#pragma once

#include "base/random.h"
#include "schema/config/config.h"
#include "schema/records/records.h"

namespace reins {

// The draw depends only on the seed and the sample id, so a larger fraction keeps a superset of the samples.
inline bool keeps_token_stats(const SampleRecord& record, const Config& config) {
    if (record.split != "train") return true;
    uint64_t key = config.seed;
    for (const unsigned char byte : record.id) key = Random(RandomPurpose::KeptTokens, {key, byte}).next();
    return Random(RandomPurpose::KeptTokens, {key}).uniform() < config.token_share;
}

}  // namespace reins
