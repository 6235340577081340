// The phases on each rank's timeline.

#include "app/ranks/phase_history.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;

class PhaseHistoryTest : public QObject {
    Q_OBJECT

private slots:
    void phases_are_stored_once_each_and_up_to_a_limit() {
        PhaseHistory history;
        const auto add_spans = [&](std::vector<PhaseSpan> spans) {
            history.add({{.heartbeat = {.timeline = std::move(spans)}}});
        };
        add_spans({{"load", 100, 2}, {"generate", 102, 1}});
        add_spans({{"generate", 102, 4, 1}, {"update", 106, 4, 2}});
        add_spans({});
        QCOMPARE(history.spans(0).size(), 3U);
        QCOMPARE(history.end(), 110.0);
        QCOMPARE(history.start_of_last(2), 102.0);
        QCOMPARE(history.wait_fraction(0, 100, 110), 0.3);
        QCOMPARE(history.wait_fraction(0, 107, 109), 0.5);
        for (int i = 0; i < 3000; ++i) add_spans({{"update", 200.0 + i, 1}});
        QCOMPARE(history.spans(0).size(), kMaxSpansPerRank);
        QCOMPARE(history.end(), 3200.0);
    }
};

REINS_TEST_SUITE(PhaseHistoryTest)
#include "phase_history_test.moc"
