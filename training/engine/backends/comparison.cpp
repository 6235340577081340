#include "engine/backends/comparison.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include "engine/backends/cuda/graphs.h"
#include "engine/backends/nf4.h"
#include "engine/backends/transfer.h"
#include "schema/ranks/heartbeat.h"
#include "schema/ranks/token_budget.h"

namespace reins {
namespace {

using Tensors = std::vector<at::Tensor>;

// Runs the operations on one backend. The seed is fixed, so both backends get the same inputs.
class OperationRunner {
public:
    OperationRunner(const Backend& backend, const ComparisonShapes& shapes)
        : backend_(backend),
          shapes_(shapes),
          dtype_(shapes.dtype),
          random_(at::detail::createCPUGenerator(0)) {}

    Tensors activations() {
        Tensors results;
        for (const Activation activation :
             {Activation::Silu, Activation::Relu, Activation::Gelu, Activation::GeluTanh}) {
            const bool is_gated = activation == Activation::Silu;
            const at::Tensor input = leaf({kRows, (is_gated ? 2 : 1) * shapes_.intermediate_size}, dtype_);
            append(results, with_gradients({backend_.activate(activation, input, is_gated)}, {input}));
        }
        return results;
    }

    Tensors norms() {
        const at::Tensor residual = leaf({kTokens, shapes_.hidden_size}, at::kFloat);
        const at::Tensor branch = leaf(residual.sizes(), dtype_);
        const at::Tensor weight = leaf({shapes_.hidden_size}, at::kFloat);
        const auto [sum, normed] = backend_.add_rms_norm(residual, branch, weight, 1e-5, dtype_);
        Tensors results = with_gradients({sum, normed}, {residual, branch, weight});
        const at::Tensor projection = fused_projection(kTokens);
        const at::Tensor head_weight = leaf({shapes_.head_dim}, at::kFloat);
        append(results,
               with_gradients({backend_.rms_norm(split_qkv(projection).key, head_weight, 1e-5, at::kFloat)},
                              {projection, head_weight}));
        return results;
    }

    Tensors rotation() {
        if (shapes_.head_dim % 2 != 0) return {};
        const at::Tensor projection = fused_projection(kRows);
        return with_gradients({backend_.rotate(split_qkv(projection).query, rotary(kRows), dtype_)},
                              {projection});
    }

    // Three sequences share a prompt, and one is a single token. The longest spans two FlashAttention blocks.
    Tensors packed_attention() {
        const PackedLayout shared{{{0, 140}, {140, 1}, {141, 20}, {161, 1}}, {{}, {0, 37}, {0, 37}, {}}};
        const PackedLayout plain{{{0, 5}, {5, 30}}, {{}, {}}};
        Tensors results;
        for (const auto& [layout, is_causal, window] :
             {std::tuple(shared, true, int64_t{0}), {shared, true, short_window()}, {plain, false, 0}}) {
            const at::Tensor projection = fused_projection(layout.size());
            const auto attention =
                backend_.packed_attention(layout, {shapes_.device, dtype_, shapes_.head_dim, is_causal});
            append(results, with_gradients({attention->attend(split_qkv(projection), window)}, {projection}));
        }
        return results;
    }

    // With 24 pages per row the kernel splits a row's tokens over thread blocks, and with 4 it does not.
    Tensors cached_attention() {
        Tensors results;
        for (const int64_t pages : {24, 4}) {
            DecodeInputs inputs = decode_inputs(pages);
            for (const int64_t window : {int64_t{0}, short_window()})
                results.push_back(decode(inputs, window));
            append(results, {inputs.cache.keys.index_select(0, inputs.slots),
                             inputs.cache.values.index_select(0, inputs.slots)});
        }
        return results;
    }

    // The base weight is zero, so that it cannot mask an error in the LoRA terms.
    Tensors lora() {
        const int64_t columns = shapes_.hidden_size;
        const at::Tensor projected = normal({kRows + 6, 20}, dtype_);
        const std::array terms = {
            LoraTerm{projected.narrow(1, 0, 16), normal({columns, 16}, dtype_), 0, 2},
            LoraTerm{projected.narrow(1, 16, 4), normal({24, 4}, dtype_), columns + 8, 0.5}};
        return {backend_.linear(projected, projected.new_zeros({columns + 32, 20}),
                                normal({columns + 32}, dtype_), terms)};
    }

    Tensors nf4() {
        const at::Tensor matrix = at::randn({kRows, shapes_.hidden_size + 1}, random_);
        const auto [codes, scales] = to_nf4(matrix);
        const at::Tensor out = normal(matrix.sizes(), dtype_);
        backend_.dequantize({upload(codes, shapes_.device), upload(scales, shapes_.device)}, out);
        return {out};
    }

    Tensors softmax() {
        const at::Tensor logits = random_logits();
        const at::Tensor probabilities = logits.new_empty(logits.sizes(), dtype_);
        const SoftmaxStats softmax = backend_.softmax(logits, 0.7, probabilities);
        return {probabilities, softmax.logprobs_of(logits.select(1, 0)), softmax.entropy};
    }

    // These logits have no near-ties, so both backends must sample the same tokens.
    Tensors sampling() {
        const at::Tensor logits = random_logits();
        const at::Tensor seeds =
            upload(at::randint(INT64_MIN, INT64_MAX, {kRows}, random_, at::kLong), shapes_.device);
        const at::Tensor below_min_tokens = index_tensor({1, 0, 1, 0, 1}, shapes_.device);
        const at::Tensor top_tokens = logits.argmax(1).narrow(0, 0, 2);
        Tensors results;
        for (const SamplingParams& sampling :
             {SamplingParams{1, 0, 1, top_tokens}, {0.7, 0, 0.8, top_tokens}, {2, 5, 0.9, top_tokens}}) {
            const SamplerOutput sampled = backend_.sample(logits.clone(), seeds, below_min_tokens, sampling);
            // The sine turns an off-by-one token id into a large relative error.
            append(results, {sampled.tokens.to(at::kDouble).sin(), sampled.stats[0], sampled.stats[1]});
        }
        return results;
    }

    Tensors adamw() {
        std::vector<AdamSlot> slots;
        Tensors results;
        for (const int64_t size : {int64_t{3}, shapes_.hidden_size, int64_t{20'001}}) {
            const auto values = [&] { return normal({size}, at::kFloat); };
            const bool is_large = size > shapes_.hidden_size;
            const AdamSlot& slot =
                slots.emplace_back(AdamSlot{values(), values(), values(), values().abs() + 0.1, is_large,
                                            is_large ? values().to(at::kBFloat16) : at::Tensor()});
            append(results, {slot.weight, slot.first_moment, slot.second_moment});
        }
        backend_.adamw(slots, {3, 0.5, 0.5, 0.6, 0.01, 0.5, 0.25});
        for (const AdamSlot& slot : slots) {
            results.push_back(slot.gradient + 1);
            if (slot.bf16_weight.defined())
                results.push_back(slot.bf16_weight.eq(slot.weight.to(at::kBFloat16)));
        }
        return results;
    }

    // As in generation, two graphs share a memory pool and are captured again for the next rollout. They
    // contain every kind of launch in a decode step: Reins's kernels, cuBLAS and LibTorch's indexing.
    Tensors graph() {
        DecodeInputs inputs = decode_inputs(4);
        const at::Tensor matrix = normal({64, shapes_.num_heads * shapes_.head_dim}, dtype_);
        const at::Tensor bias = normal({64}, dtype_);
        const at::Tensor weight = normal({64}, at::kFloat);
        const at::Tensor order = index_tensor({4, 2, 0, 1, 3}, shapes_.device);
        const at::Tensor out = normal({kRows, 128}, at::kFloat);
        std::optional<Graphs> graphs;
        if (backend_.uses_graphs()) graphs.emplace(shapes_.device);
        Tensors results;
        // Each graph has a warm-up, a capture and a replay, and after clear() a second capture.
        for (int repetition = 0; repetition < 8; ++repetition) {
            const int graph_key = repetition % 2;
            const auto step = [&] {
                const at::Tensor attended = at::embedding(decode(inputs, 0).flatten(1), order);
                const at::Tensor output = graph_key == 0
                                              ? backend_.matmul({{attended, matrix.t()}}, at::kFloat)
                                              : backend_.linear(attended, matrix, bias, {}).to(at::kFloat);
                out.index_copy_(0, order,
                                at::cat({output, backend_.rms_norm(output, weight, 1e-5, at::kFloat)}, 1));
            };
            if (graphs && repetition == 6) graphs->clear();
            inputs.projection.copy_(normal(inputs.projection.sizes(), dtype_));
            graphs ? graphs->run(graph_key, step) : step();
            results.push_back(out.cpu().clone());
        }
        return results;
    }

private:
    static constexpr int64_t kRows = 5;
    static constexpr int64_t kTokens = 35;

    struct DecodeInputs {
        at::Tensor projection;
        Rotary rotary;
        KvLayer cache;
        at::Tensor slots;
        BlockTable table;
    };

    static void append(Tensors& results, const Tensors& more) {
        results.insert(results.end(), more.begin(), more.end());
    }

    at::Tensor normal(at::IntArrayRef shape, at::ScalarType dtype) {
        return upload(at::randn(shape, random_).to(dtype), shapes_.device);
    }
    at::Tensor leaf(at::IntArrayRef shape, at::ScalarType dtype) {
        return normal(shape, dtype).requires_grad_();
    }
    at::Tensor random_logits() { return normal({kRows, shapes_.vocab_size}, at::kFloat) * 3 - 50; }
    // A model's real sliding window would be longer than these sequences, and so have no effect.
    int64_t short_window() const { return shapes_.window > 0 ? std::min<int64_t>(shapes_.window, 19) : 19; }

    Tensors with_gradients(Tensors outputs, const Tensors& inputs) {
        Tensors grad_outputs;
        for (const at::Tensor& output : outputs)
            grad_outputs.push_back(normal(output.sizes(), output.scalar_type()));
        append(outputs, torch::autograd::grad(outputs, inputs, grad_outputs));
        return outputs;
    }

    at::Tensor fused_projection(int64_t tokens) {
        return leaf({tokens, shapes_.num_heads + 2 * shapes_.num_kv_heads, shapes_.head_dim}, dtype_);
    }
    Qkv split_qkv(const at::Tensor& projection) const {
        const Tensors parts =
            projection.split_with_sizes({shapes_.num_heads, shapes_.num_kv_heads, shapes_.num_kv_heads}, 1);
        return {parts[0], parts[1], parts[2]};
    }
    Rotary rotary(int64_t tokens) {
        if (shapes_.head_dim % 2 != 0) return {};
        const at::Tensor half = normal({tokens, shapes_.head_dim / 2}, at::kFloat);
        const at::Tensor angles = at::cat({-half, half}, 1);
        return {angles.cos(), angles.sin()};
    }

    // The rows share all pages but the last, to which each row writes its new token.
    DecodeInputs decode_inputs(int64_t pages) {
        const std::vector<int64_t> prompts = {0, 5, 16, 21, 31};
        const at::Tensor table = at::arange(pages, at::kInt).flip(0).repeat({kRows, 1});
        std::vector<int64_t> positions;
        std::vector<int64_t> slots;
        for (int64_t row = 0; row < kRows; ++row) {
            const int64_t last_page = row == 0 ? 0 : pages - 1;
            const int64_t gap = -prompts[row] & (kPageTokens - 1);
            table[row][last_page] = pages + row;
            positions.push_back(last_page * kPageTokens + 3 * row - gap);
            slots.push_back((pages + row) * kPageTokens + 3 * row);
        }
        const std::array pool = {(pages + kRows) * kPageTokens, shapes_.num_kv_heads, shapes_.head_dim};
        const at::Device device = shapes_.device;
        return {fused_projection(kRows).detach(),
                rotary(kRows),
                {normal(pool, dtype_), normal(pool, dtype_)},
                index_tensor(slots, device),
                {upload(table, device), index_tensor(positions, device), index_tensor(prompts, device)}};
    }
    at::Tensor decode(const DecodeInputs& inputs, int64_t window) const {
        const at::Tensor query = backend_.rotate_and_cache(split_qkv(inputs.projection), inputs.rotary,
                                                           inputs.cache, inputs.slots);
        return backend_.paged_attention(query, inputs.cache, inputs.table, window);
    }

    const Backend& backend_;
    ComparisonShapes shapes_;
    at::ScalarType dtype_;
    at::Generator random_;
};

double worst_error(const Tensors& ours, const Tensors& expected) {
    double worst = 0;
    for (size_t i = 0; i < ours.size(); ++i) {
        const at::Tensor reference = expected[i].detach().cpu().to(at::kDouble);
        const auto error =
            ((ours[i].detach().cpu().to(at::kDouble) - reference).norm() / reference.norm()).item<double>();
        worst = std::max(worst, std::isnan(error) ? INFINITY : error);
    }
    return worst;
}

}  // namespace

std::vector<Comparison> compare_with_reference(const Backend& backend, const ComparisonShapes& shapes) {
    // Each backend rounds to bfloat16 a few times, at different points, with an error of 0.2% each time.
    const double exact_tolerance = 1e-4;
    const double dtype_tolerance = shapes.dtype == at::kFloat ? exact_tolerance : 2e-2;
    const std::initializer_list<std::tuple<const char*, Tensors (OperationRunner::*)(), double>> cases = {
        {"activation", &OperationRunner::activations, dtype_tolerance},
        {"RMS norm", &OperationRunner::norms, dtype_tolerance},
        {"RoPE", &OperationRunner::rotation, dtype_tolerance},
        {"packed attention", &OperationRunner::packed_attention, dtype_tolerance},
        {"decode attention", &OperationRunner::cached_attention, dtype_tolerance},
        {"LoRA", &OperationRunner::lora, dtype_tolerance},
        {"NF4", &OperationRunner::nf4, exact_tolerance},
        {"softmax", &OperationRunner::softmax, dtype_tolerance},
        {"sampling", &OperationRunner::sampling, exact_tolerance},
        {"AdamW", &OperationRunner::adamw, exact_tolerance},
        {"graph", &OperationRunner::graph, dtype_tolerance}};
    const c10::AutoGradMode enable_grad(true);
    std::vector<Comparison> comparisons;
    for (const auto& [name, run, tolerance] : cases) {
        comparisons.push_back({name,
                               worst_error((OperationRunner(backend, shapes).*run)(),
                                           (OperationRunner(libtorch_backend(), shapes).*run)()),
                               tolerance});
        heartbeat::tick();
    }
    return comparisons;
}

}  // namespace reins
