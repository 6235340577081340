// Packed and paged attention through scaled_dot_product_attention, which needs padded batches.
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
    // Each sequence gets its own copy of its prefix, so that a plain causal mask is enough.
    PaddedAttention(const PackedLayout& layout, const AttentionOptions& options)
        : is_causal_(options.is_causal), has_copies_(std::ranges::any_of(layout.prefixes, &Segment::length)) {
        const auto length_of = [&](size_t i) {
            return layout.prefixes[i].length + layout.segments[i].length;
        };
        // Lengths within a bucket differ by less than half, or are all short, which bounds the padding.
        constexpr uint64_t short_length = 32;
        std::map<uint64_t, std::vector<size_t>> by_length;
        for (size_t i = 0; i < layout.segments.size(); ++i)
            by_length[std::bit_width(std::max<uint64_t>(length_of(i), short_length))].push_back(i);

        std::vector<int64_t> padded_indices(layout.size());
        int64_t padded_index = 0;
        for (const auto& [size_class, members] : by_length) {
            const int64_t length = length_of(std::ranges::max(members, {}, length_of));
            std::vector<int64_t> sources;
            std::vector<int64_t> is_token;
            for (const size_t member : members) {
                const Segment prefix = layout.prefixes[member];
                const Segment segment = layout.segments[member];
                for (int64_t i = -prefix.length; i < length - prefix.length; ++i, ++padded_index) {
                    sources.push_back(i < 0 ? prefix.start + prefix.length + i
                                            : segment.start + std::min(i, segment.length - 1));
                    is_token.push_back(i < segment.length ? 1 : 0);
                    if (i >= 0 && i < segment.length) padded_indices[segment.start + i] = padded_index;
                }
            }
            buckets_.push_back(
                {std::ssize(members), index_tensor(sources, options.device),
                 index_tensor(is_token, options.device).to(at::kBool).view({-1, 1, 1, length})});
        }
        padded_indices_ = index_tensor(padded_indices, options.device);
    }

    at::Tensor attend(const Qkv& qkv, int64_t window) override {
        const at::Tensor& query = qkv.query;
        // Upcast first, so that the gradients of a prefix's copies are summed in float32.
        const auto source = [&](const at::Tensor& packed) {
            return has_copies_ && packed.requires_grad() ? packed.to(at::kFloat) : packed;
        };
        const at::Tensor keys = source(qkv.key);
        const at::Tensor values = source(qkv.value);
        std::vector<at::Tensor> outputs;
        for (const Bucket& bucket : buckets_) {
            // KV heads are repeated, since not every fused kernel supports grouped-query attention.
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
        return (outputs.size() == 1 ? outputs.front() : at::cat(outputs)).index_select(0, padded_indices_);
    }

private:
    // Sequences of similar length, with their prefixes, right-padded.
    struct Bucket {
        int64_t rows = 0;
        at::Tensor sources;   // [rows * length]: the packed token at each padded position
        at::Tensor is_token;  // [rows, 1, 1, length]: false for padding
    };

    // The inputs and the result are [rows, num_heads, length, head_dim]. A causal mask already hides the
    // padding.
    at::Tensor attend_padded(const Qkv& qkv, const Bucket& bucket, int64_t window) {
        const int64_t length = qkv.query.size(2);
        if (!is_causal_)
            return at::scaled_dot_product_attention(qkv.query, qkv.key, qkv.value, bucket.is_token);
        if (window == 0 || window >= length)
            return at::scaled_dot_product_attention(qkv.query, qkv.key, qkv.value, {}, 0.0, true);
        // A sliding window needs an explicit mask. Processing queries in blocks keeps its size from growing
        // quadratically.
        const at::Tensor& mask = window_mask(qkv.query, window);
        std::vector<at::Tensor> outputs;
        int64_t end = 0;
        for (const at::Tensor& queries : qkv.query.split(mask.size(2), 2)) {
            end += queries.size(2);
            const int64_t keys = std::min(end, mask.size(3));
            outputs.push_back(at::scaled_dot_product_attention(queries, qkv.key.slice(2, end - keys, end),
                                                               qkv.value.slice(2, end - keys, end),
                                                               corner(mask, queries.size(2), keys)));
        }
        return at::cat(outputs, 2);
    }

    // CUDA's attention needs mask rows aligned to 16 elements, so a corner that starts elsewhere is copied.
    static at::Tensor corner(const at::Tensor& mask, int64_t queries, int64_t keys) {
        at::Tensor part = mask.slice(2, -queries).slice(3, -keys);
        if (keys % 16 == 0) return part;
        return mask.new_empty({1, 1, queries, ceil_div(keys, 16) * 16}).narrow(3, 0, keys).copy_(part);
    }

    // Every block's mask is a lower right corner of this mask. It is additive, since autograd would save a
    // converted copy of a boolean mask for every block.
    const at::Tensor& window_mask(const at::Tensor& like, int64_t window) {
        constexpr int64_t block = 512;
        at::Tensor& mask = masks_[window];
        if (mask.defined()) return mask;
        const int64_t keys = ceil_div(window + block - 1, 16) * 16;
        const at::Tensor visible =
            like.new_ones({block, keys}, at::kBool).tril_(keys - block).triu_(keys - block + 1 - window);
        return mask = like.new_full({1, 1, block, keys}, -INFINITY).masked_fill_(visible, 0);
    }

    bool is_causal_;
    bool has_copies_;
    std::vector<Bucket> buckets_;
    at::Tensor padded_indices_;            // [tokens]: each token's index in the concatenated buckets
    std::map<int64_t, at::Tensor> masks_;  // by window
};

at::Tensor attend_gathered(const at::Tensor& query, const KvLayer& cache, const BlockTable& table,
                           int64_t window) {
    const at::Tensor query_positions = table.positions.unsqueeze(1);
    const at::Tensor prompts = table.prompt_lengths.unsqueeze(1);
    const at::Tensor all = at::arange(table.pages.size(1) * kPageTokens, query_positions.options());
    at::Tensor visible = all <= query_positions;
    if (window > 0) visible = visible & (all > query_positions - window);
    // Positions past a row's end read its last token instead, since an unwritten slot may hold NaN, which
    // masking does not remove.
    const at::Tensor positions = at::minimum(all, query_positions);
    const at::Tensor offsets = positions + (positions >= prompts) * (-prompts).remainder(kPageTokens);
    const at::Tensor pages = table.pages.gather(1, offsets.div(kPageTokens, "floor")).to(at::kLong);
    const at::Tensor slots = (pages * kPageTokens + offsets.remainder(kPageTokens)).view(-1);
    const auto gathered = [&](const at::Tensor& pool) {
        return pool.index_select(0, slots).unflatten(0, {query.size(0), -1}).transpose(1, 2);
    };
    // The query heads of one KV head take the place of the sequence dimension, so keys are never repeated.
    return at::scaled_dot_product_attention(query.contiguous().unflatten(1, {cache.keys.size(1), -1}),
                                            gathered(cache.keys), gathered(cache.values),
                                            visible.unsqueeze(1).unsqueeze(1))
        .flatten(1, 2);
}

}  // namespace

std::unique_ptr<PackedAttention> LibTorchBackend::packed_attention(const PackedLayout& layout,
                                                                   const AttentionOptions& options) const {
    return std::make_unique<PaddedAttention>(layout, options);
}

at::Tensor LibTorchBackend::rotate_and_cache(const Qkv& qkv, const Rotary& rotary, const KvLayer& cache,
                                             const at::Tensor& slots) const {
    const auto with_rope = [&](const at::Tensor& states) {
        return rotary && states.defined() ? rotate(states, rotary, cache.keys.scalar_type()) : states;
    };
    cache.keys.index_copy_(0, slots, with_rope(qkv.key));
    cache.values.index_copy_(0, slots, qkv.value);
    return with_rope(qkv.query);
}

at::Tensor LibTorchBackend::paged_attention(const at::Tensor& query, const KvLayer& cache,
                                            const BlockTable& table, int64_t window) const {
    const int64_t rows = std::max<int64_t>(1, kGatheredTokens / (table.pages.size(1) * kPageTokens));
    std::vector<at::Tensor> outputs;
    for (int64_t first = 0; first < query.size(0); first += rows) {
        const auto chunk_of = [&](const at::Tensor& all) { return all.slice(0, first, first + rows); };
        outputs.push_back(attend_gathered(
            chunk_of(query), cache,
            {chunk_of(table.pages), chunk_of(table.positions), chunk_of(table.prompt_lengths)}, window));
    }
    return outputs.size() == 1 ? outputs.front() : at::cat(outputs);
}

}  // namespace reins
