// Parsing the lines of metrics.jsonl.

#include "app/run/metric_parsing.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;

class MetricParsingTest : public QObject {
    Q_OBJECT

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
};

REINS_TEST_SUITE(MetricParsingTest)
#include "metric_parsing_test.moc"
