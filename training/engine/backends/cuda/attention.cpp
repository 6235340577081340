// Variable-length FlashAttention over a packed batch, and Reins's paged attention kernels over the KV pool.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include <bit>
#include <numbers>

#include "engine/backends/cuda/cuda_backend.h"
#include "engine/backends/cuda/launch.h"
#include "engine/backends/transfer.h"
#include "engine/backends/views.h"
#include "schema/ranks/backend_rules.h"
#include "schema/ranks/token_budget.h"

namespace reins::gpu {
namespace {

// FlashAttention needs each sequence's keys to be contiguous. So a shared prompt's keys and values, which are
// small next to the queries, are copied in front of each sequence. The causal mask is aligned to the last
// token.
struct FlashLayout : torch::CustomClassHolder {
    FlashLayout(const PackedLayout& layout, const AttentionOptions& options) : is_causal(options.is_causal) {
        std::vector<int> query_ends = {0};
        std::vector<int> key_ends = {0};
        std::vector<int64_t> copied;
        for (size_t i = 0; i < layout.segments.size(); ++i) {
            const Segment segment = layout.segments[i];
            for (const Segment& part : {layout.prefixes[i], segment}) {
                for (int64_t token = part.start; token < part.start + part.length; ++token)
                    copied.push_back(token);
            }
            query_ends.push_back(static_cast<int>(segment.start + segment.length));
            key_ends.push_back(static_cast<int>(copied.size()));
            max_seqlen_q = std::max(max_seqlen_q, segment.length);
            max_seqlen_k = std::max(max_seqlen_k, layout.prefixes[i].length + segment.length);
        }
        cu_seqlens_q = upload(at::tensor(query_ends, at::kInt), options.device);
        cu_seqlens_k = upload(at::tensor(key_ends, at::kInt), options.device);
        if (std::ssize(copied) == layout.size()) return;

        std::vector<int64_t> starts(layout.size() + 1);
        for (const int64_t token : copied) ++starts[token + 1];
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        copy_offsets = index_tensor(starts, options.device);
        std::vector<int64_t> indices(copied.size());
        for (int64_t index = 0; index < std::ssize(copied); ++index) indices[starts[copied[index]]++] = index;
        copy_indices = index_tensor(indices, options.device);
        sources = index_tensor(copied, options.device);
    }

    at::Tensor with_copies(const at::Tensor& packed) const {
        return sources.defined() ? packed.index_select(0, sources) : packed;
    }

    at::Tensor summed_over_copies(const at::Tensor& gradient) const {
        if (!sources.defined()) return gradient;
        const at::Tensor copies = token_rows(gradient);
        at::Tensor sum = copies.new_empty({copy_offsets.numel() - 1, gradient.size(1), gradient.size(2)});
        const ColumnTiles columns(copies.size(1));
        launch_sum_copies({sum.size(0), columns.count}, columns.threads,
                          {matrix_of(copies), matrix_of(sum), address_of<Index>(copy_offsets),
                           address_of<Index>(copy_indices), static_cast<int>(copies.size(1))});
        return sum;
    }

    bool is_causal;
    at::Tensor cu_seqlens_q, cu_seqlens_k;  // int32 [sequences + 1]
    // At least 2: with 1, FlashAttention lays out grouped heads in a way that its backward pass does not
    // expect.
    int64_t max_seqlen_q = 2;
    int64_t max_seqlen_k = 2;
    // These are undefined if no prompt is shared.
    at::Tensor sources;                     // [keys]: the packed token that each key is copied from
    at::Tensor copy_offsets, copy_indices;  // the inverse mapping, for sum_copies
};

// The copies are not saved: the backward pass makes them again.
struct Flash : torch::autograd::Function<Flash> {
    static std::optional<int64_t> window_left(int64_t window) {
        return window > 0 ? std::optional(window - 1) : std::nullopt;
    }
    static std::optional<int64_t> window_right(int64_t window) {
        return window > 0 ? std::optional<int64_t>(0) : std::nullopt;
    }

    static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& query,
                              const at::Tensor& key, const at::Tensor& value,
                              const c10::intrusive_ptr<FlashLayout>& layout, int64_t window) {
        const auto [out, logsumexp, random_state, unused, debug_mask] = at::_flash_attention_forward(
            query, layout->with_copies(key), layout->with_copies(value), layout->cu_seqlens_q,
            layout->cu_seqlens_k, layout->max_seqlen_q, layout->max_seqlen_k, /*dropout_p=*/0,
            layout->is_causal,
            /*return_debug_mask=*/false, /*scale=*/std::nullopt, window_left(window), window_right(window));
        context->save_for_backward({query, key, value, out, logsumexp, random_state, unused});
        context->saved_data["layout"] = c10::IValue::make_capsule(layout);
        context->saved_data["window"] = window;
        return out;
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& grad_outputs) {
        const auto layout =
            c10::static_intrusive_pointer_cast<FlashLayout>(context->saved_data["layout"].toCapsule());
        const int64_t window = context->saved_data["window"].toInt();
        const auto saved = context->get_saved_variables();
        const auto [grad_query, grad_key, grad_value] = at::_flash_attention_backward(
            grad_outputs[0].contiguous(), saved[0], layout->with_copies(saved[1]),
            layout->with_copies(saved[2]), saved[3], saved[4], layout->cu_seqlens_q, layout->cu_seqlens_k,
            layout->max_seqlen_q, layout->max_seqlen_k, /*dropout_p=*/0, layout->is_causal, saved[5],
            saved[6],
            /*scale=*/std::nullopt, window_left(window), window_right(window));
        return {grad_query, layout->summed_over_copies(grad_key), layout->summed_over_copies(grad_value),
                at::Tensor(), at::Tensor()};
    }
};

class FlashAttention : public PackedAttention {
public:
    FlashAttention(const PackedLayout& layout, const AttentionOptions& options)
        : layout_(c10::make_intrusive<FlashLayout>(layout, options)) {}

    // After RoPE, only the values are still a view of the fused projection. Copying them keeps autograd from
    // saving the entire projection.
    at::Tensor attend(const Qkv& qkv, int64_t window) override {
        const bool frees_projection = qkv.value.requires_grad() && !qkv.value.is_alias_of(qkv.query);
        return Flash::apply(qkv.query, qkv.key, frees_projection ? qkv.value.contiguous() : qkv.value,
                            layout_, window);
    }

private:
    c10::intrusive_ptr<FlashLayout> layout_;
};

// A CUDA graph fixes the number of splits before the lengths are known, so this aims for enough thread blocks
// to fill a large GPU.
int64_t attention_splits(int64_t blocks, int64_t max_tokens) {
    constexpr int64_t target_blocks = 1024;
    constexpr int64_t min_tokens_per_split = 128;
    return std::clamp<int64_t>(std::min(target_blocks / blocks, max_tokens / min_tokens_per_split), 1, 32);
}

}  // namespace
}  // namespace reins::gpu

namespace reins {

std::unique_ptr<PackedAttention> CudaBackend::packed_attention(const PackedLayout& layout,
                                                               const AttentionOptions& options) const {
    if (options.dtype != at::kBFloat16 || !suits_flash_attention(options.head_dim))
        return LibTorchBackend::packed_attention(layout, options);
    return std::make_unique<gpu::FlashAttention>(layout, options);
}

at::Tensor CudaBackend::rotate_and_cache(const Qkv& qkv, const Rotary& rotary, const KvLayer& cache,
                                         const at::Tensor& slots) const {
    // The kernel's threads process a head as two halves.
    if (qkv.key.size(2) % 2 != 0) return LibTorchBackend::rotate_and_cache(qkv, rotary, cache, slots);
    const bool rotates_query = rotary && qkv.query.defined();
    at::Tensor query = rotates_query ? cache.keys.new_empty(qkv.query.sizes()) : qkv.query;
    const gpu::CacheArguments arguments{
        .query = gpu::matrix_of(qkv.query),
        .key = gpu::matrix_of(qkv.key),
        .value = gpu::matrix_of(qkv.value),
        .rotated_query = gpu::matrix_of(query),
        .angles = {gpu::matrix_of(rotary.cosines), gpu::matrix_of(rotary.sines)},
        .keys = gpu::matrix_of(cache.keys),
        .values = gpu::matrix_of(cache.values),
        .slots = gpu::address_of<gpu::Index>(slots),
        .num_heads = rotates_query ? static_cast<int>(query.size(1)) : 0,
        .num_kv_heads = static_cast<int>(qkv.key.size(1)),
        .head_dim = static_cast<int>(qkv.key.size(2))};
    const int64_t parts =
        int64_t{arguments.num_heads + 2 * arguments.num_kv_heads} * arguments.head_dim / 2 / gpu::kVector;
    gpu::launch_rotate_and_cache({slots.numel()}, gpu::threads_for(parts), arguments);
    return query;
}

at::Tensor CudaBackend::paged_attention(const at::Tensor& query, const KvLayer& cache,
                                        const BlockTable& table, int64_t window) const {
    static_assert(gpu::kPage == kPageTokens);
    static_assert(gpu::kVector == 8 && gpu::kWarp * gpu::kVector == 256,
                  "suits_flash_attention() assumes these");
    const int64_t rows = query.size(0);
    const int64_t num_heads = query.size(1);
    const int64_t head_dim = query.size(2);
    if (!suits_flash_attention(head_dim))
        return LibTorchBackend::paged_attention(query, cache, table, window);
    const int64_t num_kv_heads = cache.keys.size(1);
    const int64_t head_tiles = num_kv_heads * gpu::tiles(num_heads / num_kv_heads, gpu::kAttendHeads);
    const int64_t splits = gpu::attention_splits(rows * head_tiles, table.pages.size(1) * kPageTokens);
    at::Tensor out = query.new_empty(query.sizes());
    const at::Tensor partials =
        splits > 1 ? query.new_empty({rows, num_heads, splits, head_dim + 2}, at::kFloat) : at::Tensor();
    const gpu::AttendArguments arguments{
        .query = gpu::matrix_of(query),
        .out = gpu::matrix_of(out),
        .keys = gpu::matrix_of(cache.keys).data,
        .values = gpu::matrix_of(cache.values).data,
        .block_table = gpu::address_of<int>(table.pages),
        .positions = gpu::address_of<gpu::Index>(table.positions),
        .prompt_lengths = gpu::address_of<gpu::Index>(table.prompt_lengths),
        .partials = gpu::address_of<float>(partials),
        .table_stride = table.pages.size(1),
        .num_heads = static_cast<int>(num_heads),
        .num_kv_heads = static_cast<int>(num_kv_heads),
        .head_dim = static_cast<int>(head_dim),
        .lanes = static_cast<int>(std::bit_ceil<uint64_t>(head_dim / gpu::kVector)),
        .window = static_cast<int>(window),
        .splits = static_cast<int>(splits),
        .scale = static_cast<float>(std::numbers::log2e / std::sqrt(head_dim))};
    const auto launch = cache.keys.scalar_type() == at::kBFloat16 ? gpu::launch_paged_attention_bfloat16
                                                                  : gpu::launch_paged_attention_float32;
    launch({head_tiles, rows, splits}, gpu::kAttendThreads, arguments);
    if (splits > 1) gpu::launch_merge_splits({num_heads, rows}, gpu::threads_for(head_dim), arguments);
    return out;
}

}  // namespace reins
