// Each algorithm's loss, against hand-worked cases.
#include <cmath>

#include "engine/algorithms/grpo.h"
#include "engine/algorithms/ppo.h"
#include "tests/engine/algorithms/ppo_config.h"
#include "tests/engine/verify_near.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class LossesTest : public QObject {
    Q_OBJECT

    static LossInput tokens(const std::vector<double>& log_ratios, const std::vector<double>& advantages,
                            int64_t in_update) {
        const at::Tensor zeros = at::zeros_like(numbers(log_ratios));
        return {
            numbers(log_ratios).requires_grad_(), zeros, zeros, zeros, numbers(advantages), zeros, in_update};
    }

private Q_SLOTS:
    void the_clip_stops_gains_but_not_losses() {
        const LossInput input =
            tokens({std::log(2), std::log(2), std::log(0.5), std::log(0.5)}, {1, -1, 1, -1}, 4);
        const Loss loss = ppo_loss(input, ppo_config());
        VERIFY_NEAR(loss.total, {(-1.2 + 2 - 0.5 + 0.8) / 4});
        VERIFY_NEAR(loss.metrics.at("policy/clip_fraction"), {0.5});
        loss.total.backward();
        VERIFY_NEAR(input.logprobs.grad(), {0, 0.5, -0.125, 0});
    }

    void the_dual_clip_bounds_a_runaway_token_and_counts_it() {
        AlgorithmConfig config = ppo_config();
        config.dual_clip = 3;
        const Loss loss = ppo_loss(tokens({20}, {-1}, 1), config);
        VERIFY_NEAR(loss.total, {3});
        VERIFY_NEAR(loss.metrics.at("policy/dual_clip_fraction"), {1});
    }

    void the_value_loss_takes_the_worse_of_clipped_and_unclipped() {
        LossInput input = tokens({0, 0}, {0, 0}, 2);
        input.values = numbers({1, -1});
        input.returns = numbers({1, 1});
        VERIFY_NEAR(ppo_loss(input, ppo_config()).metrics.at("loss/value"), {0.5 * (0.64 + 4) / 2});
    }

    void micro_batches_add_up_to_the_mean_over_all_tokens() {
        const at::Tensor sum = ppo_loss(tokens({0}, {-1}, 4), ppo_config()).total +
                               ppo_loss(tokens({0, 0, 0}, {0, 0, 0}, 4), ppo_config()).total;
        VERIFY_NEAR(sum, {0.25});
    }

    void k3_and_its_gradient_stay_finite_far_from_the_reference() {
        LossInput input = tokens({0, 0}, {0, 0}, 2);
        input.logprobs = at::zeros({2}).requires_grad_();
        input.reference_logprobs = at::tensor({100.0F, -100.0F});
        input.kl_coef = 1;
        const Loss loss = grpo_loss(input, ppo_config());
        loss.total.backward();
        QVERIFY(std::abs(loss.total.item<double>() / ((std::exp(20) - 21 + 19) / 2) - 1) < 1e-6);
        QVERIFY(input.logprobs.grad().isfinite().all().item<bool>());
    }

    void grpos_three_means_weigh_short_responses_differently() {
        // One token with loss 1 and three with loss 0.
        LossInput input = tokens({0, 0, 0, 0}, {-1, 0, 0, 0}, 4);
        input.mini_batch_samples = 2;
        input.lengths = at::tensor({int64_t{1}, int64_t{3}});
        input.max_response_length = 5;
        AlgorithmConfig config = ppo_config();
        for (const auto& [mean, expected] :
             {std::pair{LossMean::Token, 0.25}, {LossMean::Sequence, 0.5}, {LossMean::Constant, 0.1}}) {
            config.mean = mean;
            VERIFY_NEAR(grpo_loss(input, config).total, {expected});
        }
    }
};

REINS_TEST_SUITE(LossesTest)
#include "losses_test.moc"
