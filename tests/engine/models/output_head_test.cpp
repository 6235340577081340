// Logprobs from the output head.
#include <memory>

#include "engine/models/output_head.h"
#include "tests/engine/backends/backend_fixture.h"
#include "tests/engine/tested_backend.h"
#include "tests/engine/verify_near.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class OutputHeadTest : public QObject, private BackendFixture {
    Q_OBJECT

private Q_SLOTS:
    void init() { reset_libtorch(); }

    void the_chunked_head_has_the_gradient_of_the_full_logits() {
        const at::Tensor targets = at::randint(110, {8}, at::kLong);
        for (const auto& [its_type, bound] : kBounds) {
            const Placement placement{tested_device(), its_type, false, false, {}, &backend_};
            const auto stored = [type = its_type](at::IntArrayRef shape) {
                return at::randn(shape).to(type).to(at::kFloat);
            };
            const auto ours = [&](const Tensors& t) {
                const auto weight =
                    std::make_shared<Parameter>(Parameter{.value = t[1], .master = t[1], .shape = {110, 4}});
                return OutputHead(weight, placement, OutputHead::Centre::No, 3)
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

    void logprobs_use_the_temperature() {
        const OutputHead head(
            make_parameter("head", at::tensor({1.0F, 0.0F}).view({2, 1}), at::kFloat, false), {});
        VERIFY_NEAR(head.score(at::ones({1, 1}), at::ones({1}, at::kLong), 0.5).logprobs, {-2.1269});
        VERIFY_NEAR(head.score(at::ones({1, 1}), at::zeros({1}, at::kLong), 0.5).logprobs, {-0.1269});
    }
};

REINS_TEST_SUITE(OutputHeadTest)
#include "output_head_test.moc"
