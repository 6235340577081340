// A backend's operations against plain float64 formulas, on shapes with ragged edges.
#pragma once

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/Parallel.h>
#include <c10/core/GradMode.h>
#include <torch/csrc/autograd/autograd.h>

#include <QTest>

#include "base/random.h"
#include "engine/backends/comparison.h"
#include "engine/backends/libtorch/libtorch_backend.h"
#include "engine/backends/nf4.h"
#include "engine/models/output_head.h"
#include "engine/models/packing.h"
#include "tests/engine/tested_backend.h"

class BackendTest : public QObject {
    Q_OBJECT

    using Tensors = std::vector<at::Tensor>;
    using Formula = std::function<at::Tensor(const Tensors&)>;

    const reins::Backend& backend_ = tested_backend();

    static at::Tensor wide(const at::Tensor& tensor) { return tensor.cpu().to(at::kDouble); }

    // The largest relative error of the result and its gradients.
    static double worst_error(const Tensors& given, const Formula& ours, const Formula& exact) {
        Tensors inputs;
        Tensors doubles;
        for (const at::Tensor& input : given) {
            inputs.push_back(on_device(input).detach().requires_grad_());
            doubles.push_back(input.to(at::kDouble).requires_grad_());
        }
        const at::Tensor result = ours(inputs);
        const at::Tensor expected = exact(doubles);
        const at::Tensor incoming = at::randn(result.sizes()).to(result.scalar_type());
        const Tensors gradients = torch::autograd::grad({result}, inputs, {on_device(incoming)});
        const Tensors exact_gradients =
            torch::autograd::grad({expected}, doubles, {incoming.to(at::kDouble)});
        Tensors errors = {at::tensor(relative_error(result, expected))};
        for (size_t i = 0; i < inputs.size(); ++i)
            errors.push_back(at::tensor(relative_error(gradients[i], exact_gradients[i])));
        return at::cat(errors).max().item<double>();
    }

    // [queries, heads, head_dim] over [keys, key heads, head_dim], where `sees` is [queries, keys].
    static at::Tensor masked_attention(const Tensors& t, const at::Tensor& sees) {
        const int64_t group = t[0].size(1) / t[1].size(1);
        const at::Tensor scores = at::einsum("qhd,khd->hqk", {t[0], t[1].repeat_interleave(group, 1)});
        return at::einsum("hqk,khd->qhd",
                          {(scores / std::sqrt(t[0].size(2))).masked_fill(~sees, -INFINITY).softmax(2),
                           t[2].repeat_interleave(group, 1)});
    }

    // The exponential races of the manual, one token at a time. `weights` are those that may be drawn.
    static int64_t raced_token(const at::Tensor& weights, reins::Random stream) {
        const int64_t side = reins::sampling_chunk_size(weights.numel());
        std::vector<double> noise(2 * side);
        for (double& value : noise) value = -std::log(stream.uniform());
        const at::Tensor square =
            at::constant_pad_nd(weights, {0, side * side - weights.numel()}).view({side, side});
        const at::Tensor races = at::tensor(noise, at::kDouble).view({2, side});
        const auto run = (square.sum(1) / races[0]).argmax().item<int64_t>();
        return run * side + (square[run] / races[1]).argmax().item<int64_t>();
    }

    // A few roundings of each type.
    static constexpr std::array<std::pair<at::ScalarType, double>, 2> kBounds = {
        {{at::kFloat, 2e-6}, {at::kBFloat16, 1e-2}}};

private Q_SLOTS:
    void init() {
        at::Generator(at::detail::getDefaultCPUGenerator()).set_current_seed(0);
        at::set_num_threads(3);
    }

    void products_are_right_for_any_shape_and_layout() {
        reins::Random random(reins::RandomPurpose::Token, {0});
        const auto size = [&] {
            return random.between(1, std::array{2, 17, 70, 1700}.at(random.between(0, 3)));
        };
        for (int trial = 0; trial < 120; ++trial) {
            const auto [type, bound] = kBounds.at(trial % 2);
            // NaN lies all around it, so reading past an edge shows.
            const auto matrix = [&, of = type](int64_t rows, int64_t columns) {
                const bool flips = random.between(0, 1) == 1;
                const at::Tensor room = on_device(
                    at::full({(flips ? columns : rows) + 2, (flips ? rows : columns) + 2}, NAN, of));
                return (flips ? room.t() : room)
                    .narrow(0, 1, rows)
                    .narrow(1, 1, columns)
                    .copy_(at::rand({rows, columns}));
            };
            const int64_t rows = size();
            const int64_t inner = size();
            const int64_t columns = std::min(size(), 30'000'000 / (rows * inner));
            const int64_t rank = random.between(1, 17);
            const Tensors m = {matrix(rows, inner), matrix(inner, columns), matrix(rows, rank),
                               matrix(rank, columns)};
            const at::Tensor first = wide(m[0]).mm(wide(m[1]));
            const std::string shape = c10::str(trial, ": ", rows, " ", inner, " ", columns);
            QVERIFY2(relative_error(backend_.matmul({{m[0], m[1]}, {m[2], m[3]}}),
                                    first + wide(m[2]).mm(wide(m[3]))) < bound,
                     shape.c_str());
            const at::Tensor sum = on_device(at::ones({rows, columns}));
            backend_.accumulate_matmul(sum, {m[0], m[1]});
            QVERIFY2(relative_error(sum, first + 1) < bound, shape.c_str());
        }
    }

    void a_float32_product_of_bfloat16_is_not_rounded_to_it() {
        const at::Tensor left = at::randn({9, 200}).to(at::kBFloat16);
        const at::Tensor right = at::randn({70, 200}).to(at::kBFloat16);
        // Rounding to bfloat16 would give 2e-3.
        QVERIFY(relative_error(backend_.matmul({{on_device(left), on_device(right).t()}}, at::kFloat),
                               wide(left).mm(wide(right).t())) < 1e-5);
    }

    void lora_terms_reach_their_own_columns_for_few_rows_and_for_many() {
        for (const auto& [its_type, bound] : kBounds) {
            for (const int64_t rows : {1, 11, 600}) {
                const auto matrix = [type = its_type](at::IntArrayRef shape) {
                    return on_device(at::randn(shape).to(type));
                };
                const Tensors m = {matrix({rows, 20}), matrix({150, 20}), matrix({150}),
                                   matrix({rows, 19}), matrix({37, 16}),  matrix({100, 3})};
                const at::Tensor exact = wide(m[0]).mm(wide(m[1]).t()) + wide(m[2]);
                exact.narrow(1, 0, 37).add_(wide(m[3]).narrow(1, 0, 16).mm(wide(m[4]).t()), 2);
                exact.narrow(1, 45, 100).add_(wide(m[3]).narrow(1, 16, 3).mm(wide(m[5]).t()), 0.3);
                const std::array terms = {reins::LoraTerm{m[3].narrow(1, 0, 16), m[4], 0, 2},
                                          reins::LoraTerm{m[3].narrow(1, 16, 3), m[5], 45, 0.3}};
                QVERIFY(relative_error(backend_.linear(m[0], m[1], m[2], terms), exact) < bound);
            }
        }
    }

    void a_rows_product_has_the_same_bits_in_any_batch() {
        for (const auto& [type, bound] : kBounds) {
            if (!backend_.is_batch_invariant(type)) QSKIP("This backend does not promise it.");
            const at::Tensor rows = at::randn({700, 1601}).to(type);
            const at::Tensor weight = at::randn({90, 1601}).to(type).t();
            QVERIFY(backend_.matmul({{rows, weight}})[651].equal(
                backend_.matmul({{rows.narrow(0, 651, 1), weight}})[0]));
            // From 9 to 64 rows, the `cpu` backend computes the transposed product.
            for (const int64_t inner : {1600, 1601}) {
                const Tensors m = {at::randn({700, inner}).to(type), at::randn({151, inner}).to(type),
                                   at::randn({151}).to(type), at::randn({700, 5}).to(type),
                                   at::randn({100, 5}).to(type)};
                const auto linear = [&](int64_t first, int64_t count) {
                    const std::array terms = {reins::LoraTerm{m[3].narrow(0, first, count), m[4], 0, 2}};
                    return backend_.linear(m[0].narrow(0, first, count), m[1], m[2], terms);
                };
                const at::Tensor all = linear(0, 700);
                for (const int64_t count : {1, 9, 17, 37, 64})
                    QVERIFY(all.narrow(0, 601, count).equal(linear(601, count)));
            }
        }
    }

    void nf4_unpacks_an_odd_count_of_values() {
        const at::Tensor exact = at::empty({7, 67});
        const reins::Nf4Matrix packed = reins::to_nf4(at::randn({7, 67}));
        reins::from_nf4(packed, exact);
        for (const auto& [type, bound] : kBounds) {
            const at::Tensor out = on_device(at::empty({8, 67}, type)).narrow(0, 1, 7);
            backend_.dequantize({on_device(packed.codes), on_device(packed.scales)}, out);
            QVERIFY(out.cpu().equal(exact.to(type)));
        }
    }

    void the_softmax_is_right_far_from_zero_and_lets_nan_through() {
        const at::Tensor logits = at::randn({3, 50257}) * 9 - 100;
        logits[1][7] = -INFINITY;
        const at::Tensor exact = (wide(logits) / 0.7).log_softmax(1);
        for (const auto& [type, bound] : kBounds) {
            const at::Tensor probabilities = on_device(at::empty(logits.sizes(), type));
            const reins::SoftmaxStats softmax = backend_.softmax(on_device(logits), 0.7, probabilities);
            QVERIFY(relative_error(probabilities, exact.exp()) < bound);
            QVERIFY(relative_error(softmax.logprobs_of(on_device(logits.select(1, 3))), exact.select(1, 3)) <
                    1e-6);
            QVERIFY(relative_error(softmax.entropy, -(exact.exp() * exact).nansum(1)) < 1e-5);
        }
        logits[2][50000] = NAN;
        QVERIFY(backend_.softmax(on_device(logits), 1).log_sum.cpu().isnan().equal(at::arange(3) == 2));
    }

    void the_chunked_head_has_the_gradient_of_whole_logits() {
        const at::Tensor targets = at::randint(110, {8}, at::kLong);
        for (const auto& [its_type, bound] : kBounds) {
            const reins::Placement placement{tested_device(), its_type, false, false, {}, &backend_};
            const auto stored = [type = its_type](at::IntArrayRef shape) {
                return at::randn(shape).to(type).to(at::kFloat);
            };
            const auto ours = [&](const Tensors& t) {
                const auto weight = std::make_shared<reins::Parameter>(
                    reins::Parameter{.value = t[1], .master = t[1], .shape = {110, 4}});
                return reins::OutputHead(weight, placement, reins::OutputHead::Centre::No, 3)
                    .score(t[0], on_device(targets), 0.7)
                    .logprobs;
            };
            QVERIFY(worst_error({stored({8, 4}), stored({110, 4})}, ours, [&](const Tensors& t) {
                        return (t[0].mm(t[1].t()) / 0.7)
                            .log_softmax(1)
                            .gather(1, targets.unsqueeze(1))
                            .squeeze(1);
                    }) < bound);
        }
    }

    void activations_match_their_formulas() {
        using reins::Activation;
        for (const auto& [type, bound] : kBounds) {
            const at::Tensor x = (at::randn({50, 2 * 1083}) * 4).to(type);
            x[0].narrow(0, 0, 2).copy_(at::tensor({200, -200}));
            const auto ours = [&](Activation activation, bool is_gated) {
                return [&, activation, is_gated](const Tensors& t) {
                    return backend_.activate(activation, t[0], is_gated);
                };
            };
            QVERIFY(worst_error({x}, ours(Activation::Silu, true), [](const Tensors& t) {
                        return at::silu(t[0].slice(1, 0, 1083)) * t[0].slice(1, 1083);
                    }) < bound);
            QVERIFY(worst_error({x}, ours(Activation::GeluTanh, false),
                                [](const Tensors& t) { return at::gelu(t[0], "tanh"); }) < bound);
            QVERIFY(worst_error({x}, ours(Activation::Gelu, false),
                                [](const Tensors& t) { return at::gelu(t[0]); }) < bound);
            QVERIFY(worst_error({x}, ours(Activation::Relu, false),
                                [](const Tensors& t) { return at::relu(t[0]); }) < bound);
        }
    }

    void norms_and_rotations_match_their_formulas() {
        const at::Tensor angles = at::randn({500, 1, 18});
        const at::Tensor both = at::cat({-angles, angles}, 2).squeeze(1);
        const reins::Rotary rotary{on_device(both.cos()), on_device(both.sin())};
        const auto normed = [](const at::Tensor& x, const at::Tensor& weight) {
            return x / (x.square().mean(-1, true) + 0.1).sqrt() * weight;
        };
        for (const auto& [its_type, bound] : kBounds) {
            const at::ScalarType type = its_type;
            // The heads are a view, as those of a fused projection are.
            const at::Tensor x = (at::randn({500, 4, 36}) * 4).to(type);
            QVERIFY(
                worst_error(
                    {x, at::randn({36})},
                    [&](const Tensors& t) { return backend_.rms_norm(t[0].slice(1, 1), t[1], 0.1, type); },
                    [&](const Tensors& t) { return normed(t[0].slice(1, 1), t[1]); }) < bound);
            QVERIFY(worst_error(
                        {at::randn({3, 4203}), at::randn({3, 4203}).to(type), at::randn({4203})},
                        [&](const Tensors& t) {
                            const auto [sum, result] = backend_.add_rms_norm(t[0], t[1], t[2], 0.1, type);
                            return sum + result;
                        },
                        [&](const Tensors& t) { return t[0] + t[1] + normed(t[0] + t[1], t[2]); }) < bound);
            QVERIFY(worst_error(
                        {x},
                        [&](const Tensors& t) { return backend_.rotate(t[0].slice(1, 1), rotary, type); },
                        [&](const Tensors& t) {
                            const Tensors half = t[0].slice(1, 1).chunk(2, 2);
                            return at::cat({half[0] * angles.cos() - half[1] * angles.sin(),
                                            half[1] * angles.cos() + half[0] * angles.sin()},
                                           2);
                        }) < bound);
        }
    }

    // The first sequence is longer than the blocks in which the reference applies a window.
    void attention_to_a_shared_prefix_equals_a_mask_over_all_tokens() {
        const std::vector<reins::Tokens> sequences = {reins::Tokens(550), reins::Tokens(38),
                                                      reins::Tokens(99), reins::Tokens(1)};
        const reins::PackedBatch packed =
            reins::pack(sequences, at::kCPU, std::array<int64_t, 4>{0, 37, 37, 0});
        // The second and third have 1 and 62 tokens of their own.
        const at::Tensor owner = at::repeat_interleave(at::tensor({550, 1, 62, 1}, at::kLong));
        const at::Tensor asker = owner.unsqueeze(1);
        const at::Tensor related = (asker == owner) | ((asker < 3) & (at::arange(614) < 37));
        const at::Tensor distance = packed.positions.unsqueeze(1) - packed.positions;
        for (const int64_t window : {0, 20}) {
            const at::Tensor sees = related & (distance >= 0) & (distance < (window > 0 ? window : 999));
            for (const auto& [its_type, bound] : kBounds) {
                const at::ScalarType type = its_type;
                const auto heads = [&](int64_t count) { return at::randn({614, count, 24}).to(type); };
                QVERIFY(worst_error(
                            {heads(6), heads(2), heads(2)},
                            [&](const Tensors& t) {
                                return backend_.packed_attention(packed, {tested_device(), type, 24})
                                    ->attend({t[0], t[1], t[2]}, window);
                            },
                            [&](const Tensors& t) { return masked_attention(t, sees); }) < bound);
            }
        }
    }

    // A prompt of 21 tokens on pages 9 and 2, and then the row's own on the others. All other slots hold NaN.
    void attention_over_pages_equals_attention_over_the_tokens() {
        constexpr int64_t length = 300;
        const at::Tensor pages =
            at::cat({at::tensor({9, 2}), at::arange(10, 28, at::kInt).flip(0), at::tensor({0})});
        const at::Tensor places = at::arange(length) + 11 * (at::arange(length) >= 21);
        const at::Tensor slots = pages.index({places.div(16, "floor")}) * 16 + places % 16;
        for (const auto& [heads, key_heads, head_dim] :
             {std::array{14, 2, 64}, {3, 3, 24}, {4, 1, 256}, {2, 1, 12}}) {
            for (const auto& [type, bound] : kBounds) {
                const Tensors t = {at::randn({2, heads, head_dim}).to(type),
                                   at::randn({length, key_heads, head_dim}).to(type),
                                   at::randn({length, key_heads, head_dim}).to(type)};
                const at::Tensor pool =
                    on_device(at::full({2, int64_t{28} * 16, key_heads, head_dim}, NAN, type));
                const reins::KvLayer cache{pool[0], pool[1]};
                backend_.rotate_and_cache({.key = on_device(t[1]), .value = on_device(t[2])}, {}, cache,
                                          on_device(slots));
                const at::Tensor positions = at::tensor({length - 1, int64_t{21}});
                const reins::BlockTable table{on_device(pages.repeat({2, 1})), on_device(positions),
                                              on_device(at::full({2}, 21, at::kLong))};
                const at::Tensor distance = positions.unsqueeze(1) - at::arange(length);
                for (const int64_t window : {0, 20}) {
                    const at::Tensor sees = (distance >= 0) & (distance < (window > 0 ? window : 999));
                    QVERIFY(relative_error(backend_.paged_attention(on_device(t[0]), cache, table, window),
                                           masked_attention({wide(t[0]), wide(t[1]), wide(t[2])}, sees)) <
                            bound);
                }
            }
        }
    }

    void adamw_scales_the_gradient_and_leaves_it_zero() {
        const at::Tensor weight = at::randn({300'001});
        const at::Tensor gradient = at::randn_like(weight);
        std::vector<reins::AdamSlot> slots;
        for (const bool decays : {true, false}) {
            slots.push_back({on_device(weight.clone()), on_device(gradient.clone()),
                             on_device(at::ones_like(weight)), on_device(at::ones_like(weight)), decays,
                             on_device(at::empty(weight.sizes(), at::kBFloat16))});
        }
        backend_.adamw(slots, {3, 0.1, 0.9, 0.99, 0.01, 0.5, 0.25});
        const at::Tensor scaled = wide(gradient) / 4;
        const at::Tensor first = (0.9 + 0.1 * scaled) / (1 - 0.729);
        const at::Tensor second = (0.99 + 0.01 * scaled.square()) / (1 - 0.970299);
        for (const reins::AdamSlot& slot : slots) {
            const at::Tensor exact =
                wide(weight) * (slot.decays ? 0.95 : 1) - 0.1 * first / (second.sqrt() + 0.01);
            QVERIFY(relative_error(slot.weight, exact) < 1e-6);
            QVERIFY(slot.bf16_weight.cpu().equal(slot.weight.cpu().to(at::kBFloat16)) &&
                    !slot.gradient.cpu().any().item<bool>());
        }
    }

    // Whether a slot has such a copy depends on the sharding, which must change no bit.
    void adamw_gives_the_same_bits_with_a_narrow_copy_and_without() {
        const at::Tensor given = at::rand({4, 10'001});
        const auto updated = [&](const at::Tensor& narrow) {
            const Tensors state = on_device(given.clone()).unbind();
            const reins::AdamSlot slot{state[0], state[1], state[2], state[3], true, narrow};
            backend_.adamw({&slot, 1}, {3, 0.1, 0.9, 0.99, 0.01, 0.5, 0.25});
            return at::stack(state).cpu();
        };
        const at::Tensor alone = updated({});
        // No processor has kernels for float16, as some have none for bfloat16.
        for (const at::ScalarType type : {at::kBFloat16, at::kHalf}) {
            const at::Tensor narrow = on_device(at::empty({given.size(1)}, type));
            if (type == at::kHalf && !narrow.is_cpu()) continue;
            QVERIFY(updated(narrow).equal(alone));
            QVERIFY(narrow.cpu().equal(alone[0].to(type)));
        }
    }

    void the_sum_of_millions_of_squares_keeps_its_digits() {
        for (const int64_t count : {5, 3'000'001}) {
            const at::Tensor values = at::rand({count}) + 1;
            QVERIFY(relative_error(backend_.sum_of_squares(on_device(values)), wide(values).square().sum()) <
                    1e-6);
        }
    }

    void top_p_counts_within_what_top_k_leaves() {
        const at::Tensor logits = at::tensor({0.1F, 0.4F, 0.2F, 0.3F}).log().repeat({200, 1});
        const at::Tensor seeds = at::randint(INT64_MAX, {200}, at::kLong);
        const auto drawn = [&](int64_t top_k, double top_p) {
            const at::Tensor tokens =
                backend_.sample(on_device(logits.clone()), on_device(seeds), {}, {1, top_k, top_p})
                    .tokens.cpu();
            return std::set(tokens.data_ptr<int64_t>(), tokens.data_ptr<int64_t>() + 200);
        };
        QCOMPARE(drawn(0, 1), (std::set<int64_t>{0, 1, 2, 3}));
        QCOMPARE(drawn(3, 1), (std::set<int64_t>{1, 2, 3}));
        QCOMPARE(drawn(0, 0.75), (std::set<int64_t>{1, 2, 3}));
        QCOMPARE(drawn(3, 0.75), (std::set<int64_t>{1, 3}));
        QCOMPARE(drawn(9, 0.01), (std::set<int64_t>{1}));
    }

    void a_token_is_the_winner_of_its_keyed_race_among_those_that_a_sort_keeps() {
        // Flat and peaked rows, and rows of ties. The first four may not draw their likeliest token.
        const at::Tensor logits =
            at::randn({8, 5003}) * at::tensor({0.1F, 1.0F, 20.0F, 0.0F}).repeat(2).unsqueeze(1);
        const at::Tensor stops = logits.argmax(1).narrow(0, 0, 4);
        const at::Tensor below_min_tokens = (at::arange(8) < 4).to(at::kLong);
        const at::Tensor logprobs = (wide(logits) / 0.8).log_softmax(1);
        const at::Tensor allowed = logprobs.clone();
        allowed.narrow(0, 0, 4).index_fill_(1, stops, -INFINITY);
        uint64_t key = 0;
        for (const auto& [top_k, top_p] :
             {std::pair{0, 1.0}, {0, 0.01}, {0, 0.5}, {0, 0.95}, {40, 1}, {40, 0.6}, {900, 0.9}}) {
            std::vector<reins::Random> streams;
            std::vector<int64_t> seeds;
            for (int row = 0; row < 8; ++row)
                seeds.push_back(static_cast<int64_t>(
                    streams.emplace_back(reins::Random(reins::RandomPurpose::Token, {++key})).state()));
            const reins::SamplerOutput sampled =
                backend_.sample(on_device(logits.clone()), on_device(at::tensor(seeds)),
                                on_device(below_min_tokens), {0.8, top_k, top_p, on_device(stops)});
            const at::Tensor tokens = sampled.tokens.cpu();
            for (int row = 0; row < 8; ++row) {
                const at::Tensor weights = allowed[row].softmax(0);
                const at::Tensor sorted = std::get<0>(weights.topk(top_k > 0 ? top_k : 5003));
                const int64_t edge = (sorted.cumsum(0) < top_p * sorted.sum()).sum().item<int64_t>();
                const at::Tensor least = sorted[top_p < 1 ? edge : -1];
                QCOMPARE(tokens[row].item<int64_t>(),
                         raced_token(weights * (weights >= least), streams[row]));
            }
            QVERIFY(relative_error(sampled.stats[0], logprobs.gather(1, tokens.unsqueeze(1)).squeeze(1)) <
                    1e-6);
            QVERIFY(relative_error(sampled.stats[1], -(logprobs.exp() * logprobs).sum(1)) < 1e-5);
        }
    }

    void the_trial_at_a_ranks_start_passes_it_and_finds_a_wrong_gradient() {
        struct DoublesGradients : reins::LibTorchBackend {
            at::Tensor rotate(const at::Tensor& heads, const reins::Rotary& rotary,
                              at::ScalarType type) const override {
                return LibTorchBackend::rotate(2 * heads - heads.detach(), rotary, type);
            }
        };
        for (const auto& [type, bound] : kBounds) {
            const reins::ComparisonShapes shapes{tested_device(), type, 72, 100, 6, 2, 16, 1001, 7};
            for (const reins::Comparison& one : compare_with_reference(backend_, shapes))
                QVERIFY2(one.agrees(), c10::str(one.name, ": ", one.error).c_str());
            for (const reins::Comparison& one : compare_with_reference(DoublesGradients(), shapes))
                QCOMPARE(one.agrees(), one.name != "RoPE");
        }
    }
};
