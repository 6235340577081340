// A run's folder: its lock, status and format version.
#include <fcntl.h>
#include <chrono>
#include <thread>

#include "base/json/json_lines.h"
#include "schema/run/run_folder.h"
#include "tests/refusal.h"
#include "tests/suite.h"
#include "tests/temp_folder.h"

using namespace reins;
using namespace reins::test;

class RunFolderTest : public QObject {
    Q_OBJECT

    TempFolder folder_;

private slots:
    void a_live_state_with_no_lock_holder_reads_as_failed() {
        const RunFolder run(folder_ / "run");
        folder_.write("run/status.json",
                      to_pretty(to_json(Status{.state = RunState::Running, .step = 4, .pid = 77})));
        Descriptor lock = run.try_lock();
        QVERIFY(!run.try_lock());
        QCOMPARE(run.read_status().state, RunState::Running);
        lock = {};
        QCOMPARE(run.read_status().state, RunState::Failed);

        run.record_lost_supervisor();
        run.record_lost_supervisor();
        QVERIFY(read_json_file(run.status())["state"] == Json("failed"));
        QCOMPARE(read_lines(run.stream(Stream::Events), 0, 10000).size(), 2U);
    }

    void a_lost_supervisor_is_recorded_once_the_lock_is_released() {
        const RunFolder run(folder_ / "lost");
        folder_.write("lost/status.json", to_pretty(to_json(Status{.state = RunState::Running, .pid = 77})));
        const std::jthread other([lock = run.try_lock()]() mutable {
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
            lock = {};
        });
        run.record_lost_supervisor(std::chrono::minutes(1));
        QVERIFY(read_json_file(run.status())["state"] == Json("failed"));
    }

    void an_anchored_folder_follows_a_rename() {
        folder_.write("before/config.json", "{}");
        const RunFolder run = RunFolder(folder_ / "before").anchored();
        const std::string after = folder_ / "after";
        fs::rename(folder_ / "before", after);
        QCOMPARE(read_file(run.config()), "{}");
        QCOMPARE(run.root().string(), after);
        QCOMPARE(with_real_paths(run.config().string() + " in " + run.access_path().string()),
                 after + "/config.json in " + after);
        // A shell's <(...) is such a path too, and the user knows it by no other name.
        const Descriptor file = open_file(run.config(), O_RDONLY);
        const std::string given = descriptor_path(file.get());
        QCOMPARE(with_real_paths(given), given);
    }

    void a_newer_run_format_is_refused() {
        folder_.write("newer/config.json", "{}");
        folder_.write("newer/manifest.json", R"({"format": 2})");
        VERIFY_REFUSED(RunFolder::open(folder_ / "newer"), "Upgrade Reins");
    }
};

REINS_TEST_SUITE(RunFolderTest)
#include "run_folder_test.moc"
