// Attention through scaled_dot_product_attention, which takes rectangles: over a packed batch, and over the
// KV pool.
#include <ATen/ATen.h>

#include <bit>
#include <map>

#include "base/counting.h"
#include "engine/backends/libtorch/libtorch_backend.h"
#include "engine/backends/transfer.h"
#include "schema/ranks/token_budget.h"

namespace reins {
namespace {

class PaddedAttention : public PackedAttention {
public:
    // Each sequence has its own copy of its prefix here, which keeps the mask plainly causal.
    PaddedAttention(const PackedLayout& layout, const AttentionKind& kind)
        : is_causal_(kind.is_causal), has_copies_(std::ranges::any_of(layout.prefixes, &Segment::length)) {
        const auto length_of = [&](size_t i) {
            return layout.prefixes[i].length + layout.segments[i].length;
        };
        // Lengths within a bucket differ by less than half, or are all short, which bounds the padding.
        constexpr uint64_t short_length = 32;
        std::map<uint64_t, std::vector<size_t>> by_length;
        for (size_t i = 0; i < layout.segments.size(); ++i)
            by_length[std::bit_width(std::max<uint64_t>(length_of(i), short_length))].push_back(i);

        std::vector<int64_t> places(layout.size());
        int64_t place = 0;
        for (const auto& [size_class, members] : by_length) {
            const int64_t length = length_of(std::ranges::max(members, {}, length_of));
            std::vector<int64_t> sources;
            std::vector<int64_t> real;
            for (const size_t member : members) {
                const Segment prefix = layout.prefixes[member];
                const Segment own = layout.segments[member];
                for (int64_t i = -prefix.length; i < length - prefix.length; ++i, ++place) {
                    sources.push_back(i < 0 ? prefix.start + prefix.length + i
                                            : own.start + std::min(i, own.length - 1));
                    real.push_back(i < own.length ? 1 : 0);
                    if (i >= 0 && i < own.length) places[own.start + i] = place;
                }
            }
            buckets_.push_back({std::ssize(members), index_tensor(sources, kind.device),
                                index_tensor(real, kind.device).to(at::kBool).view({-1, 1, 1, length})});
        }
        places_ = index_tensor(places, kind.device);
    }

    at::Tensor attend(const Heads& heads, int64_t window) override {
        const at::Tensor& query = heads.query;
        // The gradients of a prefix's copies are summed in the type from which they were taken.
        const auto source = [&](const at::Tensor& packed) {
            return has_copies_ && packed.requires_grad() ? packed.to(at::kFloat) : packed;
        };
        const at::Tensor keys = source(heads.key);
        const at::Tensor values = source(heads.value);
        std::vector<at::Tensor> outputs;
        for (const Bucket& bucket : buckets_) {
            // Shared heads are repeated, since not every fused kernel takes them.
            const auto padded = [&](const at::Tensor& packed) {
                const at::Tensor rows = packed.index_select(0, bucket.sources)
                                            .to(query.scalar_type())
                                            .unflatten(0, {bucket.rows, -1})
                                            .transpose(1, 2);
                return rows.size(1) == query.size(1)
                           ? rows
                           : rows.repeat_interleave(query.size(1) / rows.size(1), 1);
            };
            const at::Tensor output =
                attend_padded({padded(query), padded(keys), padded(values)}, bucket, window);
            outputs.push_back(output.transpose(1, 2).flatten(0, 1));
        }
        return (outputs.size() == 1 ? outputs.front() : at::cat(outputs)).index_select(0, places_);
    }

private:
    // Sequences of like length, with their prefixes, padded on the right.
    struct Bucket {
        int64_t rows = 0;
        at::Tensor sources;  // [rows * length]: the packed token in each place
        at::Tensor real;     // [rows, 1, 1, length]: false for padding
    };

    // All four are [rows, heads, length, head_dim]. A causal mask hides the padding already.
    at::Tensor attend_padded(const Heads& heads, const Bucket& bucket, int64_t window) {
        const int64_t length = heads.query.size(2);
        if (!is_causal_)
            return at::scaled_dot_product_attention(heads.query, heads.key, heads.value, bucket.real);
        if (window == 0 || window >= length)
            return at::scaled_dot_product_attention(heads.query, heads.key, heads.value, {}, 0.0, true);
        // A window needs a mask. Blocks of queries keep it from growing with the square of the length.
        const at::Tensor& mask = window_mask(heads.query, window);
        std::vector<at::Tensor> outputs;
        int64_t end = 0;
        for (const at::Tensor& queries : heads.query.split(mask.size(2), 2)) {
            end += queries.size(2);
            const int64_t keys = std::min(end, mask.size(3));
            outputs.push_back(at::scaled_dot_product_attention(queries, heads.key.slice(2, end - keys, end),
                                                               heads.value.slice(2, end - keys, end),
                                                               corner(mask, queries.size(2), keys)));
        }
        return at::cat(outputs, 2);
    }

    // CUDA's attention needs each row at a multiple of 16, so a corner that starts elsewhere is copied.
    static at::Tensor corner(const at::Tensor& mask, int64_t queries, int64_t keys) {
        at::Tensor part = mask.slice(2, -queries).slice(3, -keys);
        if (keys % 16 == 0) return part;
        return mask.new_empty({1, 1, queries, divide_up(keys, 16) * 16}).narrow(3, 0, keys).copy_(part);
    }

    // Every block's mask is the lower right corner of this one. It is additive, since the backward pass would
    // keep a converted copy of a boolean mask for every block.
    const at::Tensor& window_mask(const at::Tensor& like, int64_t window) {
        constexpr int64_t block = 512;
        at::Tensor& mask = masks_[window];
        if (mask.defined()) return mask;
        const int64_t keys = divide_up(window + block - 1, 16) * 16;
        const at::Tensor visible =
            like.new_ones({block, keys}, at::kBool).tril_(keys - block).triu_(keys - block + 1 - window);
        return mask = like.new_full({1, 1, block, keys}, -INFINITY).masked_fill_(visible, 0);
    }

    bool is_causal_;
    bool has_copies_;
    std::vector<Bucket> buckets_;
    at::Tensor places_;                    // [tokens]: each one's place in the buckets laid end to end
    std::map<int64_t, at::Tensor> masks_;  // by window
};

at::Tensor attend_gathered(const at::Tensor& query, const KvLayer& cache, const PageTable& table,
                           int64_t window) {
    const at::Tensor own = table.positions.unsqueeze(1);
    const at::Tensor prompts = table.prompt_lengths.unsqueeze(1);
    const at::Tensor all = at::arange(table.pages.size(1) * kPageTokens, own.options());
    at::Tensor visible = all <= own;
    if (window > 0) visible = visible & (all > own - window);
    // Past a row's end its last token stands in, since an unwritten slot may hold NaN, which no mask hides.
    const at::Tensor positions = at::minimum(all, own);
    const at::Tensor places = positions + (positions >= prompts) * (-prompts).remainder(kPageTokens);
    const at::Tensor pages = table.pages.gather(1, places.div(kPageTokens, "floor")).to(at::kLong);
    const at::Tensor slots = (pages * kPageTokens + places.remainder(kPageTokens)).view(-1);
    const auto gathered = [&](const at::Tensor& pool) {
        return pool.index_select(0, slots).unflatten(0, {query.size(0), -1}).transpose(1, 2);
    };
    // The query heads that share a key head stand where a sequence would, so the keys are never repeated.
    return at::scaled_dot_product_attention(query.contiguous().unflatten(1, {cache.keys.size(1), -1}),
                                            gathered(cache.keys), gathered(cache.values),
                                            visible.unsqueeze(1).unsqueeze(1))
        .flatten(1, 2);
}

}  // namespace

std::unique_ptr<PackedAttention> LibTorchBackend::packed_attention(const PackedLayout& layout,
                                                                   const AttentionKind& kind) const {
    return std::make_unique<PaddedAttention>(layout, kind);
}

at::Tensor LibTorchBackend::rotate_and_cache(const Heads& heads, const Rotary& rotary, const KvLayer& cache,
                                             const at::Tensor& slots) const {
    const auto placed = [&](const at::Tensor& some) {
        return rotary && some.defined() ? rotate(some, rotary, cache.keys.scalar_type()) : some;
    };
    cache.keys.index_copy_(0, slots, placed(heads.key));
    cache.values.index_copy_(0, slots, heads.value);
    return placed(heads.query);
}

at::Tensor LibTorchBackend::attend_cached(const at::Tensor& query, const KvLayer& cache,
                                          const PageTable& table, int64_t window) const {
    const int64_t rows = std::max<int64_t>(1, kGatheredTokens / (table.pages.size(1) * kPageTokens));
    std::vector<at::Tensor> outputs;
    for (int64_t first = 0; first < query.size(0); first += rows) {
        const auto some = [&](const at::Tensor& all) { return all.slice(0, first, first + rows); };
        outputs.push_back(
            attend_gathered(some(query), cache,
                            {some(table.pages), some(table.positions), some(table.prompt_lengths)}, window));
    }
    return outputs.size() == 1 ? outputs.front() : at::cat(outputs);
}

}  // namespace reins
