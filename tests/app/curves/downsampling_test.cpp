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
        std::mt19937 chance(7);
        for (int step = 1; step <= steps; ++step) {
            series.steps << step;
            series.values << static_cast<double>(chance() % 1000) / 1000;
        }
        return series;
    }

private slots:
    void a_spike_and_a_nan_keep_their_place_at_any_zoom() {
        Series series = noise(100000);
        series.values[61234] = 9;
        series.values[61300] = qQNaN();
        Downsampler outline(0.9, false);
        outline.extend(series);
        for (double reach = 80; reach < 200000; reach *= 1.7) {
            const double from = 61250 - reach * 0.3;
            const double to = 61250 + reach;
            const std::vector<Slice> slices = outline.slices(series, {}, from, to, 300);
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

    void an_outline_that_grew_is_smoothed_as_the_whole_series_is() {
        const Series whole = noise(3000);
        Downsampler outline(0.5, false);
        for (qsizetype size = 1; size <= 3000; size += size < 70 ? 1 : 293) {
            Series part{whole.steps.mid(0, size), whole.values.mid(0, size)};
            part.values.back() = 99;  // it moves afterwards
            outline.extend(part);
        }
        outline.extend(whole);
        for (const Slice& slice : outline.slices(whole, {}, 1, 3000, 6000)) {
            double sum = 0;
            double weights = 0;
            for (int back = 0; back < std::min<int>(60, slice.x); ++back) {
                sum += std::ldexp(whole.values[static_cast<int>(slice.x) - 1 - back], -back);
                weights += std::ldexp(1, -back);
            }
            QVERIFY(std::abs(slice.smoothed() - sum / weights) < 1e-12);
        }
        QVERIFY(std::ranges::max(outline.slices(whole, {}, 1, 3000, 10), {}, &Slice::high).high < 1);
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
