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
};

REINS_TEST_SUITE(HeartbeatTest)
#include "heartbeat_test.moc"
