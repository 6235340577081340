// Attention on the AVX kernels: over a packed batch, and over the KV pool.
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
    kernels::Sight sight;
    int64_t key_heads = 0;

    // Of [tokens, heads * head_width], one segment's rows and the heads that go with one key head.
    kernels::Matrix part(const at::Tensor& tensor, Segment segment, int64_t head) const {
        const int64_t width = tensor.size(1) / key_heads;
        return view_of(tensor).some_rows(segment.start, segment.length).some_columns(head * width, width);
    }
    kernels::Context context(const at::Tensor& tensor, size_t segment, int64_t head) const {
        return {part(tensor, packed->prefixes[segment], head), part(tensor, packed->segments[segment], head)};
    }
};

// It reads the packed tokens where they lie, with no padding and no copy of a prefix.
struct OwnAttention : torch::autograd::Function<OwnAttention> {
    static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& query,
                              const at::Tensor& key, const at::Tensor& value,
                              const c10::intrusive_ptr<AttentionCall>& call) {
        context->save_for_backward({query, key, value});
        context->saved_data["call"] = c10::IValue::make_capsule(call);
        at::Tensor out = query.new_empty(query.sizes());
        const std::vector<Segment>& segments = call->packed->segments;
        in_parallel(std::ssize(segments) * call->key_heads, [&](int64_t task) {
            const auto [i, head] = std::div(task, call->key_heads);
            kernels::attend(call->part(query, segments[i], head), call->context(key, i, head),
                            call->context(value, i, head), call->sight, call->part(out, segments[i], head));
        });
        return out;
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& incoming) {
        const auto call =
            c10::static_intrusive_pointer_cast<AttentionCall>(context->saved_data["call"].toCapsule());
        const auto saved = context->get_saved_variables();
        const at::Tensor by_out = incoming[0].contiguous();
        const at::Tensor by_query = at::empty_like(by_out);
        const at::Tensor by_key = by_out.new_zeros(saved[1].sizes(), at::kFloat);
        const at::Tensor by_value = at::zeros_like(by_key);
        // Segments with one prefix add to the same keys, and so are one task.
        const std::vector<Segment>& segments = call->packed->segments;
        std::vector<size_t> leaders;
        for (size_t i = 0; i < segments.size(); ++i) {
            if (call->packed->prefixes[i].length == 0) leaders.push_back(i);
        }
        leaders.push_back(segments.size());
        in_parallel((std::ssize(leaders) - 1) * call->key_heads, [&](int64_t task) {
            const auto [group, head] = std::div(task, call->key_heads);
            for (size_t i = leaders[group]; i < leaders[group + 1]; ++i) {
                kernels::attend_backward(call->part(saved[0], segments[i], head),
                                         call->context(saved[1], i, head), call->context(saved[2], i, head),
                                         call->sight, call->part(by_out, segments[i], head),
                                         {call->part(by_query, segments[i], head),
                                          call->context(by_key, i, head), call->context(by_value, i, head)});
            }
        });
        return {by_query, by_key.to(by_out.scalar_type()), by_value.to(by_out.scalar_type()), at::Tensor()};
    }
};

class InPlaceAttention : public PackedAttention {
public:
    InPlaceAttention(const PackedLayout& layout, bool is_causal)
        : layout_(std::make_shared<const PackedLayout>(layout)), is_causal_(is_causal) {}

    at::Tensor attend(const Heads& heads, int64_t window) override {
        const auto call = c10::make_intrusive<AttentionCall>();
        call->packed = layout_;
        call->sight = {is_causal_, window};
        call->key_heads = heads.key.size(1);
        return OwnAttention::apply(token_rows(heads.query), token_rows(heads.key), token_rows(heads.value),
                                   call)
            .view(heads.query.sizes());
    }

private:
    std::shared_ptr<const PackedLayout> layout_;
    bool is_causal_;
};

// One key head's keys or values of a decode row, copied from their pages into one float32 matrix.
class GatheredPages {
public:
    void start_prompt(const kernels::Matrix& pool, const int* pages, int64_t length) {
        pool_ = pool;
        prompt_length_ = length;
        copy(pages, 0, length);
    }

    // `pages` are a row's, which start with the prompt's. The result has `length` tokens.
    kernels::Matrix with_response(const int* pages, int64_t length) {
        return copy(pages + pages_for(prompt_length_), prompt_length_, length);
    }

private:
    kernels::Matrix copy(const int* pages, int64_t begin, int64_t end) {
        values_.resize(std::max<size_t>(values_.size(), end * pool_.columns));
        const kernels::Matrix tokens{reinterpret_cast<std::byte*>(values_.data()), kernels::Type::Float32,
                                     end, pool_.columns, pool_.columns};
        for (int64_t first = begin; first < end; first += kPageTokens, ++pages) {
            const int64_t count = std::min(kPageTokens, end - first);
            kernels::own().convert(pool_.some_rows(*pages * kPageTokens, count), {},
                                   tokens.some_rows(first, count));
        }
        return tokens;
    }

    kernels::Matrix pool_;
    int64_t prompt_length_ = 0;
    std::vector<float> values_;
};

// Neighbouring rows whose prompt is on the same pages. A run is short, so that every thread gets work.
std::vector<Rows> runs_with_one_prompt(const PageTable& table) {
    constexpr int64_t longest_run = 8;
    const auto pages = table.pages.accessor<int, 2>();
    const auto lengths = table.prompt_lengths.accessor<int64_t, 1>();
    std::vector<Rows> runs;
    for (int64_t row = 0; row < pages.size(0); ++row) {
        const int* own = pages[row].data();
        const bool continues = row > 0 && runs.back().count < longest_run &&
                               lengths[row] == lengths[row - 1] &&
                               std::equal(own, own + pages_for(lengths[row]), pages[row - 1].data());
        if (!continues) runs.push_back({row, 0});
        ++runs.back().count;
    }
    return runs;
}

}  // namespace

std::unique_ptr<PackedAttention> CpuBackend::packed_attention(const PackedLayout& layout,
                                                              const AttentionKind& kind) const {
    if (!has_kernels(kind.type)) return LibTorchBackend::packed_attention(layout, kind);
    return std::make_unique<InPlaceAttention>(layout, kind.is_causal);
}

at::Tensor CpuBackend::attend_cached(const at::Tensor& query, const KvLayer& cache, const PageTable& table,
                                     int64_t window) const {
    if (!has_kernels(query)) return LibTorchBackend::attend_cached(query, cache, table, window);
    const int64_t key_heads = cache.keys.size(1);
    const int64_t head_dim = cache.keys.size(2);
    const at::Tensor queries = query.contiguous().view({query.size(0) * key_heads, -1});
    const at::Tensor out = at::empty_like(queries);
    const kernels::Matrix keys = view_of(cache.keys.flatten(1));
    const kernels::Matrix values = view_of(cache.values.flatten(1));
    const auto pages = table.pages.accessor<int, 2>();
    const auto positions = table.positions.accessor<int64_t, 1>();
    const auto prompt_lengths = table.prompt_lengths.accessor<int64_t, 1>();
    const std::vector<Rows> runs = runs_with_one_prompt(table);
    in_parallel(std::ssize(runs) * key_heads, [&](int64_t task) {
        thread_local GatheredPages own_keys;
        thread_local GatheredPages own_values;
        const auto [first, count] = runs[task / key_heads];
        const int64_t head = task % key_heads;
        own_keys.start_prompt(keys.some_columns(head * head_dim, head_dim), pages[first].data(),
                              prompt_lengths[first]);
        own_values.start_prompt(values.some_columns(head * head_dim, head_dim), pages[first].data(),
                                prompt_lengths[first]);
        for (int64_t row = first; row < first + count; ++row) {
            const Rows own{row * key_heads + head, 1};
            kernels::attend(own.of(queries),
                            {.own = own_keys.with_response(pages[row].data(), positions[row] + 1)},
                            {.own = own_values.with_response(pages[row].data(), positions[row] + 1)},
                            {.window = window}, own.of(out));
        }
    });
    return out.view(query.sizes());
}

}  // namespace reins
