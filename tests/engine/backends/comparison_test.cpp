// The self-test that compares a backend with the reference when a rank starts.

#include "engine/backends/comparison.h"
#include "engine/backends/libtorch/libtorch_backend.h"
#include "tests/engine/backends/backend_fixture.h"
#include "tests/engine/tested_backend.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class ComparisonTest : public QObject, private BackendFixture {
    Q_OBJECT

private Q_SLOTS:
    void init() { reset_libtorch(); }

    void the_self_test_passes_the_backend_and_finds_a_wrong_gradient() {
        struct DoublesGradients : LibTorchBackend {
            at::Tensor rotate(const at::Tensor& heads, const Rotary& rotary,
                              at::ScalarType type) const override {
                return LibTorchBackend::rotate(2 * heads - heads.detach(), rotary, type);
            }
        };
        for (const auto& [type, bound] : kBounds) {
            const ComparisonShapes shapes{tested_device(), type, 72, 100, 6, 2, 16, 1001, 7};
            for (const Comparison& one : compare_with_reference(backend_, shapes))
                QVERIFY2(one.agrees(), c10::str(one.name, ": ", one.error).c_str());
            for (const Comparison& one : compare_with_reference(DoublesGradients(), shapes))
                QCOMPARE(one.agrees(), one.name != "RoPE");
        }
    }
};

REINS_TEST_SUITE(ComparisonTest)
#include "comparison_test.moc"
