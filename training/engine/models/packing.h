// Sequences laid end to end, with no padding: the input of every model.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <span>
#include <vector>

#include "engine/backends/operands.h"
#include "engine/backends/transfer.h"
#include "formats/tokenizers/tokenizer.h"

namespace reins {

struct Packed : PackedLayout {
    at::Tensor tokens;     // [tokens]
    at::Tensor positions;  // [tokens], from 0 in each sequence
};

// Sequence i takes its first `shared[i]` tokens, which are not all, from the last sequence that shares none.
Packed pack(std::span<const Tokens> sequences, at::Device device, std::span<const int64_t> shared = {});

// Divides sequences of these lengths, in order, into forward passes: of `samples` each, or with none given,
// of as many as `most_tokens` holds. Here a segment counts sequences. The `shared[i]` tokens that a sequence
// has in common with the one before it count once in a pass, so such a group stays whole where it can.
std::vector<Segment> forward_passes(const std::vector<int64_t>& lengths, std::optional<int> samples,
                                    int64_t most_tokens, std::span<const int64_t> shared = {});

// [tokens, width] to [segments, width]
at::Tensor first_tokens(const at::Tensor& hidden, const std::vector<Segment>& segments);
at::Tensor last_tokens(const at::Tensor& hidden, const std::vector<Segment>& segments);

}  // namespace reins
