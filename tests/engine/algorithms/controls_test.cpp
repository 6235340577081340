// Score shaping, the KL controller and the learning rate schedule.

#include "engine/algorithms/controls.h"
#include "schema/config/lr_schedule.h"
#include "tests/engine/verify_near.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class ControlsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void the_length_penalty_rises_over_the_last_tokens() {
        const auto at_length = [](int length) { return length_penalty(length, 20, {4, 2}); };
        VERIFY_NEAR(numbers({at_length(3), at_length(16), at_length(17), at_length(20)}), {0, 0, 0.5, 2});
    }

    void pass_at_k_draws_without_replacement() {
        // Of the 10 pairs among 5 samples, 3 have neither of the 2 that pass.
        VERIFY_NEAR(numbers({pass_at_k(1, 5, 2), pass_at_k(2, 5, 2), pass_at_k(4, 5, 2), pass_at_k(5, 5, 0)}),
                    {0.4, 0.7, 1, 0});
    }

    void scores_use_the_running_statistics_of_all_steps() {
        RunningMoments running;
        const ScoreConfig config{.scale = true, .center = true, .clip = 1.1};
        VERIFY_NEAR(numbers(normalize_scores({1, 3}, config, running)), {-0.7071, 0.7071});
        // [1, 3, 2, 6] has mean 3 and standard deviation 2.1602.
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

    void the_learning_rate_warms_up_and_then_follows_its_schedule() {
        const auto rates = [](LrSchedule schedule) {
            std::vector<double> all(6);
            for (int step = 1; step <= 6; ++step) all[step - 1] = learning_rate(step, 6, {1, schedule, 2});
            return numbers(all);
        };
        VERIFY_NEAR(rates(LrSchedule::Constant), {0.5, 1, 1, 1, 1, 1});
        VERIFY_NEAR(rates(LrSchedule::Linear), {0.5, 1, 1, 0.75, 0.5, 0.25});
        VERIFY_NEAR(rates(LrSchedule::Cosine), {0.5, 1, 1, 0.85355, 0.5, 0.14645});
    }
};

REINS_TEST_SUITE(ControlsTest)
#include "controls_test.moc"
