// The paged KV cache: one allocation that holds the keys and values of all running sequences.
#pragma once

#include "engine/models/model.h"
#include "engine/rollout/scheduler.h"

namespace reins {

// The pages that a rollout needs, limited to `max_tokens` (0 for no limit), and on a GPU to the memory left
// after the activations of `rows` rows. Always enough for the longest sequence.
int64_t choose_pool_pages(const Model& model, PoolNeeds needs, int64_t max_tokens, int64_t rows);

class KvPool {
public:
    // Allocates `pages` uninitialized pages, preceded by the scratch page.
    KvPool(const Model& model, int64_t pages);

    const KvLayer& layer(int index) const { return layers_[index]; }

private:
    std::vector<KvLayer> layers_;
};

}  // namespace reins
