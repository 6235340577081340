// A tensor of a model, whole or divided among the ranks.
#pragma once

#include <ATen/core/Tensor.h>
#include <c10/util/accumulate.h>

#include <memory>
#include <string>
#include <vector>

#include "schema/config/config.h"

namespace reins {

// A tensor is flattened and cut into one piece for each rank. Zeros fill the last pieces to the same size.
struct Partition {
    Sharding sharding = Sharding::None;
    int rank = 0;
    int ranks = 1;

    int64_t piece_size(int64_t elements) const { return (elements + ranks - 1) / ranks; }
    // This rank's, as a copy.
    at::Tensor piece_of(const at::Tensor& whole) const;
};

struct Parameter {
    std::string name;  // as in the model's files, or for an adapter's own as in PEFT's
    // What the model computes with; a leaf of the graph if it is trained. With full sharding it, and the two
    // tensors after `shape`, are defined only while gathered.
    at::Tensor value;
    // The float32 copy that the optimizer changes: undefined if frozen, and with sharding this rank's piece.
    // Where it can, it shares its memory with the value or the value's piece.
    at::Tensor master;
    // Where nothing is sharded, the float32 sum of its gradients. A layer may add its own there directly.
    at::Tensor gradient;
    std::vector<int64_t> shape;  // of `value`
    at::Tensor nf4_scales;       // if defined, `value` holds the NF4 codes of an [out, in] matrix
    at::Tensor head_matrix;      // what the output head multiplies by, if this is its weight
    // With full sharding.
    at::Tensor value_piece;
    at::Tensor scales_piece;

    bool trained() const { return master.defined(); }
    int64_t elements() const { return c10::multiply_integers(shape); }
};

using Parameters = std::vector<std::shared_ptr<Parameter>>;

// `values` are float32 if it is trained.
std::shared_ptr<Parameter> make_parameter(std::string name, const at::Tensor& values, at::ScalarType type,
                                          bool trained, const Partition& partition = {});
std::shared_ptr<Parameter> make_nf4_parameter(std::string name, const at::Tensor& codes,
                                              const at::Tensor& scales, const Partition& partition);

// Moves the values into one block of memory, in order, if they have one type.
void place_side_by_side(const Parameters& parameters);
// The values joined along their first dimension, with no gradient. It copies only if they are not side by
// side, or have another type.
at::Tensor joined_values(const Parameters& parameters, at::ScalarType type);
// Where a tensor of `bytes` may follow in a shared block. Tensors of real models need no gap, and so stay
// side by side.
inline int64_t aligned_bytes(int64_t bytes) {
    return (bytes + 15) / 16 * 16;
}

Parameters trained_among(Parameters parameters);
// The memory that they take, counting what is shared once.
int64_t bytes_held(const Parameters& parameters);

}  // namespace reins
