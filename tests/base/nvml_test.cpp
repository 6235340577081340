// GPU health, read from a stand-in for NVML.

#include "base/hardware/nvml.h"
#include "schema/ranks/heartbeat.h"
#include "tests/suite.h"

using namespace reins;

class NvmlTest : public QObject {
    Q_OBJECT

private slots:
    void nvml_reports_only_the_sensors_that_the_gpu_has() {
        const GpuHealth health = GpuMonitor("00000000:3B:00.0", STAND_IN_NVML).read().value();
        QVERIFY(health.use_percent == 97 && health.celsius == 71 && health.memory_total_bytes == 80e9 &&
                !health.watts);
        QVERIFY(!GpuMonitor("00000000:01:00.0", STAND_IN_NVML).read());
        QVERIFY(!GpuMonitor("00000000:3B:00.0", "libno-such-driver.so").read());
    }
};

REINS_TEST_SUITE(NvmlTest)
#include "nvml_test.moc"
