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

// One backend's side of the comparison. Both sides draw the same inputs.
class Trial {
public:
    Trial(const Backend& backend, const TrialShapes& shapes)
        : backend_(backend),
          shapes_(shapes),
          type_(shapes.type),
          random_(at::detail::createCPUGenerator(0)) {}

    Tensors activations() {
        Tensors all;
        for (const Activation activation :
             {Activation::Silu, Activation::Relu, Activation::Gelu, Activation::GeluTanh}) {
            const bool is_gated = activation == Activation::Silu;
            const at::Tensor input = leaf({kRows, (is_gated ? 2 : 1) * shapes_.intermediate_size}, type_);
            append(all, with_gradients({backend_.activate(activation, input, is_gated)}, {input}));
        }
        return all;
    }

    Tensors norms() {
        const at::Tensor residual = leaf({kTokens, shapes_.hidden_size}, at::kFloat);
        const at::Tensor branch = leaf(residual.sizes(), type_);
        const at::Tensor weight = leaf({shapes_.hidden_size}, at::kFloat);
        const auto [sum, normed] = backend_.add_rms_norm(residual, branch, weight, 1e-5, type_);
        Tensors all = with_gradients({sum, normed}, {residual, branch, weight});
        const at::Tensor projection = fused_projection(kTokens);
        const at::Tensor head_weight = leaf({shapes_.head_dim}, at::kFloat);
        append(all,
               with_gradients({backend_.rms_norm(heads_of(projection).key, head_weight, 1e-5, at::kFloat)},
                              {projection, head_weight}));
        return all;
    }

    Tensors rotation() {
        if (shapes_.head_dim % 2 != 0) return {};
        const at::Tensor projection = fused_projection(kRows);
        return with_gradients({backend_.rotate(heads_of(projection).query, rotary(kRows), type_)},
                              {projection});
    }

    // Three sequences share a prompt, and one is a single token. The longest spans two of flash's blocks.
    Tensors packed_attention() {
        const PackedLayout shared{{{0, 140}, {140, 1}, {141, 20}, {161, 1}}, {{}, {0, 37}, {0, 37}, {}}};
        const PackedLayout plain{{{0, 5}, {5, 30}}, {{}, {}}};
        Tensors all;
        for (const auto& [layout, is_causal, window] :
             {std::tuple(shared, true, int64_t{0}), {shared, true, short_window()}, {plain, false, 0}}) {
            const at::Tensor projection = fused_projection(layout.size());
            const auto attention =
                backend_.packed_attention(layout, {shapes_.device, type_, shapes_.head_dim, is_causal});
            append(all, with_gradients({attention->attend(heads_of(projection), window)}, {projection}));
        }
        return all;
    }

    // A page table of 24 pages makes the kernel split a row's tokens over blocks, and one of 4 does not.
    Tensors cached_attention() {
        Tensors all;
        for (const int64_t pages : {24, 4}) {
            DecodeInputs inputs = decode_inputs(pages);
            for (const int64_t window : {int64_t{0}, short_window()}) all.push_back(decode(inputs, window));
            append(all, {inputs.cache.keys.index_select(0, inputs.slots),
                         inputs.cache.values.index_select(0, inputs.slots)});
        }
        return all;
    }

    // The base matrix is zeros, so that it hides nothing of the terms.
    Tensors lora() {
        const int64_t columns = shapes_.hidden_size;
        const at::Tensor projected = normal({kRows + 6, 20}, type_);
        const std::array terms = {
            LoraTerm{projected.narrow(1, 0, 16), normal({columns, 16}, type_), 0, 2},
            LoraTerm{projected.narrow(1, 16, 4), normal({24, 4}, type_), columns + 8, 0.5}};
        return {backend_.linear(projected, projected.new_zeros({columns + 32, 20}),
                                normal({columns + 32}, type_), terms)};
    }

    Tensors nf4() {
        const at::Tensor matrix = at::randn({kRows, shapes_.hidden_size + 1}, random_);
        const auto [codes, scales] = to_nf4(matrix);
        const at::Tensor out = normal(matrix.sizes(), type_);
        backend_.dequantize({upload(codes, shapes_.device), upload(scales, shapes_.device)}, out);
        return {out};
    }

    Tensors softmax() {
        const at::Tensor logits = some_logits();
        const at::Tensor probabilities = logits.new_empty(logits.sizes(), type_);
        const Softmax softmax = backend_.softmax(logits, 0.7, probabilities);
        return {probabilities, softmax.logprobs_of(logits.select(1, 0)), softmax.entropy};
    }

    // These logits have no near-ties, so both backends must sample the same tokens.
    Tensors sampling() {
        const at::Tensor logits = some_logits();
        const at::Tensor seeds =
            upload(at::randint(INT64_MIN, INT64_MAX, {kRows}, random_, at::kLong), shapes_.device);
        const at::Tensor below_min_tokens = index_tensor({1, 0, 1, 0, 1}, shapes_.device);
        const at::Tensor likeliest = logits.argmax(1).narrow(0, 0, 2);
        Tensors all;
        for (const Sampling& sampling :
             {Sampling{1, 0, 1, likeliest}, {0.7, 0, 0.8, likeliest}, {2, 5, 0.9, likeliest}}) {
            const Sampled sampled = backend_.sample(logits.clone(), seeds, below_min_tokens, sampling);
            // The sine tells neighbouring tokens apart.
            append(all, {sampled.tokens.to(at::kDouble).sin(), sampled.stats[0], sampled.stats[1]});
        }
        return all;
    }

    Tensors adamw() {
        std::vector<AdamSlot> slots;
        Tensors all;
        for (const int64_t size : {int64_t{3}, shapes_.hidden_size, int64_t{20'001}}) {
            const auto values = [&] { return normal({size}, at::kFloat); };
            const bool is_large = size > shapes_.hidden_size;
            const AdamSlot& slot =
                slots.emplace_back(AdamSlot{values(), values(), values(), values().abs() + 0.1, is_large,
                                            is_large ? values().to(at::kBFloat16) : at::Tensor()});
            append(all, {slot.weight, slot.first_moment, slot.second_moment});
        }
        backend_.adamw(slots, {3, 0.5, 0.5, 0.6, 0.01, 0.5, 0.25});
        for (const AdamSlot& slot : slots) {
            all.push_back(slot.gradient + 1);
            if (slot.narrow.defined()) all.push_back(slot.narrow.eq(slot.weight.to(at::kBFloat16)));
        }
        return all;
    }

    // As in generation: two graphs share their memory, and are captured again for the next rollout. They hold
    // each kind of launch that a decode step has: Reins's kernels, cuBLAS and LibTorch's indexing.
    Tensors graph() {
        DecodeInputs inputs = decode_inputs(4);
        const at::Tensor matrix = normal({64, shapes_.heads * shapes_.head_dim}, type_);
        const at::Tensor bias = normal({64}, type_);
        const at::Tensor weight = normal({64}, at::kFloat);
        const at::Tensor order = index_tensor({4, 2, 0, 1, 3}, shapes_.device);
        const at::Tensor out = normal({kRows, 128}, at::kFloat);
        std::optional<Graphs> graphs;
        if (backend_.uses_graphs()) graphs.emplace(shapes_.device);
        Tensors all;
        // Each graph has a warm-up, a capture and a replay, and after clear() a second capture.
        for (int repetition = 0; repetition < 8; ++repetition) {
            const int which = repetition % 2;
            const auto step = [&] {
                const at::Tensor attended = at::embedding(decode(inputs, 0).flatten(1), order);
                const at::Tensor product = which == 0
                                               ? backend_.product({{attended, matrix.t()}}, at::kFloat)
                                               : backend_.linear(attended, matrix, bias, {}).to(at::kFloat);
                out.index_copy_(0, order,
                                at::cat({product, backend_.rms_norm(product, weight, 1e-5, at::kFloat)}, 1));
            };
            if (graphs && repetition == 6) graphs->clear();
            inputs.projection.copy_(normal(inputs.projection.sizes(), type_));
            graphs ? graphs->run(which, step) : step();
            all.push_back(out.cpu().clone());
        }
        return all;
    }

private:
    static constexpr int64_t kRows = 5;
    static constexpr int64_t kTokens = 35;

    struct DecodeInputs {
        at::Tensor projection;
        Rotary rotary;
        KvLayer cache;
        at::Tensor slots;
        PageTable table;
    };

    static void append(Tensors& all, const Tensors& more) { all.insert(all.end(), more.begin(), more.end()); }

    at::Tensor normal(at::IntArrayRef shape, at::ScalarType type) {
        return upload(at::randn(shape, random_).to(type), shapes_.device);
    }
    at::Tensor leaf(at::IntArrayRef shape, at::ScalarType type) {
        return normal(shape, type).requires_grad_();
    }
    at::Tensor some_logits() { return normal({kRows, shapes_.vocabulary}, at::kFloat) * 3 - 50; }
    // A model's own window would be longer than these sequences.
    int64_t short_window() const { return shapes_.window > 0 ? std::min<int64_t>(shapes_.window, 19) : 19; }

    Tensors with_gradients(Tensors outputs, const Tensors& inputs) {
        Tensors incoming;
        for (const at::Tensor& output : outputs)
            incoming.push_back(normal(output.sizes(), output.scalar_type()));
        append(outputs, torch::autograd::grad(outputs, inputs, incoming));
        return outputs;
    }

    at::Tensor fused_projection(int64_t tokens) {
        return leaf({tokens, shapes_.heads + 2 * shapes_.key_value_heads, shapes_.head_dim}, type_);
    }
    Heads heads_of(const at::Tensor& projection) const {
        const Tensors parts =
            projection.split_with_sizes({shapes_.heads, shapes_.key_value_heads, shapes_.key_value_heads}, 1);
        return {parts[0], parts[1], parts[2]};
    }
    Rotary rotary(int64_t tokens) {
        if (shapes_.head_dim % 2 != 0) return {};
        const at::Tensor half = normal({tokens, shapes_.head_dim / 2}, at::kFloat);
        const at::Tensor angles = at::cat({-half, half}, 1);
        return {angles.cos(), angles.sin()};
    }

    // The rows share all pages but their last, on which each writes its new token.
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
        const std::array pool = {(pages + kRows) * kPageTokens, shapes_.key_value_heads, shapes_.head_dim};
        const at::Device device = shapes_.device;
        return {fused_projection(kRows).detach(),
                rotary(kRows),
                {normal(pool, type_), normal(pool, type_)},
                index_tensor(slots, device),
                {upload(table, device), index_tensor(positions, device), index_tensor(prompts, device)}};
    }
    at::Tensor decode(const DecodeInputs& inputs, int64_t window) const {
        const at::Tensor query =
            backend_.rotate_and_cache(heads_of(inputs.projection), inputs.rotary, inputs.cache, inputs.slots);
        return backend_.attend_cached(query, inputs.cache, inputs.table, window);
    }

    const Backend& backend_;
    TrialShapes shapes_;
    at::ScalarType type_;
    at::Generator random_;
};

double worst_error(const Tensors& ours, const Tensors& expected) {
    double worst = 0;
    for (size_t i = 0; i < ours.size(); ++i) {
        const at::Tensor theirs = expected[i].detach().cpu().to(at::kDouble);
        const auto error =
            ((ours[i].detach().cpu().to(at::kDouble) - theirs).norm() / theirs.norm()).item<double>();
        worst = std::max(worst, std::isnan(error) ? INFINITY : error);
    }
    return worst;
}

}  // namespace

std::vector<Comparison> compare_with_reference(const Backend& backend, const TrialShapes& shapes) {
    // Each side rounds to bfloat16 a few times, by 0.2% a time, and in different places.
    const double exact = 1e-4;
    const double rounded = shapes.type == at::kFloat ? exact : 2e-2;
    const std::initializer_list<std::tuple<const char*, Tensors (Trial::*)(), double>> cases = {
        {"activation", &Trial::activations, rounded},
        {"RMS norm", &Trial::norms, rounded},
        {"RoPE", &Trial::rotation, rounded},
        {"packed attention", &Trial::packed_attention, rounded},
        {"decode attention", &Trial::cached_attention, rounded},
        {"LoRA", &Trial::lora, rounded},
        {"NF4", &Trial::nf4, exact},
        {"softmax", &Trial::softmax, rounded},
        {"sampling", &Trial::sampling, exact},
        {"AdamW", &Trial::adamw, exact},
        {"graph", &Trial::graph, rounded}};
    const c10::AutoGradMode with_gradient(true);
    std::vector<Comparison> comparisons;
    for (const auto& [name, run, bound] : cases) {
        comparisons.push_back(
            {name, worst_error((Trial(backend, shapes).*run)(), (Trial(libtorch_backend(), shapes).*run)()),
             bound});
        pulse::tick();
    }
    return comparisons;
}

}  // namespace reins
