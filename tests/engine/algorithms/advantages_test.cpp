// Each algorithm's advantages, against hand-worked cases.

#include "engine/algorithms/grpo.h"
#include "engine/algorithms/ppo.h"
#include "engine/algorithms/reinforce.h"
#include "engine/algorithms/rloo.h"
#include "tests/engine/algorithms/ppo_config.h"
#include "tests/engine/verify_near.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class AdvantagesTest : public QObject {
    Q_OBJECT

    // Responses of one token, with no KL.
    static Rollout scored(const std::vector<double>& scores, const std::vector<int64_t>& groups) {
        const at::Tensor zeros = at::zeros_like(numbers(scores)).unsqueeze(1);
        return {zeros + 1, zeros, zeros, zeros, numbers(scores), 0.1, at::tensor(groups)};
    }

private Q_SLOTS:
    void gae_ends_at_each_responses_own_last_token() {
        // Rewards [-0.1, 0.8] and [2]. The TD errors are [-0.1 + 0.2 - 0.5, 0.8 - 0.2] and [2 - 1].
        const Rollout rollout{.mask = numbers({1, 1, 1, 0}).view({2, 2}),
                              .logprobs = numbers({-1, -1, -3, 9}).view({2, 2}),
                              .reference_logprobs = numbers({-2, -3, -3, 0}).view({2, 2}),
                              .values = numbers({0.5, 0.2, 1, 9}).view({2, 2}),
                              .scores = numbers({1, 2}),
                              .kl_coef = 0.1};
        const Advantages result = ppo_advantages(rollout, ppo_config());
        VERIFY_NEAR(result.returns, {0.4, 0.8, 2, 0});
        // [-0.1, 0.6, 1] has mean 0.5 and standard deviation 0.55678.
        VERIFY_NEAR(result.advantages, {-1.07763, 0.17961, 0.89803, 0});
    }

    void a_single_token_is_not_whitened() { VERIFY_NEAR(whiten(numbers({3, 7}), numbers({1, 0})), {3, 0}); }

    void leave_one_out_compares_with_the_others_alone() {
        VERIFY_NEAR(rloo_advantages(scored({1, 0, 0, 0, 5}, {0, 0, 0, 0, 1}), {}).advantages,
                    {1, -1.0 / 3, -1.0 / 3, -1.0 / 3, 0});
    }

    void groups_are_by_prompt_and_equal_scores_give_exactly_zero() {
        // Three times 0.1 sums to 0.30000000000000004.
        const Rollout rollout = scored({0.1, 0, 0.1, 0, 0.1, 7}, {4, 2, 4, 2, 4, 9});
        QVERIFY(!grpo_advantages(rollout, {}).advantages.any().item<bool>());
        QVERIFY(!rloo_advantages(rollout, {}).advantages.any().item<bool>());
        QVERIFY(!reinforce_advantages(scored({0.1, 0.1, 0.1}, {0, 1, 2}), {}).advantages.any().item<bool>());
    }

    void a_large_offset_costs_a_group_no_precision() {
        VERIFY_NEAR(grpo_advantages(scored({1e9 + 2, 1e9 + 4}, {0, 0}), {}).advantages, {-0.70706, 0.70706});
    }
};

REINS_TEST_SUITE(AdvantagesTest)
#include "advantages_test.moc"
