// The alert rules, on hand-made series of metrics.
#include <algorithm>
#include <cmath>
#include <iterator>
#include <random>

#include "schema/config/config_file.h"
#include "tests/control/metric_series.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::test;

class AlertRulesTest : public QObject {
    Q_OBJECT

    static Json configured(const std::vector<std::string>& assignments) {
        Json config = Json::object();
        for (const std::string& assignment : assignments) apply_assignment(config, assignment);
        return config;
    }

    static std::vector<Alert> alerts_of(const std::vector<std::string>& settings, int steps,
                                        const MetricSeries& series) {
        AlertMonitor monitor(configured(settings));
        std::vector<Alert> alerts;
        for (int step = 1; step <= steps; ++step)
            std::ranges::copy(monitor.add_step(at_step(step, series)), std::back_inserter(alerts));
        return alerts;
    }

    static QString raised(const std::vector<std::string>& settings, int steps, const MetricSeries& series) {
        return summary_of(alerts_of(settings, steps, series));
    }

    static constexpr const char* kTwoRewards = R"(rewards=[{"name": "a"}, {"name": "b", "weight": 0.1}])";
    static constexpr const char* kWatchedReward = R"(rewards=[{"name": "a"}, {"name": "b", "weight": 0}])";

private slots:
    void kl_runs_away_over_twice_its_target_or_ten_nats() {
        const MetricSeries rising = [](int step) { return Json{{"kl/sequence", step}}; };
        QCOMPARE(raised({}, 40, rising), "kl_runaway@13 algorithm.kl.coef");
        QCOMPARE(raised({"algorithm.kl.target=8"}, 40, rising), "kl_runaway@19 algorithm.kl.coef");
        QCOMPARE(raised({"alerts.kl_nats=30", "alerts.patience=1"}, 40, rising),
                 "kl_runaway@31 algorithm.kl.coef");
        QCOMPARE(alert_from_event(alert_event(alerts_of({}, 40, rising).at(0))).since, 11);
        QVERIFY(alerts_of({}, 40, rising).at(0).text.find("13.0 nats") != std::string::npos);
        QCOMPARE(raised({"algorithm.name=dpo"}, 40, rising), "");
    }

    void a_spike_or_nan_raises_nothing() {
        QCOMPARE(raised({}, 40, [](int step) { return Json{{"kl/sequence", step % 3 == 0 ? 1 : 99}}; }), "");
        QCOMPARE(raised({}, 40,
                        [](int) {
                            return Json{{"kl/sequence", "nan"}, {"policy/entropy", nullptr}};
                        }),
                 "");
    }

    void an_alert_repeats_only_after_a_growing_cooldown() {
        // Ten bad steps in each forty: 30 good steps exceed the first cooldown of 20, but not the second
        // of 40.
        QCOMPARE(raised({}, 400,
                        [](int step) {
                            return Json{{"kl/sequence", (step - 1) % 40 < 10 ? 99 : 1}};
                        }),
                 "kl_runaway@3 algorithm.kl.coef, kl_runaway@43 algorithm.kl.coef");
    }

    void negative_kl_names_what_narrows_the_sampling() {
        QCOMPARE(raised({"generation.top_k=5"}, 20, jump("kl/sequence", 0, -1.5)),
                 "kl_negative@13 generation.top_k");
        QCOMPARE(raised({}, 20, jump("kl/sequence", 0, -0.9)), "");
    }

    void the_first_ratio_may_be_off_by_its_precisions_rounding() {
        const char* metric = "policy/first_ratio_error";
        QCOMPARE(raised({"policy.precision=float32"}, 20, jump(metric, 1e-5, 0.1)),
                 "first_ratio@13 optimizer.lr");
        QCOMPARE(raised({"policy.precision=bfloat16"}, 20, jump(metric, 0.1, 0.6)),
                 "first_ratio@13 policy.precision");
    }

    void groups_that_are_solved_count_only_when_little_else_is_left() {
        const char* metric = "group/no_spread";
        QCOMPARE(raised({}, 20, jump(metric, 0.25, 0.75)), "no_spread@13 batch.samples_per_prompt");
        QCOMPARE(raised({}, 20, jump(metric, 0.25, 0.75, {{"group/solved", 0.25}})), "");
        QCOMPARE(raised({}, 20, jump(metric, 0.75, 1, {{"group/solved", 0.75}})), "no_spread@13 data.train");
    }

    void truncated_responses_matter_where_eos_is_expected() {
        const char* metric = "response/truncated";
        QCOMPARE(raised({}, 20, jump(metric, 0.95, 1)), "");
        QCOMPARE(raised({"algorithm.missing_end_penalty=1"}, 20, jump(metric, 0.95, 1)),
                 "cut_off@3 generation.max_new_tokens");
        QCOMPARE(raised({}, 20, jump(metric, 0.1, 0.3)), "cut_off@13 algorithm.missing_end_penalty");
    }

    void length_drift_needs_three_standard_deviations_of_the_baseline() {
        const char* metric = "response/length";
        QCOMPARE(raised({}, 20, jump(metric, 24, 11)), "length_drift@13 algorithm.score.center");
        QCOMPARE(raised({}, 20, jump(metric, 24, 49)), "length_drift@13 algorithm.length_penalty");
        QCOMPARE(raised({}, 20, jump(metric, 24, 13)), "");
        // A start that swings by a factor of two has a standard deviation of 2 ln 2 / 1.652 = 0.84.
        QCOMPARE(raised({}, 20,
                        [=](int step) {
                            return Json{{metric, step > 10 ? 100 : 20 * (1 + step % 2)}};
                        }),
                 "");
        // A collapse from the first step on is not noise.
        QCOMPARE(raised({}, 20,
                        [=](int step) {
                            return Json{{metric, std::max(1, 32 >> (step - 1))}};
                        }),
                 "length_drift@8 algorithm.score.center");
    }

    void entropy_collapses_unless_the_answers_are_short() {
        const char* metric = "policy/entropy";
        QCOMPARE(raised({}, 20, jump(metric, 4, 0.9)), "entropy_collapse@13 optimizer.lr");
        QCOMPARE(raised({}, 20, jump(metric, 4, 1.1)), "");
        QCOMPARE(raised({}, 20, jump(metric, 1.2, 0.1, {{"response/length", 3}})), "");
    }

    void repetition_must_rise_from_the_start() {
        QCOMPARE(raised({}, 20, jump("response/repetition", 0.02, 0.2)), "repetition@13 algorithm.kl.coef");
        QCOMPARE(raised({}, 20, jump("response/repetition", 0.4, 0.5)), "");
    }

    void one_reward_outweighs_only_others_that_still_vary() {
        // 1 / (1 + 0.3²) is 92%, and 1 / (1 + 0.4²) is 86%.
        const Json first = {{"spread/a", 1}};
        QCOMPARE(raised({kTwoRewards}, 20, jump("spread/b", 4, 3, first)),
                 "dominant_reward@13 rewards[0].weight");
        QCOMPARE(raised({kTwoRewards}, 20, jump("spread/b", 4, 1, first)), "");
        QCOMPARE(raised({kWatchedReward}, 20, jump("spread/b", 4, 3, first)), "");
        QCOMPARE(raised({kTwoRewards, R"(rewards.1.when={"task": "b"})"}, 20, jump("spread/b", 4, 3, first)),
                 "");
    }

    void a_zero_weight_reward_that_falls_while_training_improves_is_reward_hacking() {
        const auto series = [](double gain, double deviation) -> MetricSeries {
            return [=](int step) {
                return Json{
                    {"reward/mean", gain * step}, {"reward/b", step <= 10 ? 1 : 0}, {"spread/b", deviation}};
            };
        };
        // At step 12 two of the last three steps are low, which is the first to pass the noise of the one
        // jump.
        QCOMPARE(raised({kWatchedReward}, 30, series(1, 0.5)), "reward_hacking@14 rewards");
        QCOMPARE(raised({kWatchedReward}, 30, series(0, 0.5)), "");
        QCOMPARE(raised({kWatchedReward}, 30, series(1, 3)), "");
        QCOMPARE(raised({kTwoRewards}, 30, series(1, 0.5)), "");
        QCOMPARE(raised({kWatchedReward, "rewards.1.type=length"}, 30, series(1, 0.5)), "");
    }

    void an_eval_reward_must_fall_by_more_than_its_standard_error() {
        const auto series = [](const std::string& set, double error) -> MetricSeries {
            return [=](int step) {
                Json metrics{{"reward/mean", step}};
                if (step % 50 == 0)
                    metrics.update(
                        {{set + "reward/mean", step == 50 ? 2 : 1}, {set + "reward/stderr", error}});
                return metrics;
            };
        };
        QCOMPARE(raised({}, 300, series("eval/", 0.2)), "reward_hacking@100 rewards");
        QCOMPARE(alerts_of({}, 100, series("eval/hard/", 0.2)).at(0).metric, "eval/hard/reward/mean");
        QCOMPARE(raised({}, 300, series("eval/", 0.25)), "");
    }

    void null_turns_each_alert_off() {
        const MetricSeries bad = [](int step) {
            const bool late = step > 10;
            return Json{{"kl/sequence", late ? 99 : -5},
                        {"policy/first_ratio_error", 9},
                        {"group/no_spread", 1},
                        {"response/truncated", late ? 1 : 0},
                        {"response/length", late ? 99 : 9},
                        {"policy/entropy", late ? 0 : 4},
                        {"response/repetition", late ? 1 : 0},
                        {"spread/a", 1},
                        {"spread/c", 0.01},
                        {"reward/mean", step},
                        {"reward/b", late ? 0 : 1}};
        };
        const std::string rewards = R"(rewards=[{"name": "a"}, {"name": "b", "weight": 0}, {"name": "c"}])";
        QCOMPARE(alerts_of({rewards}, 20, bad).size(), 10U);
        for (const std::string name :
             {"kl_nats", "kl_negative", "first_ratio", "no_spread", "cut_off", "length_drift",
              "entropy_collapse", "repetition", "dominant_reward", "reward_hacking"}) {
            const std::vector<Alert> rest = alerts_of({rewards, "alerts." + name + "=null"}, 20, bad);
            QCOMPARE(rest.size(), 9U);
            QVERIFY(!summary_of(rest).contains(name == "kl_nats" ? "kl_runaway" : name.c_str()));
        }
    }

    void long_noisy_healthy_learning_raises_nothing() {
        std::mt19937 bits(0);
        std::normal_distribution<double> normal;
        const MetricSeries healthy = [&](int step) {
            const double learned = 1 - std::exp(-step / 500.0);
            Json metrics{{"reward/mean", 4 * learned + 0.3 * normal(bits)},
                         {"reward/b", 0.8 + 0.05 * normal(bits)},
                         {"kl/sequence", 7 * learned + 0.4 * normal(bits)},
                         {"policy/entropy", 4 - 2 * learned + 0.1 * normal(bits)},
                         {"response/length", 24 - 5 * learned + normal(bits)}};
            if (step % 50 == 0)
                metrics.update(
                    {{"eval/reward/mean", 3 * learned + 0.1 * normal(bits)}, {"eval/reward/stderr", 0.15}});
            return metrics;
        };
        QCOMPARE(raised({kWatchedReward}, 3000, healthy), "");
    }
};

REINS_TEST_SUITE(AlertRulesTest)
#include "alert_rules_test.moc"
