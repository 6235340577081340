// Downsampling and smoothing a series for a plot.
#include <algorithm>
#include <cmath>
#include <random>

#include "app/curves/downsampling.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;

class DownsamplingTest : public QObject {
    Q_OBJECT

    static Series noise(int steps) {
        Series series;
        std::mt19937 random(7);
        for (int step = 1; step <= steps; ++step) {
            series.steps << step;
            series.values << static_cast<double>(random() % 1000) / 1000;
        }
        return series;
    }

private slots:
    void a_spike_and_a_nan_keep_their_position_at_any_zoom() {
        Series series = noise(100000);
        series.values[61234] = 9;
        series.values[61300] = qQNaN();
        Downsampler downsampler(0.9, false);
        downsampler.extend(series);
        for (double span = 80; span < 200000; span *= 1.7) {
            const double from = 61250 - span * 0.3;
            const double to = 61250 + span;
            const std::vector<Slice> slices = downsampler.slices(series, {}, from, to, 300);
            QVERIFY(slices.size() <= 304);
            const Slice spike = std::ranges::max(slices, {}, &Slice::high);
            QCOMPARE(spike.high, 9.0);
            QCOMPARE(spike.high_step, 61235);
            QVERIFY(std::abs(spike.x - 61235) <= (to - from) / 300);
            QCOMPARE(std::ranges::count(slices, 61301, &Slice::not_finite_step), 1);
            // Every point in view is counted once, with one more on each side, and without the NaN.
            int points = 0;
            for (const Slice& slice : slices) points += slice.finite_count;
            QCOMPARE(points, std::min<int>(to + 1, 100000) - std::max<int>(std::ceil(from) - 1, 1));
        }
    }

    void incremental_smoothing_equals_smoothing_the_full_series() {
        const Series full = noise(3000);
        Downsampler downsampler(0.5, false);
        for (qsizetype size = 1; size <= 3000; size += size < 70 ? 1 : 293) {
            Series part{full.steps.mid(0, size), full.values.mid(0, size)};
            part.values.back() = 99;  // it moves afterwards
            downsampler.extend(part);
        }
        downsampler.extend(full);
        for (const Slice& slice : downsampler.slices(full, {}, 1, 3000, 6000)) {
            double sum = 0;
            double weights = 0;
            for (int back = 0; back < std::min<int>(60, slice.x); ++back) {
                sum += std::ldexp(full.values[static_cast<int>(slice.x) - 1 - back], -back);
                weights += std::ldexp(1, -back);
            }
            QVERIFY(std::abs(slice.smoothed() - sum / weights) < 1e-12);
        }
        QVERIFY(std::ranges::max(downsampler.slices(full, {}, 1, 3000, 10), {}, &Slice::high).high < 1);
    }

    void smoothing_starts_at_the_first_value_and_survives_nan() {
        Smoother smoother(0.5);
        QCOMPARE(smoother.next(10), 10.0);
        QVERIFY(std::isnan(smoother.next(INFINITY)));
        QCOMPARE(smoother.next(4), 6.0);
    }
};

REINS_TEST_SUITE(DownsamplingTest)
#include "downsampling_test.moc"
