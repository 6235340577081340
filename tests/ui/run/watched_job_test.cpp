// A real TRL job that Reins only watches.
#include <QAction>
#include <QProcess>
#include <optional>

#include "tests/app/private_home.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/home/run_table_driver.h"
#include "ui/curves/metric_card.h"

using namespace reins;
using namespace reins::test;

class WatchedJobTest : public QObject {
    Q_OBJECT

private slots:
    void a_real_trl_job_appears_live_with_the_values_of_its_own_log() {
        const PrivateHome home;
        qputenv("OMP_NUM_THREADS", "1");
        DrivenWindow window;
        QProcess job;
        job.setProcessChannelMode(QProcess::ForwardedErrorChannel);
        job.start(REINS_TEST_PYTHON, {"-B", REINS_SOURCE_DIR "/tests/trl_job.py", home.path("trl"), "gate"});
        qunsetenv("OMP_NUM_THREADS");
        QTRY_VERIFY_WITH_TIMEOUT(
            table_column(window, "@state").contains("running") || job.state() == QProcess::NotRunning,
            3 * kTimeoutMs);
        QVERIFY(click_table_row(window, "tiny-grpo"));
        QTest::keyClick(window.visible("run table"), Qt::Key_Return);
        const auto drawn = [&] {
            const auto* card = window.visible<ui::MetricCard>("reward/mean");
            return card != nullptr ? card->drawn_steps() : QList<int>();
        };
        QTRY_COMPARE_WITH_TIMEOUT(drawn(), QList<int>({1, 2}), kTimeoutMs);
        QCOMPARE(window.badge_text("run state"), "running");
        QTRY_COMPARE_WITH_TIMEOUT(window.run()->status()->ranks.at(0).heartbeat.phase, "reward", kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(window.run()->samples().rowCount(), 2 * 8 + 8, kTimeoutMs);
        QVERIFY(window.shows_text("Reins only watches: TRL's GRPOTrainer") && !window.visible("stop"));
        for (const char* action :
             {"pause", "checkpoint", "stop", "fork", "chat", "export model", "train longer"})
            QVERIFY2(!window.findChild<QAction*>(action)->isEnabled(), action);

        write_file_atomically(home.path("trl/go").toStdString(), "");
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "finished", kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(drawn(), QList<int>({1, 2, 3, 4}), kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(job.state(), QProcess::NotRunning, kTimeoutMs);
        int compared = 0;
        for (const Json& entry : read_json_file(home.path("trl/log.json").toStdString())) {
            for (const auto& [theirs, ours] : {std::pair{"reward", "reward/mean"},
                                               {"loss", "loss/total"},
                                               {"kl", "kl/token"},
                                               {"eval_reward", "eval/reward/mean"}}) {
                if (!entry.contains(theirs)) continue;
                QCOMPARE(window.run()->history().series(ours).value_at(entry.at("step").get<int>()),
                         std::optional(entry.at(theirs).get<double>()));
                ++compared;
            }
        }
        QCOMPARE(compared, 3 * 4 + 2);
    }
};

REINS_TEST_SUITE(WatchedJobTest)
#include "watched_job_test.moc"
