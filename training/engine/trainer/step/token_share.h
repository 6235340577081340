// Which samples are recorded with their per-token figures.
#pragma once

#include "base/random.h"
#include "schema/config/config.h"
#include "schema/records/records.h"

namespace reins {

// The draw depends on the seed and the id alone, so a larger share keeps all that a smaller one does.
inline bool keeps_token_figures(const SampleRecord& record, const Config& config) {
    if (record.split != "train") return true;
    uint64_t key = config.seed;
    for (const unsigned char letter : record.id) key = Random(Draw::KeptTokens, {key, letter}).next();
    return Random(Draw::KeptTokens, {key}).uniform() < config.token_share;
}

}  // namespace reins
