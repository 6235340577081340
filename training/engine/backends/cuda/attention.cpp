// Variable-length flash attention over a packed batch, and Reins's own kernels over the KV pool.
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

// Flash wants each sequence's keys in one piece. So the keys and values of a shared prompt, which are few
// beside the queries, are copied in front of each sequence, and its causal mask is aligned at the last token.
struct FlashLayout : torch::CustomClassHolder {
    FlashLayout(const PackedLayout& layout, const AttentionKind& kind) : is_causal(kind.is_causal) {
        std::vector<int> query_ends = {0};
        std::vector<int> key_ends = {0};
        std::vector<int64_t> copied;
        for (size_t i = 0; i < layout.segments.size(); ++i) {
            const Segment own = layout.segments[i];
            for (const Segment& part : {layout.prefixes[i], own}) {
                for (int64_t token = part.start; token < part.start + part.length; ++token)
                    copied.push_back(token);
            }
            query_ends.push_back(static_cast<int>(own.start + own.length));
            key_ends.push_back(static_cast<int>(copied.size()));
            longest_queries = std::max(longest_queries, own.length);
            longest_keys = std::max(longest_keys, layout.prefixes[i].length + own.length);
        }
        query_starts = upload(at::tensor(query_ends, at::kInt), kind.device);
        key_starts = upload(at::tensor(key_ends, at::kInt), kind.device);
        if (std::ssize(copied) == layout.size()) return;

        std::vector<int64_t> starts(layout.size() + 1);
        for (const int64_t token : copied) ++starts[token + 1];
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        copy_offsets = index_tensor(starts, kind.device);
        std::vector<int64_t> places(copied.size());
        for (int64_t place = 0; place < std::ssize(copied); ++place) places[starts[copied[place]]++] = place;
        copy_places = index_tensor(places, kind.device);
        sources = index_tensor(copied, kind.device);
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
                           address_of<Index>(copy_places), static_cast<int>(copies.size(1))});
        return sum;
    }

    bool is_causal;
    at::Tensor query_starts, key_starts;  // int32 [sequences + 1]
    // Not 1, for which flash lays out grouped heads in a way that its backward pass does not follow.
    int64_t longest_queries = 2;
    int64_t longest_keys = 2;
    // Undefined with no shared prompt.
    at::Tensor sources;                    // [keys]: the packed token that each is a copy of
    at::Tensor copy_offsets, copy_places;  // the reverse, as sum_copies takes it
};

// The copies are made again in the backward pass, and so are not kept.
struct Flash : torch::autograd::Function<Flash> {
    static std::optional<int64_t> left_of(int64_t window) {
        return window > 0 ? std::optional(window - 1) : std::nullopt;
    }
    static std::optional<int64_t> right_of(int64_t window) {
        return window > 0 ? std::optional<int64_t>(0) : std::nullopt;
    }

    static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& query,
                              const at::Tensor& key, const at::Tensor& value,
                              const c10::intrusive_ptr<FlashLayout>& layout, int64_t window) {
        const auto [out, log_sums, random_state, unused, debug_mask] = at::_flash_attention_forward(
            query, layout->with_copies(key), layout->with_copies(value), layout->query_starts,
            layout->key_starts, layout->longest_queries, layout->longest_keys, /*dropout_p=*/0,
            layout->is_causal,
            /*return_debug_mask=*/false, /*scale=*/std::nullopt, left_of(window), right_of(window));
        context->save_for_backward({query, key, value, out, log_sums, random_state, unused});
        context->saved_data["layout"] = c10::IValue::make_capsule(layout);
        context->saved_data["window"] = window;
        return out;
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& incoming) {
        const auto layout =
            c10::static_intrusive_pointer_cast<FlashLayout>(context->saved_data["layout"].toCapsule());
        const int64_t window = context->saved_data["window"].toInt();
        const auto saved = context->get_saved_variables();
        const auto [by_query, by_key, by_value] = at::_flash_attention_backward(
            incoming[0].contiguous(), saved[0], layout->with_copies(saved[1]), layout->with_copies(saved[2]),
            saved[3], saved[4], layout->query_starts, layout->key_starts, layout->longest_queries,
            layout->longest_keys, /*dropout_p=*/0, layout->is_causal, saved[5], saved[6],
            /*scale=*/std::nullopt, left_of(window), right_of(window));
        return {by_query, layout->summed_over_copies(by_key), layout->summed_over_copies(by_value),
                at::Tensor(), at::Tensor()};
    }
};

class FlashAttention : public PackedAttention {
public:
    FlashAttention(const PackedLayout& layout, const AttentionKind& kind)
        : layout_(c10::make_intrusive<FlashLayout>(layout, kind)) {}

    // After RoPE only the values are still a view of the fused projection, which the backward pass would
    // keep.
    at::Tensor attend(const Heads& heads, int64_t window) override {
        const bool frees_projection = heads.value.requires_grad() && !heads.value.is_alias_of(heads.query);
        return Flash::apply(heads.query, heads.key, frees_projection ? heads.value.contiguous() : heads.value,
                            layout_, window);
    }

private:
    c10::intrusive_ptr<FlashLayout> layout_;
};

// A graph fixes this before any length is known, so it goes by the blocks that fill a large GPU.
int64_t attention_splits(int64_t blocks, int64_t most_tokens) {
    constexpr int64_t wanted_blocks = 1024;
    constexpr int64_t least_tokens = 128;
    return std::clamp<int64_t>(std::min(wanted_blocks / blocks, most_tokens / least_tokens), 1, 32);
}

}  // namespace
}  // namespace reins::gpu

namespace reins {

std::unique_ptr<PackedAttention> CudaBackend::packed_attention(const PackedLayout& layout,
                                                               const AttentionKind& kind) const {
    if (kind.type != at::kBFloat16 || !suits_flash_attention(kind.head_dim))
        return LibTorchBackend::packed_attention(layout, kind);
    return std::make_unique<gpu::FlashAttention>(layout, kind);
}

at::Tensor CudaBackend::rotate_and_cache(const Heads& heads, const Rotary& rotary, const KvLayer& cache,
                                         const at::Tensor& slots) const {
    // Its threads take a head by halves.
    if (heads.key.size(2) % 2 != 0) return LibTorchBackend::rotate_and_cache(heads, rotary, cache, slots);
    const bool turns_query = rotary && heads.query.defined();
    at::Tensor query = turns_query ? cache.keys.new_empty(heads.query.sizes()) : heads.query;
    const gpu::CacheArguments arguments{
        .query = gpu::matrix_of(heads.query),
        .key = gpu::matrix_of(heads.key),
        .value = gpu::matrix_of(heads.value),
        .rotated_query = gpu::matrix_of(query),
        .angles = {gpu::matrix_of(rotary.cosines), gpu::matrix_of(rotary.sines)},
        .keys = gpu::matrix_of(cache.keys),
        .values = gpu::matrix_of(cache.values),
        .slots = gpu::address_of<gpu::Index>(slots),
        .heads = turns_query ? static_cast<int>(query.size(1)) : 0,
        .key_heads = static_cast<int>(heads.key.size(1)),
        .head_dim = static_cast<int>(heads.key.size(2))};
    const int64_t parts =
        int64_t{arguments.heads + 2 * arguments.key_heads} * arguments.head_dim / 2 / gpu::kVector;
    gpu::launch_rotate_and_cache({slots.numel()}, gpu::threads_for(parts), arguments);
    return query;
}

at::Tensor CudaBackend::attend_cached(const at::Tensor& query, const KvLayer& cache, const PageTable& table,
                                      int64_t window) const {
    static_assert(gpu::kPage == kPageTokens);
    static_assert(gpu::kVector == 8 && gpu::kWarp * gpu::kVector == 256,
                  "suits_flash_attention() assumes these");
    const int64_t rows = query.size(0);
    const int64_t heads = query.size(1);
    const int64_t head_dim = query.size(2);
    if (!suits_flash_attention(head_dim)) return LibTorchBackend::attend_cached(query, cache, table, window);
    const int64_t key_heads = cache.keys.size(1);
    const int64_t head_tiles = key_heads * gpu::tiles(heads / key_heads, gpu::kAttendHeads);
    const int64_t splits = gpu::attention_splits(rows * head_tiles, table.pages.size(1) * kPageTokens);
    at::Tensor out = query.new_empty(query.sizes());
    const at::Tensor partials =
        splits > 1 ? query.new_empty({rows, heads, splits, head_dim + 2}, at::kFloat) : at::Tensor();
    const gpu::AttendArguments arguments{
        .query = gpu::matrix_of(query),
        .out = gpu::matrix_of(out),
        .keys = gpu::matrix_of(cache.keys).data,
        .values = gpu::matrix_of(cache.values).data,
        .page_table = gpu::address_of<int>(table.pages),
        .positions = gpu::address_of<gpu::Index>(table.positions),
        .prompt_lengths = gpu::address_of<gpu::Index>(table.prompt_lengths),
        .partials = gpu::address_of<float>(partials),
        .table_stride = table.pages.size(1),
        .heads = static_cast<int>(heads),
        .key_heads = static_cast<int>(key_heads),
        .head_dim = static_cast<int>(head_dim),
        .lanes = static_cast<int>(std::bit_ceil<uint64_t>(head_dim / gpu::kVector)),
        .window = static_cast<int>(window),
        .splits = static_cast<int>(splits),
        .scale = static_cast<float>(std::numbers::log2e / std::sqrt(head_dim))};
    const auto launch = cache.keys.scalar_type() == at::kBFloat16 ? gpu::launch_attend_cached_bfloat16
                                                                  : gpu::launch_attend_cached_float32;
    launch({head_tiles, rows, splits}, gpu::kAttendThreads, arguments);
    if (splits > 1) gpu::launch_merge_splits({heads, rows}, gpu::threads_for(head_dim), arguments);
    return out;
}

}  // namespace reins
