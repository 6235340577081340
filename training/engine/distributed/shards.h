// All-gathers the shards of many tensors in a few bucketed collectives.
#pragma once

#include "engine/distributed/collectives.h"
#include "engine/models/parameter.h"

namespace reins {

// Groups consecutive tensors of these sizes into buckets. A tensor larger than a bucket gets its own.
std::vector<IndexRange> buckets_of(const std::vector<int64_t>& elements);

struct TensorShard {
    at::Tensor local;      // this rank's shard, flat
    int64_t elements = 0;  // of the full tensor, without the padding of the last shards
};

// One asynchronous all-gather of several tensors, which may differ in dtype.
class ShardGather {
public:
    ShardGather(std::vector<TensorShard> shards, Collectives& collectives, const std::string& site);

    // Returns the full tensors, flat and consecutive in one buffer. On a GPU it does not block the host.
    std::vector<at::Tensor> finish() &&;

private:
    std::vector<TensorShard> shards_;
    std::vector<int64_t> offsets_;  // of each shard, in one rank's bytes
    at::Tensor sent_;
    at::Tensor received_;  // [ranks, bytes]
    Collectives::Pending pending_;
};

// A ShardGather per bucket, for tensors that are too large to hold in memory twice.
std::vector<at::Tensor> all_gather_bucketed(const std::vector<TensorShard>& shards, Collectives& collectives,
                                            const std::string& site);

// Adds each shard of the tensor `full` to its row of `rows`, which is [ranks, shard size].
void add_to_shards(const at::Tensor& rows, const at::Tensor& full);

}  // namespace reins
