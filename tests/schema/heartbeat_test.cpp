// A rank's progress counter.
#include <thread>

#include "schema/ranks/heartbeat.h"
#include "tests/suite.h"

using namespace reins;

class HeartbeatTest : public QObject {
    Q_OBJECT

private slots:
    void the_checkpoint_writer_does_not_count_as_training_progress() {
        const int64_t before = heartbeat::read().progress;
        int own_ticks = 0;
        std::thread([&] {
            heartbeat::divert_ticks([&] { ++own_ticks; });
            heartbeat::tick();
        }).join();
        QCOMPARE(own_ticks, 1);
        QCOMPARE(heartbeat::read().progress, before);
    }

    void a_wait_for_tools_is_a_phase_and_not_the_ranks_own_work() {
        heartbeat::enter_phase("evaluate");
        {
            heartbeat::ToolWait wait;
            const double worked = heartbeat::work().seconds;
            const int64_t progress = heartbeat::read().progress;
            wait.show("search");
            const Heartbeat shown = heartbeat_from_json(to_json(heartbeat::read()));
            QCOMPARE(shown.phase, "tools");
            QCOMPARE(shown.tool, "search");
            QCOMPARE(shown.timeline.back().tool, "search");
            QVERIFY(shown.progress > progress);
            QVERIFY(heartbeat::work().seconds == worked);
        }
        QCOMPARE(heartbeat::read().phase, "evaluate");
        QCOMPARE(heartbeat::read().tool, "");
    }
};

REINS_TEST_SUITE(HeartbeatTest)
#include "heartbeat_test.moc"
