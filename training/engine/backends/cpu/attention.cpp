// Packed and paged attention on the AVX kernels.
#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include "engine/backends/cpu/cpu_backend.h"
#include "engine/backends/cpu/tasks.h"
#include "engine/backends/views.h"
#include "schema/ranks/token_budget.h"

namespace reins {
namespace {

struct AttentionCall : torch::CustomClassHolder {
    std::shared_ptr<const PackedLayout> packed;
    kernels::AttentionMask mask;
    int64_t num_kv_heads = 0;

    // Selects from [tokens, heads * head_dim] one segment's rows, and the heads that belong to one KV head.
    kernels::Matrix slice_of(const at::Tensor& tensor, Segment segment, int64_t head) const {
        const int64_t width = tensor.size(1) / num_kv_heads;
        return view_of(tensor).slice_rows(segment.start, segment.length).slice_columns(head * width, width);
    }
    kernels::KvSequence kv_of(const at::Tensor& tensor, size_t segment, int64_t head) const {
        return {slice_of(tensor, packed->prefixes[segment], head),
                slice_of(tensor, packed->segments[segment], head)};
    }
};

// Reads the packed tokens in place, without padding and without copying shared prefixes.
struct AvxAttention : torch::autograd::Function<AvxAttention> {
    static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& query,
                              const at::Tensor& key, const at::Tensor& value,
                              const c10::intrusive_ptr<AttentionCall>& call) {
        context->save_for_backward({query, key, value});
        context->saved_data["call"] = c10::IValue::make_capsule(call);
        at::Tensor out = query.new_empty(query.sizes());
        const std::vector<Segment>& segments = call->packed->segments;
        in_parallel(std::ssize(segments) * call->num_kv_heads, [&](int64_t task) {
            const auto [i, head] = std::div(task, call->num_kv_heads);
            kernels::attend(call->slice_of(query, segments[i], head), call->kv_of(key, i, head),
                            call->kv_of(value, i, head), call->mask, call->slice_of(out, segments[i], head));
        });
        return out;
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& grad_outputs) {
        const auto call =
            c10::static_intrusive_pointer_cast<AttentionCall>(context->saved_data["call"].toCapsule());
        const auto saved = context->get_saved_variables();
        const at::Tensor grad_output = grad_outputs[0].contiguous();
        const at::Tensor grad_query = at::empty_like(grad_output);
        const at::Tensor grad_key = grad_output.new_zeros(saved[1].sizes(), at::kFloat);
        const at::Tensor grad_value = at::zeros_like(grad_key);
        // Segments that share a prefix accumulate into the same key gradients, so they run in one task.
        const std::vector<Segment>& segments = call->packed->segments;
        std::vector<size_t> group_starts;
        for (size_t i = 0; i < segments.size(); ++i) {
            if (call->packed->prefixes[i].length == 0) group_starts.push_back(i);
        }
        group_starts.push_back(segments.size());
        in_parallel((std::ssize(group_starts) - 1) * call->num_kv_heads, [&](int64_t task) {
            const auto [group, head] = std::div(task, call->num_kv_heads);
            for (size_t i = group_starts[group]; i < group_starts[group + 1]; ++i) {
                kernels::attend_backward(call->slice_of(saved[0], segments[i], head),
                                         call->kv_of(saved[1], i, head), call->kv_of(saved[2], i, head),
                                         call->mask, call->slice_of(grad_output, segments[i], head),
                                         {call->slice_of(grad_query, segments[i], head),
                                          call->kv_of(grad_key, i, head), call->kv_of(grad_value, i, head)});
            }
        });
        return {grad_query, grad_key.to(grad_output.scalar_type()), grad_value.to(grad_output.scalar_type()),
                at::Tensor()};
    }
};

class InPlaceAttention : public PackedAttention {
public:
    InPlaceAttention(const PackedLayout& layout, bool is_causal)
        : layout_(std::make_shared<const PackedLayout>(layout)), is_causal_(is_causal) {}

    at::Tensor attend(const Qkv& qkv, int64_t window) override {
        const auto call = c10::make_intrusive<AttentionCall>();
        call->packed = layout_;
        call->mask = {is_causal_, window};
        call->num_kv_heads = qkv.key.size(1);
        return AvxAttention::apply(token_rows(qkv.query), token_rows(qkv.key), token_rows(qkv.value), call)
            .view(qkv.query.sizes());
    }

private:
    std::shared_ptr<const PackedLayout> layout_;
    bool is_causal_;
};

// Gathers one KV head's keys or values for a decode row from their pages into a float32 matrix.
class GatheredPages {
public:
    void start_prompt(const kernels::Matrix& pool, const int* pages, int64_t length) {
        pool_ = pool;
        prompt_length_ = length;
        copy(pages, 0, length);
    }

    // `pages` is the row's page list, which starts with the prompt's pages. The result has `length` tokens.
    kernels::Matrix with_response(const int* pages, int64_t length) {
        return copy(pages + pages_for(prompt_length_), prompt_length_, length);
    }

private:
    kernels::Matrix copy(const int* pages, int64_t begin, int64_t end) {
        values_.resize(std::max<size_t>(values_.size(), end * pool_.columns));
        const kernels::Matrix tokens{reinterpret_cast<std::byte*>(values_.data()), kernels::Dtype::Float32,
                                     end, pool_.columns, pool_.columns};
        for (int64_t first = begin; first < end; first += kPageTokens, ++pages) {
            const int64_t count = std::min(kPageTokens, end - first);
            kernels::active().convert(pool_.slice_rows(*pages * kPageTokens, count), {},
                                      tokens.slice_rows(first, count));
        }
        return tokens;
    }

    kernels::Matrix pool_;
    int64_t prompt_length_ = 0;
    std::vector<float> values_;
};

// Ranges of consecutive rows that share their prompt's pages. Ranges are short, so that every thread gets
// work.
std::vector<RowRange> shared_prompt_ranges(const BlockTable& table) {
    constexpr int64_t max_rows = 8;
    const auto pages = table.pages.accessor<int, 2>();
    const auto lengths = table.prompt_lengths.accessor<int64_t, 1>();
    std::vector<RowRange> ranges;
    for (int64_t row = 0; row < pages.size(0); ++row) {
        const int* row_pages = pages[row].data();
        const bool continues =
            row > 0 && ranges.back().count < max_rows && lengths[row] == lengths[row - 1] &&
            std::equal(row_pages, row_pages + pages_for(lengths[row]), pages[row - 1].data());
        if (!continues) ranges.push_back({row, 0});
        ++ranges.back().count;
    }
    return ranges;
}

}  // namespace

std::unique_ptr<PackedAttention> CpuBackend::packed_attention(const PackedLayout& layout,
                                                              const AttentionOptions& options) const {
    if (!has_kernels(options.dtype)) return LibTorchBackend::packed_attention(layout, options);
    return std::make_unique<InPlaceAttention>(layout, options.is_causal);
}

at::Tensor CpuBackend::paged_attention(const at::Tensor& query, const KvLayer& cache, const BlockTable& table,
                                       int64_t window) const {
    if (!has_kernels(query)) return LibTorchBackend::paged_attention(query, cache, table, window);
    const int64_t num_kv_heads = cache.keys.size(1);
    const int64_t head_dim = cache.keys.size(2);
    const at::Tensor queries = query.contiguous().view({query.size(0) * num_kv_heads, -1});
    const at::Tensor out = at::empty_like(queries);
    const kernels::Matrix keys = view_of(cache.keys.flatten(1));
    const kernels::Matrix values = view_of(cache.values.flatten(1));
    const auto pages = table.pages.accessor<int, 2>();
    const auto positions = table.positions.accessor<int64_t, 1>();
    const auto prompt_lengths = table.prompt_lengths.accessor<int64_t, 1>();
    const std::vector<RowRange> ranges = shared_prompt_ranges(table);
    in_parallel(std::ssize(ranges) * num_kv_heads, [&](int64_t task) {
        thread_local GatheredPages gathered_keys;
        thread_local GatheredPages gathered_values;
        const auto [first, count] = ranges[task / num_kv_heads];
        const int64_t head = task % num_kv_heads;
        gathered_keys.start_prompt(keys.slice_columns(head * head_dim, head_dim), pages[first].data(),
                                   prompt_lengths[first]);
        gathered_values.start_prompt(values.slice_columns(head * head_dim, head_dim), pages[first].data(),
                                     prompt_lengths[first]);
        for (int64_t row = first; row < first + count; ++row) {
            const RowRange query_row{row * num_kv_heads + head, 1};
            kernels::attend(query_row.of(queries),
                            {.own = gathered_keys.with_response(pages[row].data(), positions[row] + 1)},
                            {.own = gathered_values.with_response(pages[row].data(), positions[row] + 1)},
                            {.window = window}, query_row.of(out));
        }
    });
    return out.view(query.sizes());
}

}  // namespace reins
