// Sequences laid end to end, with no padding: the input of every model.
#pragma once

#include <ATen/core/Tensor.h>

#include <optional>
#include <span>
#include <vector>

#include "text/tokenizer.h"

namespace reins {

struct Segment {
    int64_t start = 0;
    int64_t length = 0;
};

struct Packed {
    at::Tensor tokens;     // [tokens]
    at::Tensor positions;  // [tokens], from 0 in each segment
    std::vector<Segment> segments;
};

Packed pack(std::span<const Tokens> sequences, at::Device device);

// Divides sequences of these lengths, in order, into forward passes: of `samples` each, or with none given,
// of as many as a fixed number of tokens holds. Here a segment counts sequences.
std::vector<Segment> forward_passes(const std::vector<int64_t>& lengths, std::optional<int> samples);

// [tokens, width] to [segments, width]
at::Tensor first_tokens(const at::Tensor& hidden, const std::vector<Segment>& segments);
at::Tensor last_tokens(const at::Tensor& hidden, const std::vector<Segment>& segments);

at::Tensor index_tensor(const std::vector<int64_t>& values, at::Device device);
std::vector<float> to_floats(const at::Tensor& tensor);

}  // namespace reins
