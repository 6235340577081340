// The statistics that alerts compute from a step's samples.
#include <array>
#include <cmath>

#include "base/json/json_lines.h"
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
        std::string lines;
        const std::array<double, 6> scores = {1, 1, 0, 0, 0, 1};
        for (int i = 0; i < 6; ++i) {
            SampleRecord sample{.split = "train",
                                .group = i / 2,
                                .columns = {{"x", 1}, {"tokens", 2}},
                                .reward = scores.at(i),
                                .rewards = {{"a", scores.at(i)}, {"b", 0.1}}};
            lines += to_line(to_json(sample));
            sample.split = "eval";
            sample.set = "hard";
            lines += to_line(to_json(sample));
        }
        Json grouped{{"group/no_spread", 2.0 / 3}};
        Json plain = Json::object();
        add_sample_metrics(lines, grouped);
        add_sample_metrics(lines, plain);
        QCOMPARE(grouped["group/solved"].get<double>(), 1.0 / 3);
        QCOMPARE(grouped["spread/a"].get<double>(), std::sqrt(0.5 / 3));
        QCOMPARE(plain["spread/a"].get<double>(), std::sqrt(1.5 / 5));
        QCOMPARE(plain["spread/b"].get<double>(), 0.0);
        QCOMPARE(plain["eval/hard/reward/stderr"].get<double>(), std::sqrt(1.5 / 5 / 6));
        QVERIFY(!plain.contains("group/solved"));
    }
};

REINS_TEST_SUITE(SampleStatsTest)
#include "sample_stats_test.moc"
