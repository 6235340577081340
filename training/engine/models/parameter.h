// A model parameter, either unsharded or sharded across the ranks.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/accumulate.h>

#include <memory>
#include <string>
#include <vector>

#include "schema/config/config.h"

namespace reins {

// A tensor is flattened and split into one shard per rank. The last shards are zero-padded to the same size.
struct Partition {
    Sharding sharding = Sharding::None;
    int rank = 0;
    int ranks = 1;

    int64_t shard_size(int64_t elements) const { return (elements + ranks - 1) / ranks; }
    // Returns a flat copy of this rank's shard.
    at::Tensor shard_of(const at::Tensor& full) const;
};

struct Parameter {
    std::string name;  // as in the model's files, or PEFT's name for an adapter tensor
    // The tensor that the model computes with; an autograd leaf if trained. With full sharding, `value`,
    // `nf4_scales` and `head_matrix` are defined only while gathered.
    at::Tensor value;
    // The float32 master weight that the optimizer updates: undefined if frozen, and this rank's shard if
    // sharded. It aliases `value` or `value_shard` where possible.
    at::Tensor master;
    // Without sharding, the float32 gradient accumulator. A layer may add to it directly.
    at::Tensor gradient;
    std::vector<int64_t> shape;  // of `value`
    at::Tensor nf4_scales;       // if defined, `value` holds the NF4 codes of an [out, in] matrix
    at::Tensor head_matrix;      // OutputHead's cached matrix, if this is its weight
    // Only with full sharding.
    at::Tensor value_shard;
    at::Tensor scales_shard;

    bool trained() const { return master.defined(); }
    int64_t elements() const { return c10::multiply_integers(shape); }
};

using Parameters = std::vector<std::shared_ptr<Parameter>>;

// `values` must be float32 if `trained`.
std::shared_ptr<Parameter> make_parameter(std::string name, const at::Tensor& values, at::ScalarType dtype,
                                          bool trained, const Partition& partition = {});
std::shared_ptr<Parameter> make_nf4_parameter(std::string name, const at::Tensor& codes,
                                              const at::Tensor& scales, const Partition& partition);

// Moves the values into one buffer, in order, if they all have the same dtype.
void move_into_one_buffer(const Parameters& parameters);
// The values concatenated along dimension 0, detached. Copies only if they are not already adjacent in one
// buffer, or have another dtype.
at::Tensor concatenated_values(const Parameters& parameters, at::ScalarType dtype);
// The aligned offset that follows `bytes` in a shared buffer. The tensors of real models need no padding, and
// so stay adjacent.
inline int64_t aligned_bytes(int64_t bytes) {
    return (bytes + 15) / 16 * 16;
}

Parameters filter_trained(Parameters parameters);
// The parameters' memory, counting shared storage once.
int64_t bytes_held(const Parameters& parameters);

}  // namespace reins
