// A backend's optimizer step and gradient norm.

#include "tests/engine/backends/backend_fixture.h"
#include "tests/engine/tested_backend.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class AdamwTest : public QObject, private BackendFixture {
    Q_OBJECT

private Q_SLOTS:
    void init() { reset_libtorch(); }

    void adamw_scales_the_gradient_and_leaves_it_zero() {
        const at::Tensor weight = at::randn({300'001});
        const at::Tensor gradient = at::randn_like(weight);
        std::vector<AdamSlot> slots;
        for (const bool decays : {true, false}) {
            slots.push_back({on_device(weight.clone()), on_device(gradient.clone()),
                             on_device(at::ones_like(weight)), on_device(at::ones_like(weight)), decays,
                             on_device(at::empty(weight.sizes(), at::kBFloat16))});
        }
        backend_.adamw(slots, {3, 0.1, 0.9, 0.99, 0.01, 0.5, 0.25});
        const at::Tensor scaled = as_double(gradient) / 4;
        const at::Tensor first = (0.9 + 0.1 * scaled) / (1 - 0.729);
        const at::Tensor second = (0.99 + 0.01 * scaled.square()) / (1 - 0.970299);
        for (const AdamSlot& slot : slots) {
            const at::Tensor exact =
                as_double(weight) * (slot.decays ? 0.95 : 1) - 0.1 * first / (second.sqrt() + 0.01);
            QVERIFY(relative_error(slot.weight, exact) < 1e-6);
            QVERIFY(slot.bf16_weight.cpu().equal(slot.weight.cpu().to(at::kBFloat16)) &&
                    !slot.gradient.cpu().any().item<bool>());
        }
    }

    // Whether a slot has a low-precision copy depends on the sharding, which must not change the result.
    void adamw_is_bitwise_equal_with_and_without_a_low_precision_copy() {
        const at::Tensor given = at::rand({4, 10'001});
        const auto updated = [&](const at::Tensor& low_precision) {
            const Tensors state = on_device(given.clone()).unbind();
            const AdamSlot slot{state[0], state[1], state[2], state[3], true, low_precision};
            backend_.adamw({&slot, 1}, {3, 0.1, 0.9, 0.99, 0.01, 0.5, 0.25});
            return at::stack(state).cpu();
        };
        const at::Tensor alone = updated({});
        // No processor has kernels for float16, as some have none for bfloat16.
        for (const at::ScalarType type : {at::kBFloat16, at::kHalf}) {
            const at::Tensor low_precision = on_device(at::empty({given.size(1)}, type));
            if (type == at::kHalf && !low_precision.is_cpu()) continue;
            QVERIFY(updated(low_precision).equal(alone));
            QVERIFY(low_precision.cpu().equal(alone[0].to(type)));
        }
    }

    void the_sum_of_millions_of_squares_keeps_its_precision() {
        for (const int64_t count : {5, 3'000'001}) {
            const at::Tensor values = at::rand({count}) + 1;
            QVERIFY(relative_error(backend_.sum_of_squares(on_device(values)),
                                   as_double(values).square().sum()) < 1e-6);
        }
    }
};

REINS_TEST_SUITE(AdamwTest)
#include "adamw_test.moc"
