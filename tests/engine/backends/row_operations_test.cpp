// A backend's softmax, activations, norms and RoPE.
#include <cmath>

#include "tests/engine/backends/backend_fixture.h"
#include "tests/engine/tested_backend.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class RowOperationsTest : public QObject, private BackendFixture {
    Q_OBJECT

private Q_SLOTS:
    void init() { reset_libtorch(); }

    void the_softmax_is_right_far_from_zero_and_lets_nan_through() {
        const at::Tensor logits = at::randn({3, 50257}) * 9 - 100;
        logits[1][7] = -INFINITY;
        const at::Tensor exact = (as_double(logits) / 0.7).log_softmax(1);
        for (const auto& [type, bound] : kBounds) {
            const at::Tensor probabilities = on_device(at::empty(logits.sizes(), type));
            const SoftmaxStats softmax = backend_.softmax(on_device(logits), 0.7, probabilities);
            QVERIFY(relative_error(probabilities, exact.exp()) < bound);
            QVERIFY(relative_error(softmax.logprobs_of(on_device(logits.select(1, 3))), exact.select(1, 3)) <
                    1e-6);
            QVERIFY(relative_error(softmax.entropy, -(exact.exp() * exact).nansum(1)) < 1e-5);
        }
        logits[2][50000] = NAN;
        QVERIFY(backend_.softmax(on_device(logits), 1).log_sum.cpu().isnan().equal(at::arange(3) == 2));
    }

    void activations_match_their_formulas() {
        for (const auto& [type, bound] : kBounds) {
            const at::Tensor x = (at::randn({50, int64_t{2} * 1083}) * 4).to(type);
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

    void norms_and_rope_match_their_formulas() {
        const at::Tensor angles = at::randn({500, 1, 18});
        const at::Tensor both = at::cat({-angles, angles}, 2).squeeze(1);
        const Rotary rotary{on_device(both.cos()), on_device(both.sin())};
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
};

REINS_TEST_SUITE(RowOperationsTest)
#include "row_operations_test.moc"
