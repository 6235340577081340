// Hand-worked cases for the parts that use LibTorch. They share one binary, since its headers are slow to
// compile.
#include <ATen/ATen.h>

#include <QTemporaryDir>
#include <QTest>
#include <future>

#include "engine/algorithms/controls.h"
#include "engine/algorithms/grpo.h"
#include "engine/algorithms/ppo.h"
#include "engine/algorithms/reinforce.h"
#include "engine/algorithms/rloo.h"
#include "engine/distributed/collectives.h"
#include "engine/distributed/groups.h"
#include "engine/models/output_head.h"
#include "engine/models/packing.h"
#include "tests/engine/backend_test.h"
#include "tests/engine/rollout_test.h"

using namespace reins;

#define VERIFY_NEAR(tensor, ...)                                                                 \
    do {                                                                                         \
        const at::Tensor actual = (tensor).to(at::kDouble).flatten();                            \
        QVERIFY2(at::allclose(actual, numbers(__VA_ARGS__), 0, 1e-4), c10::str(actual).c_str()); \
    } while (false)

class TensorsTest : public QObject {
    Q_OBJECT

    static at::Tensor numbers(const std::vector<double>& values) { return at::tensor(values, at::kDouble); }

    static AlgorithmConfig ppo() {
        return {.clip = 0.2, .value_clip = 0.2, .value_weight = 0.1, .gamma = 1, .lambda = 0.5};
    }

    static LossInput tokens(const std::vector<double>& log_ratios, const std::vector<double>& advantages,
                            int64_t in_update) {
        const at::Tensor zeros = at::zeros_like(numbers(log_ratios));
        return {
            numbers(log_ratios).requires_grad_(), zeros, zeros, zeros, numbers(advantages), zeros, in_update};
    }

    // Responses of one token, with no KL.
    static Rollout scored(const std::vector<double>& scores, const std::vector<int64_t>& groups) {
        const at::Tensor zeros = at::zeros_like(numbers(scores)).unsqueeze(1);
        return {zeros + 1, zeros, zeros, zeros, numbers(scores), 0.1, at::tensor(groups)};
    }

    // Runs `work` on each of three ranks, in threads, and gives what each returns or throws.
    static std::vector<std::string> on_three_ranks(const std::function<std::string(Collectives&)>& work) {
        const QTemporaryDir folder;
        std::vector<std::unique_ptr<Collectives>> groups(3);
        std::vector<std::future<std::string>> futures(3);
        for (int rank = 0; rank < 3; ++rank) {
            futures[rank] = std::async(std::launch::async, [&, rank]() -> std::string {
                groups[rank] = std::make_unique<Collectives>([&] {
                    return init_process_groups(
                        {.rendezvous = folder.filePath("store").toStdString(), .rank = rank, .ranks = 3});
                });
                try {
                    return work(*groups[rank]);
                } catch (const std::runtime_error& error) {
                    return error.what();
                }
            });
        }
        return {futures[0].get(), futures[1].get(), futures[2].get()};
    }

private Q_SLOTS:
    void logprobs_use_the_temperature() {
        const OutputHead head(
            make_parameter("head", at::tensor({1.0F, 0.0F}).view({2, 1}), at::kFloat, false), {});
        VERIFY_NEAR(head.score(at::ones({1, 1}), at::ones({1}, at::kLong), 0.5).logprobs, {-2.1269});
        VERIFY_NEAR(head.score(at::ones({1, 1}), at::zeros({1}, at::kLong), 0.5).logprobs, {-0.1269});
    }

    void gae_ends_at_each_responses_own_last_token() {
        // Rewards [-0.1, 0.8] and [2]. The errors are [-0.1 + 0.2 - 0.5, 0.8 - 0.2] and [2 - 1].
        const Rollout rollout{.mask = numbers({1, 1, 1, 0}).view({2, 2}),
                              .logprobs = numbers({-1, -1, -3, 9}).view({2, 2}),
                              .reference_logprobs = numbers({-2, -3, -3, 0}).view({2, 2}),
                              .values = numbers({0.5, 0.2, 1, 9}).view({2, 2}),
                              .scores = numbers({1, 2}),
                              .kl_coef = 0.1};
        const Advantages result = ppo_advantages(rollout, ppo());
        VERIFY_NEAR(result.returns, {0.4, 0.8, 2, 0});
        // [-0.1, 0.6, 1] has mean 0.5 and deviation 0.55678.
        VERIFY_NEAR(result.advantages, {-1.07763, 0.17961, 0.89803, 0});
    }

    void one_token_in_all_is_not_whitened() { VERIFY_NEAR(whiten(numbers({3, 7}), numbers({1, 0})), {3, 0}); }

    void the_clip_stops_gains_but_not_losses() {
        const LossInput input =
            tokens({std::log(2), std::log(2), std::log(0.5), std::log(0.5)}, {1, -1, 1, -1}, 4);
        const Loss loss = ppo_loss(input, ppo());
        VERIFY_NEAR(loss.total, {(-1.2 + 2 - 0.5 + 0.8) / 4});
        VERIFY_NEAR(loss.metrics.at("policy/clip_fraction"), {0.5});
        loss.total.backward();
        VERIFY_NEAR(input.logprobs.grad(), {0, 0.5, -0.125, 0});
    }

    void the_dual_clip_bounds_a_runaway_token_and_counts_it() {
        AlgorithmConfig config = ppo();
        config.dual_clip = 3;
        const Loss loss = ppo_loss(tokens({20}, {-1}, 1), config);
        VERIFY_NEAR(loss.total, {3});
        VERIFY_NEAR(loss.metrics.at("policy/dual_clip_fraction"), {1});
    }

    void the_value_loss_takes_the_worse_of_clipped_and_unclipped() {
        LossInput input = tokens({0, 0}, {0, 0}, 2);
        input.values = numbers({1, -1});
        input.returns = numbers({1, 1});
        VERIFY_NEAR(ppo_loss(input, ppo()).metrics.at("loss/value"), {0.5 * (0.64 + 4) / 2});
    }

    void passes_add_up_to_the_mean_over_all_tokens() {
        const at::Tensor sum = ppo_loss(tokens({0}, {-1}, 4), ppo()).total +
                               ppo_loss(tokens({0, 0, 0}, {0, 0, 0}, 4), ppo()).total;
        VERIFY_NEAR(sum, {0.25});
    }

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

    void a_large_offset_costs_a_group_no_digits() {
        VERIFY_NEAR(grpo_advantages(scored({1e9 + 2, 1e9 + 4}, {0, 0}), {}).advantages, {-0.70706, 0.70706});
    }

    void k3_and_its_gradient_stay_finite_far_from_the_reference() {
        LossInput input = tokens({0, 0}, {0, 0}, 2);
        input.logprobs = at::zeros({2}).requires_grad_();
        input.reference_logprobs = at::tensor({100.0F, -100.0F});
        input.kl_coef = 1;
        const Loss loss = grpo_loss(input, ppo());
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
        AlgorithmConfig config = ppo();
        for (const auto& [mean, expected] :
             {std::pair{LossMean::Token, 0.25}, {LossMean::Sequence, 0.5}, {LossMean::Constant, 0.1}}) {
            config.mean = mean;
            VERIFY_NEAR(grpo_loss(input, config).total, {expected});
        }
    }

    void the_length_penalty_rises_over_the_last_tokens() {
        const auto at_length = [](int length) { return length_penalty(length, 20, {4, 2}); };
        VERIFY_NEAR(numbers({at_length(3), at_length(16), at_length(17), at_length(20)}), {0, 0, 0.5, 2});
    }

    void pass_at_k_draws_without_putting_back() {
        // Of the 10 pairs among 5 samples, 3 have neither of the 2 that pass.
        VERIFY_NEAR(numbers({pass_at_k(1, 5, 2), pass_at_k(2, 5, 2), pass_at_k(4, 5, 2), pass_at_k(5, 5, 0)}),
                    {0.4, 0.7, 1, 0});
    }

    void scores_use_the_running_statistics_of_all_steps() {
        RunningMoments running;
        const ScoreConfig config{.scale = true, .center = true, .clip = 1.1};
        VERIFY_NEAR(numbers(normalize_scores({1, 3}, config, running)), {-0.7071, 0.7071});
        // [1, 3, 2, 6] has mean 3 and deviation 2.1602.
        VERIFY_NEAR(numbers(normalize_scores({2, 6}, config, running)), {-0.4629, 1.1});
        RunningMoments equal;
        VERIFY_NEAR(numbers(normalize_scores({0.1, 0.1, 0.1}, {.scale = true}, equal)), {0.1, 0.1, 0.1});
    }

    void the_kl_coefficient_moves_by_a_bounded_error() {
        const KlConfig config{0.2, 6, 10000};
        QCOMPARE(next_kl_coef(0.2, 6.6, 1000, config), 0.202);
        QCOMPARE(next_kl_coef(0.2, 60, 1000, config), 0.204);
        QCOMPARE(next_kl_coef(0.2, 0, 1000, config), 0.196);
        QCOMPARE(next_kl_coef(0.2, 60, 1000, {0.2, std::nullopt, 10000}), 0.2);
    }

    void the_rate_warms_up_and_then_follows_its_schedule() {
        const auto rates = [](const std::string& schedule) {
            std::vector<double> all(6);
            for (int step = 1; step <= 6; ++step) all[step - 1] = learning_rate(step, 6, {1, schedule, 2});
            return numbers(all);
        };
        VERIFY_NEAR(rates("constant"), {0.5, 1, 1, 1, 1, 1});
        VERIFY_NEAR(rates("linear"), {0.5, 1, 1, 0.75, 0.5, 0.25});
        VERIFY_NEAR(rates("cosine"), {0.5, 1, 1, 0.85355, 0.5, 0.14645});
    }

    void an_automatic_pass_is_bounded_in_tokens_but_never_empty() {
        std::vector<int64_t> counts;
        for (const Segment& pass : split_micro_batches({5000, 2048, 2048, 1, 1}, std::nullopt, 4096))
            counts.push_back(pass.length);
        QVERIFY((counts == std::vector<int64_t>{1, 2, 2}));
    }

    void a_shared_prompt_counts_once_and_its_group_stays_whole() {
        // Two groups of three: a prompt of 40 and responses of 10 make 70 tokens.
        const auto counts = [](int64_t most) {
            std::vector<int64_t> sizes;
            for (const Segment& pass : split_micro_batches(std::vector<int64_t>(6, 50), std::nullopt, most,
                                                           std::array<int64_t, 6>{0, 40, 40, 0, 40, 40}))
                sizes.push_back(pass.length);
            return sizes;
        };
        QVERIFY((counts(140) == std::vector<int64_t>{6}));
        QVERIFY((counts(139) == std::vector<int64_t>{3, 3}));
        QVERIFY((counts(60) == std::vector<int64_t>{2, 1, 2, 1}));
    }

    void ranks_share_the_tokens_and_not_the_samples() {
        const auto shares = on_three_ranks([](Collectives& collectives) {
            const IndexRange share = collectives.balanced_slice({90, 40, 50, 30, 30, 20, 10});
            return c10::str(share.begin, "-", share.end);
        });
        QVERIFY((shares == std::vector<std::string>{"0-1", "1-3", "3-7"}));
    }

    void collectives_sum_and_gather_uneven_bytes() {
        const auto results = on_three_ranks([](Collectives& collectives) {
            const at::Tensor sum = at::full({2}, collectives.rank() + 1, at::kFloat);
            collectives.all_reduce(sum, "here");
            return c10::str(
                sum[1].item<float>(), ": ",
                c10::Join("|", collectives.all_gather(std::string(collectives.rank(), 'x'), "there")));
        });
        for (const std::string& result : results) QCOMPARE(result, "6: |x|xx");
    }

    void ranks_in_different_collectives_all_say_so_instead_of_hanging() {
        const auto results = on_three_ranks([](Collectives& collectives) {
            collectives.all_reduce(at::ones({collectives.rank() == 1 ? 5 : 4}), "gradients");
            return "it was reduced";
        });
        for (const std::string& result : results) {
            QVERIFY2(result.find("ranks 0, 2 are in #1 all_reduce of 4 Float at gradients; rank 1 is in #1 "
                                 "all_reduce of 5") != std::string::npos,
                     result.c_str());
        }
    }
};

int main(int argc, char** argv) {
    // Ranks are threads here, and LibTorch's flight recorder adds their groups to one map without a lock.
    qputenv("TORCH_FR_BUFFER_SIZE", "0");
    // The module must be loaded before LibTorch is used.
    tested_backend();
    TensorsTest tensors;
    BackendTest backend;
    RolloutTest rollout;
    return QTest::qExec(&tensors, argc, argv) + QTest::qExec(&backend, argc, argv) +
           QTest::qExec(&rollout, argc, argv);
}

#include "moc_backend_test.cpp"
#include "moc_rollout_test.cpp"
#include "test_tensors.moc"
