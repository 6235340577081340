// Finding a rank that is steadily slower than the others.

#include "control/ranks/straggler_detector.h"
#include "tests/suite.h"

using namespace reins;

class StragglerDetectorTest : public QObject {
    Q_OBJECT

private slots:
    void a_rank_is_slow_after_four_steps_and_until_two_good_ones() {
        const std::vector<StepWork> even = {{2, 100}, {2, 100}, {2, 100}};
        const std::vector<StepWork> uneven = {{2, 100}, {2, 100}, {3.5, 100}};
        StragglerDetector detector;
        for (const auto* step : {&uneven, &uneven, &uneven, &even, &uneven, &uneven, &uneven}) {
            detector.add_step(*step);
            QVERIFY(!detector.diagnosis());
        }
        for (const auto* step : {&uneven, &even, &uneven, &even}) {
            detector.add_step(*step);
            QVERIFY(detector.diagnosis()->text.starts_with(
                "Rank 2 is steadily slower, which costs 1.5 s per step"));
        }
        detector.add_step(even);
        QVERIFY(!detector.diagnosis() && !detector.is_slow(2));
    }

    void one_stall_is_not_part_of_a_slow_ranks_cost() {
        StragglerDetector detector;
        for (const double seconds : {15.0, 3.5, 3.5, 3.5}) detector.add_step({{2, 100}, {seconds, 100}});
        QVERIFY(
            detector.diagnosis()->text.starts_with("Rank 1 is steadily slower, which costs 1.5 s per step"));
    }

    void a_rank_with_more_of_the_batch_is_not_a_straggler() {
        StragglerDetector detector;
        for (int step = 0; step < 9; ++step) detector.add_step({{0.1, 0}, {2, 100}, {2, 100}, {4, 200}});
        QVERIFY(!detector.diagnosis());
        StragglerDetector scoring;
        for (int step = 0; step < 9; ++step) scoring.add_step({{2, 100, 8}, {4, 100, 16}});
        QVERIFY(!scoring.diagnosis());
    }
};

REINS_TEST_SUITE(StragglerDetectorTest)
#include "straggler_detector_test.moc"
