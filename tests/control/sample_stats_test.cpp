// The statistics that alerts compute from a step's samples.
#include <array>
#include <cmath>

#include "control/alerts/sample_stats.h"
#include "schema/records/records.h"
#include "tests/suite.h"

using namespace reins;

class SampleStatsTest : public QObject {
    Q_OBJECT

private slots:
    void repetition_counts_8_byte_ngrams_in_any_script() {
        QCOMPARE(repeated_fraction("The film was a joy from start to end."), 0.0);
        QCOMPARE(repeated_fraction("short"), 0.0);
        // 24 bytes have 17 n-grams, of which the first 6, or 3, are new.
        QCOMPARE(repeated_fraction(" great great great great"), 11.0 / 17);
        QCOMPARE(repeated_fraction("好好好好好好好好"), 14.0 / 17);
    }

    void a_steps_samples_yield_standard_deviations_solved_groups_and_standard_errors() {
        std::vector<SampleSummary> samples;
        const std::array<double, 6> scores = {1, 1, 0, 0, 0, 1};
        for (int i = 0; i < 6; ++i) {
            SampleRecord sample{.split = "train",
                                .group = i / 2,
                                .columns = {{"x", 1}, {"tokens", 2}},
                                .reward = scores.at(i),
                                .rewards = {{"a", scores.at(i)}, {"b", 0.1}}};
            samples.push_back(summarize_sample(read_sample_head(sample_line(sample)).value()).value());
            sample.split = "eval";
            sample.set = "hard";
            samples.push_back(summarize_sample(read_sample_head(sample_line(sample)).value()).value());
        }
        StepMetrics grouped;
        grouped.set("group/no_spread", 2.0 / 3);
        StepMetrics plain;
        add_sample_metrics(samples, grouped);
        add_sample_metrics(samples, plain);
        QCOMPARE(grouped.get("group/solved").value(), 1.0 / 3);
        QCOMPARE(grouped.get("spread/a").value(), std::sqrt(0.5 / 3));
        QCOMPARE(plain.get("spread/a").value(), std::sqrt(1.5 / 5));
        QCOMPARE(plain.get("spread/b").value(), 0.0);
        QCOMPARE(plain.get("eval/hard/reward/stderr").value(), std::sqrt(1.5 / 5 / 6));
        QVERIFY(!plain.contains("group/solved"));
    }
};

REINS_TEST_SUITE(SampleStatsTest)
#include "sample_stats_test.moc"
