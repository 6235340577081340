// Telling an eval set's name from a metric's group.
#include "schema/records/metrics.h"
#include "tests/suite.h"

using namespace reins;

class MetricNamesTest : public QObject {
    Q_OBJECT

private slots:
    void a_set_may_be_named_tools() {
        QVERIFY(!is_metric_group("tools"));
        QCOMPARE(parse_metric_name("eval/tools/reward/mean").set, "tools");
        QCOMPARE(parse_metric_name("eval/tools/tools/calls/add").measure, "tools/calls/add");
        for (const char* name : {"eval/tools/calls", "eval/tools/seconds/add", "eval/episode/turns"})
            QCOMPARE(parse_metric_name(name).set, "");
    }

    void a_tools_metric_is_labelled_with_the_tool() {
        QCOMPARE(describe_metric("eval/hard/tools/failures/add").value().label, "Failed calls: add, hard");
    }
};

REINS_TEST_SUITE(MetricNamesTest)
#include "metric_names_test.moc"
