// The mean and band of a group of runs.
#include <QStringList>
#include <cmath>

#include "app/compare/group_curve.h"
#include "tests/suite.h"

using namespace reins::app;

class GroupCurveTest : public QObject {
    Q_OBJECT

    static QString text_of(const GroupLine& line) {
        QStringList points;
        for (const GroupPoint& point : line)
            points << QString("%1:%2±%3").arg(point.x).arg(point.value).arg(point.deviation, 0, 'g', 3);
        return points.join(' ');
    }

private slots:
    void the_band_is_the_sample_standard_deviation() {
        const GroupCurve curve = group_curve({{{0, 10}, {1, 2}}, {{0, 10}, {1, 4}}, {{0, 10}, {1, 6}}, {}});
        QCOMPARE(text_of(curve.mean), "0:1±0 10:4±2");
        QCOMPARE(curve.runs, 3);
        QVERIFY(curve.remainders.empty());
    }

    void the_mean_covers_only_the_steps_that_every_run_spans() {
        const GroupCurve curve = group_curve({{{0, 10, 20}, {0, 0, 0}}, {{10, 20, 30, 40}, {8, 8, 8, 9}}});
        QCOMPARE(text_of(curve.mean), "10:4±5.66 20:4±5.66");
        QCOMPARE(text_of(curve.remainders.at(0)), "0:0±0 10:0±0");
        QCOMPARE(text_of(curve.remainders.at(1)), "20:8±0 30:8±0 40:9±0");
        QCOMPARE(curve.at(std::nullopt)->step, 20);
        QCOMPARE(curve.at(19)->step, 10);
        QVERIFY(curve.at(9) == nullptr);
    }

    void runs_that_evaluate_at_different_steps_are_interpolated() {
        // The lines y = x and y = x + 10.
        const GroupCurve curve = group_curve({{{0, 4, 8}, {0, 4, 8}}, {{0, 3, 6}, {10, 13, 16}}});
        QCOMPARE(text_of(curve.mean), "0:5±7.07 3:8±7.07 4:9±7.07 6:11±7.07");
        QCOMPARE(text_of(curve.remainders.at(0)), "6:6±0 8:8±0");
    }

    void runs_without_a_common_step_have_no_mean() {
        const GroupCurve curve = group_curve({{{1, 2}, {1, 1}}, {{5}, {3}}});
        QVERIFY(curve.mean.empty());
        QCOMPARE(text_of(curve.remainders.at(0)) + '|' + text_of(curve.remainders.at(1)),
                 "1:1±0 2:1±0|5:3±0");
    }

    void a_diverged_run_is_not_averaged_away() {
        const GroupCurve curve = group_curve({{{1, 2, 3}, {1, std::nan(""), 1}}, {{1, 2, 3}, {3, 3, 3}}});
        QVERIFY(std::isnan(curve.at(2)->value));
        QCOMPARE(curve.at(1)->value + curve.at(3)->value, 4.0);
    }

    void bins_are_aligned_across_runs_and_leave_step_zero_alone() {
        const Series means = binned({{0, 1, 2, 3, 4, 5, 7}, {9, 1, 2, 3, 4, 6, 8}}, 3);
        QCOMPARE(means.steps, QList<double>({0, 3, 5, 7}));
        QCOMPARE(means.values, QList<double>({9, 2, 5, 8}));
    }
};

REINS_TEST_SUITE(GroupCurveTest)
#include "group_curve_test.moc"
