// Variable-length FlashAttention, with the real operator's input requirements.
#include <torch/library.h>

#include "driver/device.h"
#include "driver/settings.h"
#include "module/tensors.h"

namespace reins::simulator {
namespace {

constexpr int64_t kQueryBlock = 128;

struct FlashOptions {
    int64_t max_queries = 0;
    int64_t max_keys = 0;
    // The attention window on each side of a query's own key. Negative means unlimited.
    int64_t left = -1;
    int64_t right = -1;
    double scale = 1;
};

// A block of one sequence's queries, and the keys that they attend to, as row ranges of the packed tensors.
struct QueryBlock {
    at::Tensor queries_of(const at::Tensor& packed) const { return packed.slice(0, first_query, end_query); }
    at::Tensor keys_of(const at::Tensor& packed) const { return packed.slice(0, first_key, end_key); }

    int64_t first_query, end_query, first_key, end_key;
    int64_t own_key;  // of the first query: a sequence's last query lines up with its last key
};

std::vector<int64_t> offsets_within(const at::Tensor& offsets, int64_t rows) {
    std::vector<int64_t> values(offsets.const_data_ptr<int>(),
                                offsets.const_data_ptr<int>() + offsets.numel());
    if (std::ranges::min(values) < 0 || std::ranges::max(values) > rows)
        throw Misuse("out of bounds: flash attention got a sequence outside its tensors.");
    return values;
}

std::vector<QueryBlock> query_blocks(const std::vector<int64_t>& queries, const std::vector<int64_t>& keys,
                                     const at::Tensor& used_keys, int64_t key_rows,
                                     const FlashOptions& options) {
    std::vector<QueryBlock> blocks;
    for (size_t sequence = 0; sequence + 1 < queries.size(); ++sequence) {
        const int64_t begin = keys[sequence];
        const int64_t end =
            used_keys.defined() ? begin + used_keys.const_data_ptr<int>()[sequence] : keys[sequence + 1];
        const int64_t last = queries[sequence + 1];
        if (last < queries[sequence] || end < begin || end > key_rows)
            throw Misuse("out of bounds: flash attention got a sequence outside its tensors.");
        if (last - queries[sequence] > options.max_queries || end - begin > options.max_keys)
            throw Misuse("flash attention got a sequence longer than max_q or max_k.");
        for (int64_t first = queries[sequence]; first < last; first += kQueryBlock) {
            const int64_t count = std::min(kQueryBlock, last - first);
            const int64_t own = end - (last - first);
            blocks.push_back(
                {first, first + count, options.left < 0 ? begin : std::clamp(own - options.left, begin, end),
                 options.right < 0 ? end : std::clamp(own + count + options.right, begin, end), own});
        }
    }
    return blocks;
}

// [tokens, heads, head_dim] to float32 [num_kv_heads, group * tokens, head_dim].
at::Tensor group_by_kv_head(const at::Tensor& rows, int64_t num_kv_heads) {
    return rows.transpose(0, 1).to(at::kFloat).reshape({num_kv_heads, -1, rows.size(2)});
}

void store_by_token(const at::Tensor& rows, const at::Tensor& grouped) {
    rows.transpose(0, 1).copy_(grouped.view({rows.size(1), rows.size(0), rows.size(2)}));
}

// [num_kv_heads, group * queries, keys], with minus infinity for masked keys.
at::Tensor masked_scores(const at::Tensor& queries, const at::Tensor& keys, const QueryBlock& block,
                         const FlashOptions& options) {
    at::Tensor scores = at::bmm(queries, keys.mT()).mul_(options.scale);
    const int64_t count = block.end_query - block.first_query;
    const int64_t num_keys = scores.size(2);
    for (int64_t row = 0; row < scores.size(0) * scores.size(1); ++row) {
        float* values = scores.data_ptr<float>() + row * num_keys;
        const int64_t own = block.own_key + row % count - block.first_key;
        const auto at = [&](int64_t key) { return values + std::clamp<int64_t>(key, 0, num_keys); };
        if (options.left >= 0) std::fill(values, at(own - options.left), -INFINITY);
        if (options.right >= 0) std::fill(at(own + options.right + 1), values + num_keys, -INFINITY);
    }
    return scores;
}

// The real kernel multiplies on tensor cores, which take 16-bit operands.
at::Tensor rounded_like(const at::Tensor& values, const at::Tensor& input) {
    return values.to(input.scalar_type()).to(at::kFloat);
}

// A query with all keys masked gets zeros, and a log-sum-exp of plus infinity.
void attend_block(const QueryBlock& block, const at::Tensor& q, const at::Tensor& k, const at::Tensor& v,
                  const at::Tensor& out, const at::Tensor& logsumexp, const FlashOptions& options) {
    const at::Tensor own_logsumexp = logsumexp.slice(1, block.first_query, block.end_query);
    if (block.first_key == block.end_key) {
        block.queries_of(out).zero_();
        own_logsumexp.fill_(INFINITY);
        return;
    }
    const int64_t num_kv_heads = k.size(1);
    at::Tensor scores = masked_scores(group_by_kv_head(block.queries_of(q), num_kv_heads),
                                      group_by_kv_head(block.keys_of(k), num_kv_heads), block, options);
    at::Tensor max_score = scores.amax(-1, true);
    const at::Tensor is_fully_masked = max_score == -INFINITY;
    const at::Tensor weights = scores.sub_(max_score.masked_fill_(is_fully_masked, 0)).exp_();
    const at::Tensor sum = weights.sum(-1, true).masked_fill_(is_fully_masked, INFINITY);
    store_by_token(
        block.queries_of(out),
        at::bmm(rounded_like(weights, q), group_by_kv_head(block.keys_of(v), num_kv_heads)).div_(sum));
    own_logsumexp.copy_((max_score + sum.log()).view(own_logsumexp.sizes()));
}

// in: grad_output, q, k, v, out, logsumexp, and the two lists of offsets. out: grad_q, grad_k, grad_v.
void attend_backward(const Tensors& in, const Tensors& out, const FlashOptions& options) {
    const at::Tensor &q = in[1], &k = in[2], &v = in[3];
    const int64_t num_kv_heads = k.size(1);
    const std::vector<int64_t> keys = offsets_within(in[7], k.size(0));
    const at::Tensor grad_k = at::zeros(k.sizes(), at::kFloat);
    const at::Tensor grad_v = at::zeros(k.sizes(), at::kFloat);
    for (const QueryBlock& block :
         query_blocks(offsets_within(in[6], q.size(0)), keys, {}, k.size(0), options)) {
        if (block.first_key == block.end_key) {
            block.queries_of(out[0]).zero_();
            continue;
        }
        const auto of_queries = [&](const at::Tensor& all) {
            return group_by_kv_head(block.queries_of(all), num_kv_heads);
        };
        const auto of_keys = [&](const at::Tensor& all) {
            return group_by_kv_head(block.keys_of(all), num_kv_heads);
        };
        const at::Tensor queries = of_queries(q);
        const at::Tensor block_keys = of_keys(k);
        const at::Tensor grad_output = of_queries(in[0]);
        const at::Tensor weights = masked_scores(queries, block_keys, block, options)
                                       .sub_(of_queries(in[5].t().unsqueeze(2)))
                                       .exp_();
        const at::Tensor grad_scores = rounded_like(at::bmm(grad_output, of_keys(v).mT())
                                                        .sub_((grad_output * of_queries(in[4])).sum(-1, true))
                                                        .mul_(weights),
                                                    q);
        store_by_token(block.queries_of(out[0]), at::bmm(grad_scores, block_keys).mul_(options.scale));
        block.keys_of(grad_k).add_(at::bmm(grad_scores.mT(), queries).transpose(0, 1), options.scale);
        block.keys_of(grad_v).add_(at::bmm(rounded_like(weights, q).mT(), grad_output).transpose(0, 1));
    }
    // Rows outside every sequence are never written.
    const auto covered = [&](const at::Tensor& all) { return all.slice(0, keys.front(), keys.back()); };
    covered(out[1]).copy_(covered(grad_k));
    covered(out[2]).copy_(covered(grad_v));
}

// The real kernel loads 16 bytes at a time, and does not check the alignment.
void check_rows(const at::Tensor& rows, const at::Tensor& q) {
    TORCH_CHECK(rows.dtype() == q.dtype(), "query, key and value must have the same dtype");
    TORCH_CHECK(rows.dim() == 3 && rows.size(2) == q.size(2), "Expected [tokens, heads, head_dim]");
    TORCH_CHECK(rows.stride(2) == 1, "Input tensor must have contiguous last dimension");
    if (reinterpret_cast<uintptr_t>(rows.const_data_ptr()) % 16 != 0 ||
        (rows.size(0) > 1 && rows.stride(0) % 8 != 0) || (rows.size(1) > 1 && rows.stride(1) % 8 != 0))
        throw Misuse("misaligned address: flash attention needs each head at a multiple of 16 bytes.");
}

void check_counts(const at::Tensor& counts, int64_t size) {
    TORCH_CHECK(counts.scalar_type() == at::kInt && counts.is_contiguous() && counts.dim() == 1 &&
                    counts.size(0) == size,
                "cu_seqlens and seqused_k must be contiguous int32, and agree in the number of sequences");
}

void check_flash_inputs(const at::Tensor& q, const at::Tensor& k, const at::Tensor& v,
                        const at::Tensor& query_offsets, const at::Tensor& key_offsets, double dropout) {
    if (!query_offsets.defined() || !key_offsets.defined() || dropout != 0)
        throw Misuse("flash attention is simulated only with cu_seqlens, and without dropout.");
    TORCH_CHECK(settings().capability >= 80, "FlashAttention only supports Ampere GPUs or newer.");
    TORCH_CHECK(q.scalar_type() == at::kBFloat16 || q.scalar_type() == at::kHalf,
                "FlashAttention only support fp16 and bf16 data type");
    for (const at::Tensor& rows : {q, k, v}) check_rows(rows, q);
    TORCH_CHECK(k.sizes() == v.sizes(), "key and value must have the same shape");
    TORCH_CHECK(q.size(2) % 8 == 0 && q.size(2) <= 256, "head_size must be a multiple of 8, and at most 256");
    TORCH_CHECK(q.size(1) % k.size(1) == 0, "The number of key heads must divide that of the query heads");
    TORCH_CHECK(query_offsets.numel() > 1, "batch size must be positive");
    for (const at::Tensor& offsets : {query_offsets, key_offsets})
        check_counts(offsets, query_offsets.numel());
}

FlashOptions flash_options(const at::Tensor& q, int64_t max_queries, int64_t max_keys, bool is_causal,
                           std::optional<double> scale, std::optional<int64_t> left,
                           std::optional<int64_t> right) {
    const auto limit = [&](int64_t reach) { return reach >= max_keys ? -1 : reach; };
    return {max_queries, max_keys, limit(left.value_or(-1)), limit(is_causal ? 0 : right.value_or(-1)),
            scale.value_or(1 / std::sqrt(q.size(2)))};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, at::Tensor> flash_forward(
    const at::Tensor& q, const at::Tensor& k, const at::Tensor& v, const std::optional<at::Tensor>& cum_seq_q,
    const std::optional<at::Tensor>& cum_seq_k, int64_t max_queries, int64_t max_keys, double dropout,
    bool is_causal, bool return_debug_mask, std::optional<double> scale, std::optional<int64_t> left,
    std::optional<int64_t> right, const std::optional<at::Tensor>& seqused_k,
    const std::optional<at::Tensor>& alibi_slopes) {
    const at::Tensor query_offsets = cum_seq_q.value_or(at::Tensor());
    const at::Tensor key_offsets = cum_seq_k.value_or(at::Tensor());
    const at::Tensor used_keys = seqused_k.value_or(at::Tensor());
    check_flash_inputs(q, k, v, query_offsets, key_offsets, dropout);
    if (used_keys.defined()) check_counts(used_keys, query_offsets.numel() - 1);
    if (return_debug_mask || (alibi_slopes && alibi_slopes->defined()))
        throw Misuse("flash attention is simulated without ALiBi and the debug mask.");
    if (max_queries == 1 && q.size(1) > k.size(1) && left.value_or(-1) < 0 && right.value_or(-1) < 0) {
        throw Misuse(
            "with max_q 1 and grouped heads, flash attention ignores cu_seqlens_q and lays out its "
            "log-sum-exp differently. Pass a max_q of 2.");
    }
    const FlashOptions options = flash_options(q, max_queries, max_keys, is_causal, scale, left, right);
    const at::Tensor out = at::empty_like(q);
    const at::Tensor logsumexp = at::empty({q.size(1), q.size(0)}, q.options().dtype(at::kFloat));
    submit_operator("aten::_flash_attention_forward", 1, {q, k, v, query_offsets, key_offsets, used_keys},
                    {out, logsumexp}, [options](const Tensors& in, const Tensors& results) {
                        const int64_t key_rows = in[1].size(0);
                        for (const QueryBlock& block :
                             query_blocks(offsets_within(in[3], in[0].size(0)),
                                          offsets_within(in[4], key_rows), in[5], key_rows, options))
                            attend_block(block, in[0], in[1], in[2], results[0], results[1], options);
                    });
    const at::TensorOptions seeds = q.options().dtype(at::kUInt64);
    return {out, logsumexp, at::empty({2}, seeds), at::empty({}, seeds), at::empty({0}, q.options())};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> flash_backward(
    const at::Tensor& grad_output, const at::Tensor& q, const at::Tensor& k, const at::Tensor& v,
    const at::Tensor& out, const at::Tensor& logsumexp, const at::Tensor& query_offsets,
    const at::Tensor& key_offsets, int64_t max_queries, int64_t max_keys, double dropout, bool is_causal,
    const at::Tensor& /*rng_state*/, const at::Tensor& /*unused*/, std::optional<double> scale,
    std::optional<int64_t> left, std::optional<int64_t> right) {
    check_flash_inputs(q, k, v, query_offsets, key_offsets, dropout);
    const Tensors in = {
        grad_output.contiguous(), q, k, v, out.contiguous(), logsumexp, query_offsets, key_offsets};
    for (const at::Tensor& rows : {in[0], in[4]}) {
        check_rows(rows, q);
        TORCH_CHECK(rows.sizes() == q.sizes(), "out and its gradient must have the query's shape");
    }
    if (logsumexp.scalar_type() != at::kFloat || !logsumexp.is_contiguous() ||
        logsumexp.sizes() != at::IntArrayRef{q.size(1), q.size(0)})
        throw Misuse("flash attention reads its log-sum-exp as contiguous float32 [heads, tokens].");
    const FlashOptions options = flash_options(q, max_queries, max_keys, is_causal, scale, left, right);
    const Tensors gradients = {at::empty_like(q), at::empty_like(k), at::empty_like(v)};
    // The real operator's scratch memory: float32 sums for the queries, and for grouped heads the gradients
    // of the keys and values at every query head, which two more kernels add up.
    const bool is_grouped = q.size(1) != k.size(1);
    const int64_t padded_queries = q.size(0) + 128 * (query_offsets.numel() - 1);
    const at::Tensor scratch =
        at::empty({2 * padded_queries + (is_grouped ? 2 * k.size(0) : 0), q.size(1), q.size(2)}, q.options());
    submit_operator("aten::_flash_attention_backward", is_grouped ? 5 : 3, in, gradients,
                    [options](const Tensors& inputs, const Tensors& results) {
                        attend_backward(inputs, results, options);
                    });
    return {gradients[0], gradients[1], gradients[2]};
}

TORCH_LIBRARY_IMPL(aten, CUDA, library) {
    library.impl("_flash_attention_forward", flash_forward);
    library.impl("_flash_attention_backward", flash_backward);
}

}  // namespace
}  // namespace reins::simulator
