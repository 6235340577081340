// The result of a blind comparison.
#include <cmath>
#include <tuple>

#include "app/inspect/win_rate.h"
#include "tests/suite.h"

using namespace reins::app;

class WinRateTest : public QObject {
    Q_OBJECT

private slots:
    // From scipy.stats.binomtest(wins, total).proportion_ci(method="wilson").
    void the_interval_is_wilsons() {
        for (const auto& [wins, total, low, high] :
             {std::tuple(81, 263, 0.2552885199, 0.3662095770), std::tuple(0, 20, 0.0000000000, 0.1611251581),
              std::tuple(1, 29, 0.0061132143, 0.1717552188),
              std::tuple(39, 39, 0.9103331463, 1.0000000000)}) {
            const Interval interval = wilson_interval({wins, total - wins, 0});
            QVERIFY(std::abs(interval.low - low) < 1e-9 && std::abs(interval.high - high) < 1e-9);
        }
    }

    void two_ties_count_as_a_win_and_a_loss() {
        QCOMPARE((WinRate{5, 1, 2}).rate(), 0.75);
        QCOMPARE(wilson_interval({5, 1, 2}).low, wilson_interval({6, 2, 0}).low);
    }

    void each_comparison_counts_only_its_own_judgements() {
        const std::vector<Judgement> all = {
            {{"a", 9, {}}, {"b", 1, {}}},   {{"b", 1, {}}, {"a", 9, {}}, true},
            {{"a", 9, {}}, {"c", 1, {}}},   {{"a", 1, 5.0}, {"a", 9, 1.0}},
            {{"b", 9, {}}, {"b", 1, {}}},   {{"a", 3, 2.0}, {"a", 3, 1.0}},
            {{"a", 3, 1.0}, {"a", 3, 1.0}}, {{"a", 3, 1.0}, {"a", 3, {}}}};
        const auto counts = [](const WinRate& it) { return QList<int64_t>{it.wins, it.losses, it.ties}; };
        QCOMPARE(counts(run_against_run(all, "a", "b")), QList<int64_t>({1, 0, 1}));
        QCOMPARE(counts(run_against_run(all, "b", "a")), QList<int64_t>({0, 1, 1}));
        QCOMPARE(counts(later_against_earlier(all, "a")), QList<int64_t>({0, 1, 0}));
        QCOMPARE(counts(higher_against_lower_reward(all, "a")), QList<int64_t>({1, 0, 0}));
    }
};

REINS_TEST_SUITE(WinRateTest)
#include "win_rate_test.moc"
