#include "generation/kv_cache.h"

#include <ATen/ATen.h>

#include <numeric>

namespace reins {

KvCache::KvCache(const Packed& prompts, int layers, int64_t capacity)
    : capacity_(capacity), positions_(prompts.positions), keys_(layers), values_(layers) {
    std::vector<int64_t> rows;
    for (const Segment& segment : prompts.segments) {
        rows.insert(rows.end(), segment.length, std::ssize(lengths_));
        lengths_.push_back(segment.length);
    }
    rows_ = index_tensor(rows, positions_.device());
    prompts_.emplace(prompts.segments, PackedAttention::Sees::Past, positions_.device());
}

at::Tensor KvCache::attend(int layer, const at::Tensor& query, const at::Tensor& key, const at::Tensor& value,
                           int64_t window) {
    const auto store = [&](at::Tensor& cache, const at::Tensor& fresh) {
        // Zeros, since a masked NaN would still spoil the sum.
        if (!cache.defined())
            cache = fresh.new_zeros({std::ssize(lengths_), fresh.size(1), capacity_, fresh.size(2)});
        cache.transpose(1, 2).index_put_({rows_, positions_}, fresh);
    };
    store(keys_[layer], key);
    store(values_[layer], value);
    if (prompts_) return prompts_->attend(layer, query, key, value, window);

    const int64_t longest = visible_.size(-1);
    at::Tensor visible = visible_;
    if (window > 0 && window < longest) {
        visible =
            visible & (at::arange(longest, positions_.options()) > positions_.view({-1, 1, 1, 1}) - window);
    }
    // The query heads that share a key head stand where a sequence would, so the cache is never repeated.
    return at::scaled_dot_product_attention(query.unflatten(1, {key.size(1), -1}),
                                            keys_[layer].narrow(2, 0, longest),
                                            values_[layer].narrow(2, 0, longest), visible)
        .flatten(1, 2);
}

at::Tensor KvCache::advance() {
    prompts_.reset();
    positions_ = index_tensor(lengths_, positions_.device());
    rows_ = at::arange(std::ssize(lengths_), positions_.options());
    for (int64_t& length : lengths_) ++length;
    visible_ = at::arange(std::ranges::max(lengths_), positions_.options()) <= positions_.view({-1, 1, 1, 1});
    return positions_;
}

std::vector<int64_t> KvCache::drop(const std::vector<bool>& finished) {
    std::vector<int64_t> former(std::count(finished.begin(), finished.end(), false));
    std::iota(former.begin(), former.end(), 0);
    if (former.size() == finished.size()) return former;

    std::vector<int64_t> holes;
    std::vector<int64_t> movers;
    int64_t tail = std::ssize(former);
    for (int64_t row = 0; row < std::ssize(former); ++row) {
        if (!finished[row]) continue;
        while (finished[tail]) ++tail;
        holes.push_back(row);
        movers.push_back(tail);
        lengths_[row] = lengths_[tail];
        former[row] = tail++;
    }
    lengths_.resize(former.size());

    const at::Tensor to = index_tensor(holes, positions_.device());
    const at::Tensor from = index_tensor(movers, positions_.device());
    for (std::vector<at::Tensor>* caches : {&keys_, &values_}) {
        for (at::Tensor& cache : *caches) {
            cache = cache.index_copy_(0, to, cache.index_select(0, from)).narrow(0, 0, std::ssize(former));
        }
    }
    return former;
}

}  // namespace reins
