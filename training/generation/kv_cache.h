// The keys and values of the rows that are still generating.
#pragma once

#include "models/attention.h"

namespace reins {

// The first pass through it holds the packed prompts; each later one, after advance(), one token a row.
class KvCache : public Attention {
public:
    // `capacity` is the most tokens that a row will hold.
    KvCache(const Packed& prompts, int layers, int64_t capacity);

    at::Tensor attend(int layer, const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                      int64_t window) override;

    // Makes room for one more token in every row, and returns its positions: [rows].
    at::Tensor advance();

    // Drops rows by moving the last ones into their places. Returns the former row of each that is left.
    std::vector<int64_t> drop(const std::vector<bool>& finished);

private:
    int64_t capacity_;
    std::vector<int64_t> lengths_;
    std::optional<PackedAttention> prompts_;
    // Where the pass's tokens go: both [tokens].
    at::Tensor rows_;
    at::Tensor positions_;
    at::Tensor visible_;  // [rows, 1, 1, longest]
    // For each layer, [rows, key heads, capacity, head_width].
    std::vector<at::Tensor> keys_;
    std::vector<at::Tensor> values_;
};

}  // namespace reins
