// Splits the output of a fused query, key and value projection into the heads that the backends expect.
#pragma once

#include "assets/models/model_spec.h"
#include "engine/backends/operands.h"

namespace reins {

// The backends rotate the pairs (i, i + head_dim / 2). Partial RoPE pairs other dimensions, so those of query
// and key are permuted to match, which leaves their dot product unchanged.
class QkvSplitter {
public:
    QkvSplitter(const ModelSpec& model, const AttentionSpec& spec, at::Device device);

    // `projection` is [tokens, (num_heads + 2 * num_kv_heads) * head_dim]. Returns views of it, unless its
    // columns need reordering.
    Qkv operator()(const at::Tensor& projection) const;

private:
    int64_t num_heads_;
    int64_t num_kv_heads_;
    at::Tensor order_;  // each column's source; undefined if the columns are in order
    at::Tensor inverse_order_;
};

}  // namespace reins
