#include "engine/models/qkv_splitter.h"

#include <ATen/ATen.h>
#include <torch/csrc/autograd/custom_function.h>

#include <algorithm>
#include <vector>

namespace reins {
namespace {

// A permutation's gradient is the inverse permutation. Autograd would save the input and scatter into zeros.
struct PermuteColumns : torch::autograd::Function<PermuteColumns> {
    static at::Tensor forward(torch::autograd::AutogradContext* context, const at::Tensor& input,
                              const at::Tensor& order, const at::Tensor& inverse_order) {
        context->saved_data["inverse_order"] = inverse_order;
        return input.gather(1, order.expand_as(input));
    }

    static torch::autograd::variable_list backward(torch::autograd::AutogradContext* context,
                                                   const torch::autograd::variable_list& grad_outputs) {
        const at::Tensor inverse_order = context->saved_data["inverse_order"].toTensor();
        return {grad_outputs[0].gather(1, inverse_order.expand_as(grad_outputs[0])), {}, {}};
    }
};

// The model rotates the pairs (i, i + pairs). Returns the dimension that moves to `target`, so that they
// become (i, i + half).
int64_t rope_source_dimension(int64_t target, int64_t pairs, int64_t half) {
    if (target < pairs || target >= half + pairs) return target;
    return target < half ? target + pairs : target - half + pairs;
}

std::vector<int64_t> qkv_column_order(const ModelSpec& model, const AttentionSpec& spec) {
    const int64_t half = model.head_dim / 2;
    const int64_t pairs = spec.uses_rope ? std::ssize(model.rope.value().frequencies) : half;
    TORCH_CHECK(pairs == half || !(spec.query_norm || spec.key_norm),
                "Partial RoPE would also have to permute the weights of the heads' norms.");
    const int64_t heads = model.num_heads;
    std::vector<int64_t> order;
    for (int64_t head = 0; head < heads + 2 * int64_t{model.num_kv_heads}; ++head) {
        const int64_t source = spec.qkv_layout == QkvLayout::PerHead ? head % heads * 3 + head / heads : head;
        const bool is_value = head >= heads + model.num_kv_heads;
        for (int64_t i = 0; i < model.head_dim; ++i)
            order.push_back(source * model.head_dim + (is_value ? i : rope_source_dimension(i, pairs, half)));
    }
    return order;
}

}  // namespace

QkvSplitter::QkvSplitter(const ModelSpec& model, const AttentionSpec& spec, at::Device device)
    : num_heads_(model.num_heads), num_kv_heads_(model.num_kv_heads) {
    const std::vector<int64_t> order = qkv_column_order(model, spec);
    if (std::ranges::is_sorted(order)) return;
    const at::Tensor on_cpu = at::tensor(order);
    order_ = on_cpu.to(device);
    inverse_order_ = on_cpu.argsort().to(device);
}

Qkv QkvSplitter::operator()(const at::Tensor& projection) const {
    const at::Tensor stacked =
        order_.defined() ? PermuteColumns::apply(projection, order_, inverse_order_) : projection;
    const std::vector<at::Tensor> parts =
        stacked.unflatten(1, {num_heads_ + 2 * num_kv_heads_, -1})
            .split_with_sizes({num_heads_, num_kv_heads_, num_kv_heads_}, 1);
    return {parts[0], parts[1], parts[2]};
}

}  // namespace reins
