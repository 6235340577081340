// Packs sequences end to end without padding. Every model takes its input in this form.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <span>
#include <vector>

#include "engine/backends/operands.h"
#include "engine/backends/transfer.h"
#include "formats/tokenizers/tokenizer.h"

namespace reins {

struct PackedBatch : PackedLayout {
    at::Tensor tokens;     // [tokens]
    at::Tensor positions;  // [tokens], from 0 in each sequence
};

// Sequence i reuses its first `shared[i]` tokens from the latest sequence that shares none. It must have at
// least one token of its own.
PackedBatch pack(std::span<const Tokens> sequences, at::Device device, std::span<const int64_t> shared = {});

// Splits sequences of these lengths, in order, into micro-batches of `samples` sequences, or if that is
// unset, of up to `max_tokens` tokens. The returned segments count sequences. The `shared[i]` tokens that a
// sequence has in common with its predecessor count once per micro-batch, so such a group stays together if
// it fits.
std::vector<Segment> split_micro_batches(const std::vector<int64_t>& lengths, std::optional<int> samples,
                                         int64_t max_tokens, std::span<const int64_t> shared = {});

// [tokens, hidden_size] to [segments, hidden_size].
at::Tensor first_tokens(const at::Tensor& hidden, const std::vector<Segment>& segments);
at::Tensor last_tokens(const at::Tensor& hidden, const std::vector<Segment>& segments);

}  // namespace reins
