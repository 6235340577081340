// A run's metrics by step, time and tokens.

#include "app/curves/metric_history.h"
#include "app/curves/x_scale.h"
#include "app/run/metric_parsing.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;

class MetricHistoryTest : public QObject {
    Q_OBJECT

    static void add(MetricHistory& history, std::initializer_list<const char*> lines) {
        RecordBatch batch;
        for (const char* line : lines) QVERIFY2(add_metrics_line(batch, line), line);
        history.add(batch.metrics);
    }

private slots:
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
        const XScale scale(history, XUnit::Seconds);
        QCOMPARE(scale.x_at(0.5), 1.0);
        QCOMPARE(scale.x_at(4), 10.0);
        QCOMPARE(scale.step_at(6), 3.0);
        QCOMPARE(scale.x_at(10), 28.0);
        QVERIFY(!XScale(MetricHistory(), XUnit::Tokens).is_known());
    }
};

REINS_TEST_SUITE(MetricHistoryTest)
#include "metric_history_test.moc"
