// What lies behind the plots: reading metrics, thinning them, and the x axis with its marks.
#include <QTest>
#include <cmath>
#include <random>

#include "app/curves/axis_marks.h"
#include "app/curves/downsampling.h"
#include "app/run/metric_parsing.h"

using namespace reins;
using namespace reins::app;

class CurvesTest : public QObject {
    Q_OBJECT

    static void add(MetricHistory& history, std::initializer_list<const char*> lines) {
        RecordBatch batch;
        for (const char* line : lines) QVERIFY2(add_metrics_line(batch, line), line);
        history.add(batch.metrics);
    }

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
    void a_damaged_metrics_line_adds_nothing() {
        RecordBatch batch;
        for (const char* line :
             {"", "[1]", R"({"a": 1})", R"({"step": "1", "a": 1})", R"({"step": 1e300, "a": 1})",
              R"({"step": -1, "a": 1})", R"({"step": 1, "a": 1, "b": )"}) {
            QVERIFY2(!add_metrics_line(batch, line), line);
        }
        QVERIFY(batch.metrics.columns.empty() && !batch.metrics.last_step);
    }

    void metrics_that_come_and_go_keep_their_own_steps() {
        MetricHistory history;
        add(history, {R"({"step": 1, "a": 1, "b": 10, "c": 5, "note": "text"})"});
        add(history, {R"({"b": "-inf", "step": 2, "a": 2, "c": 6})", R"({"step": 3, "a": 3, "c": 7})"});
        add(history, {R"({"step": 4, "a": 4, "b": 40})"});
        QCOMPARE(history.names(), QStringList({"a", "b", "c"}));
        QCOMPARE(history.series("a").steps, QList<double>({1, 2, 3, 4}));
        QCOMPARE(history.series("b").steps, QList<double>({1, 2, 4}));
        QCOMPARE(history.series("b").values, QList<double>({10, -qInf(), 40}));
        QCOMPARE(history.series("c").steps, QList<double>({1, 2, 3}));
    }

    void time_and_tokens_add_up_also_over_steps_without_a_record() {
        MetricHistory history;
        add(history, {R"({"step": 1, "time/step": 2, "time/tokens_per_second": 50})",
                      R"({"step": 2, "time/step": "nan", "time/tokens_per_second": 50})"});
        add(history, {R"({"step": 5, "time/step": 4, "time/tokens_per_second": 10})"});
        QCOMPARE(history.seconds().values, QList<double>({2, 2, 14}));
        QCOMPARE(history.tokens().values, QList<double>({100, 100, 220}));
        const XScale ruler(history, XUnit::Seconds);
        QCOMPARE(ruler.x_at(0.5), 1.0);
        QCOMPARE(ruler.x_at(4), 10.0);
        QCOMPARE(ruler.step_at(6), 3.0);
        QCOMPARE(ruler.x_at(10), 28.0);
        QVERIFY(!XScale(MetricHistory(), XUnit::Tokens).is_known());
    }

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

    void a_resume_takes_away_the_marks_that_it_overtook() {
        AxisMarks marks;
        marks.add({.step = 0, .type = "state", .state = "starting"});
        marks.add({.step = 5, .type = "checkpoint"});
        marks.add({.step = 8, .type = "change", .text = "Changed."});
        marks.add({.step = 10, .type = "checkpoint"});
        marks.add({.step = 10, .type = "info", .pruned = 5});
        marks.add({.step = 12, .type = "alert", .text = "Gone."});
        marks.add({.step = 10, .type = "state", .state = "starting"});
        QCOMPARE(marks.describe(0, 99),
                 "Step 8: Changed.\nStep 10: The run was resumed here.\nStep 10: A checkpoint.");
        QCOMPARE(marks.next(0, true).value_or(-1), 8);
        QCOMPARE(marks.next(99, false).value_or(-1), 10);
        QVERIFY(!marks.next(8, false));
    }
};

std::unique_ptr<QObject> curves_suite() {
    return std::make_unique<CurvesTest>();
}

#include "curves_test.moc"
