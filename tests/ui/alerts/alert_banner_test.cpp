// The alert banner, on run folders that the test writes and on a real live run.
#include <QAbstractButton>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QProcess>
#include <QSignalSpy>

#include "app/curves/curve_view.h"
#include "base/json/json_lines.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "ui/curves/curves_page.h"
#include "ui/run/run_view.h"

using namespace reins;
using namespace reins::test;

class AlertBannerTest : public QObject {
    Q_OBJECT

    static void add_alert(const WrittenRun& written, int step, const std::string& text,
                          const char* rule = "any") {
        written.append(
            Stream::Events,
            to_line(make_event(
                step, "alert", text,
                {{"alert", rule}, {"setting", "rewards"}, {"metric", "reward/mean"}, {"since", step - 1}})));
    }

    static QString banner_text(const DrivenWindow& window) {
        const auto* text = window.visible<QLabel>("alert text");
        return text != nullptr ? text->text() : QString();
    }

private slots:
    void an_alert_leads_to_its_step_its_samples_the_phrases_and_a_fork() {
        const PrivateHome home;
        WrittenRun written("hacked");
        written.status.checkpoint_step = 1;
        written.publish(RunState::Finished);
        for (int step = 1; step <= 6; ++step) {
            written.add_step(step, step);
            written.add_sample(step, "said at " + std::to_string(step), step);
        }
        add_alert(written, 3, "The <b>first</b> & worst: so it was.");
        add_alert(written, 5, "The second. Fix it.");
        DrivenWindow window;
        QTRY_COMPARE_WITH_TIMEOUT(banner_text(window), "The second. Fix it.", kTimeoutMs);
        QVERIFY(!window.visible("alert change"));
        QVERIFY(window.click("alert dismiss") && !window.visible("alert"));
        QCOMPARE(window.visible<QAbstractButton>("alerts")->text(), "2 alerts");

        QTest::keyClick(&window, Qt::Key_A, Qt::ControlModifier | Qt::ShiftModifier);
        auto* list = window.visible<QMenu>("alert list");
        QVERIFY(list != nullptr);
        QCOMPARE(list->actions().front()->text(), "Step 3: The <b>first</b> && worst");
        QTest::keyClick(list, Qt::Key_Up);
        QTest::keyClick(list, Qt::Key_Return);
        QCOMPARE(banner_text(window), "The <b>first</b> & worst: so it was.");
        QCOMPARE(window.visible<QLabel>("alert text")->textFormat(), Qt::PlainText);

        QVERIFY(window.click("alert samples"));
        QTRY_COMPARE_WITH_TIMEOUT(window.run()->samples().rowCount(), 1, kTimeoutMs);
        QVERIFY(window.click("alert phrases"));
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("sample filter"), kTimeoutMs);
        QVERIFY(window.click("alert step"));
        const auto* curves = window.findChild<ui::CurvesPage*>();
        QVERIFY(curves->isVisible() && curves->pinned_step() == 3);
        const QSignalSpy forks(window.findChild<ui::RunView*>(), &ui::RunView::fork_requested);
        QVERIFY(window.click("alert fork"));
        QCOMPARE(forks.at(0).at(0).toInt(), 2);

        written.append(Stream::Events, to_line(make_event(6, "alert", "It has no since.")));
        QTRY_COMPARE_WITH_TIMEOUT(banner_text(window), "It has no since.", kTimeoutMs);
        QVERIFY(window.click("alert fork"));
        QCOMPARE(forks.at(1).at(0).toInt(), 6);
    }

    void a_lesser_alert_replaces_an_important_one_only_once_that_is_dismissed() {
        const PrivateHome home;
        const WrittenRun written("hacked", RunState::Running);
        written.add_step(1, 0);
        add_alert(written, 1, "KL is running away.", "kl_runaway");
        add_alert(written, 2, "The reward may be hacked.", "reward_hacking");
        add_alert(written, 3, "Entropy has collapsed.", "entropy_collapse");
        const DrivenWindow window(written.path());
        AWAIT_EQUAL(banner_text(window), "The reward may be hacked.");
        add_alert(written, 4, "Responses have grown.", "length_drift");
        AWAIT_EQUAL(window.visible<QAbstractButton>("alerts")->text(), "4 alerts");
        QCOMPARE(banner_text(window), "The reward may be hacked.");
        QVERIFY(window.click("alert dismiss"));
        add_alert(written, 5, "Responses are truncated.", "cut_off");
        AWAIT_EQUAL(banner_text(window), "Responses are truncated.");
    }

    void an_alert_before_the_first_checkpoint_offers_a_new_run_instead_of_a_fork() {
        const PrivateHome home;
        WrittenRun written("early");
        written.describe("grpo");
        written.add_step(1, 0);
        add_alert(written, 2, "From the start.");
        const DrivenWindow window(written.path());
        AWAIT(window.visible("alert new run"));
        QVERIFY(!window.visible("alert fork"));
        const QSignalSpy copies(window.findChild<ui::RunView*>(), &ui::RunView::copy_requested);
        QVERIFY(window.click("alert new run"));
        QCOMPARE(copies.size(), 1);
    }

    void alerts_of_rolled_back_steps_return_only_if_the_new_steps_raise_them() {
        const PrivateHome home;
        const WrittenRun written("resumed", RunState::Running);
        written.add_step(1, 0);
        add_alert(written, 1, "It stands.");
        written.append(Stream::Events,
                       to_line(make_event(4, "alert", "KL was far.",
                                          {{"setting", "algorithm.kl.coef"}, {"metric", "kl/sequence"}})));
        add_alert(written, 5, "It is overtaken.");
        const DrivenWindow window;
        QTRY_COMPARE_WITH_TIMEOUT(banner_text(window), "It is overtaken.", kTimeoutMs);

        written.append(Stream::Events, to_line(make_event(1, "state", "Starting.", {{"state", "starting"}})));
        QTRY_COMPARE_WITH_TIMEOUT(banner_text(window), "It stands.", kTimeoutMs);
        QCOMPARE(window.visible<QAbstractButton>("alerts")->text(), "1 alert");
        for (int step = 2; step <= 5; ++step)
            written.append(Stream::Metrics, to_line({{"step", step}, {"kl/sequence", 30}}));
        QTRY_VERIFY_WITH_TIMEOUT(banner_text(window).startsWith("KL is running away"), kTimeoutMs);
        QCOMPARE(window.visible<QAbstractButton>("alerts")->text(), "2 alerts");

        fs::resize_file(written.folder.stream(Stream::Metrics), 0);
        written.append(Stream::Events, to_line(make_event(0, "state", "Starting.", {{"state", "starting"}})));
        QTRY_VERIFY_WITH_TIMEOUT(!window.visible("alert") && !window.visible("alerts"), kTimeoutMs);
    }

    void a_watched_job_gets_its_alerts_from_the_backend() {
        const PrivateHome home;
        WrittenRun written("watched");
        written.status.watched = "TRL's GRPOTrainer";
        written.publish(RunState::Finished);
        for (const int step : {10, 20, 30})
            written.append(Stream::Metrics, to_line({{"step", step}, {"kl/sequence", step + 5}}));
        const DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(banner_text(window).startsWith("KL is running away: 35.0"), kTimeoutMs);
        QVERIFY(!window.visible("alert fork") && !window.visible("alert new run") &&
                !window.visible("alert change"));
    }

    void an_alert_expands_the_rising_phrases() {
        const PrivateHome home;
        const WrittenRun written("hacked");
        for (int step = 1; step <= 6; ++step) {
            for (int i = 0; i < 40; ++i)
                written.add_sample(step, "plot" + std::to_string(i) + (step > 3 ? " marvellous" : ""), step);
            written.add_step(step, step);
        }
        add_alert(written, 5, "The reward may be hacked.");
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("alert"), kTimeoutMs);
        window.press(Qt::Key_2);
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("Rising phrases"), kTimeoutMs);
        QVERIFY(window.click("fold phrases") && !window.visible("Rising phrases"));
        QVERIFY(window.click("alert phrases") && window.visible("Rising phrases"));
    }

    void a_watched_jobs_alerts_are_marked_and_continue_after_a_lost_link() {
        const PrivateHome home;
        WrittenRun written("watched");
        written.status.watched = "TRL's GRPOTrainer";
        written.publish(RunState::Finished);
        const auto add_steps = [&](int first, double kl) {
            for (int step = first; step < first + 3; ++step)
                written.append(Stream::Metrics, to_line({{"step", step}, {"kl/sequence", kl}}));
        };
        add_steps(1, 30);
        const DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(banner_text(window).startsWith("KL is running away"), kTimeoutMs);
        const app::AxisMarks& marks = window.findChild<app::CurveView*>()->marks();
        QTRY_COMPARE_WITH_TIMEOUT(marks.of(app::AxisMarks::Alert).size(), size_t{1}, kTimeoutMs);

        QVERIFY(window.click("alert dismiss"));
        add_steps(4, -5);
        emit window.run()->reconnected();
        QTRY_VERIFY_WITH_TIMEOUT(banner_text(window).startsWith("KL is negative"), kTimeoutMs);
        QCOMPARE(window.visible<QAbstractButton>("alerts")->text(), "2 alerts");
    }

    void a_live_runs_alert_leads_to_a_change_that_shows_in_its_metrics() {
        const PrivateHome home;
        QStringList start{"train", "offline", "--detach"};
        for (const char* setting : {"steps=20000", "devices.ranks=1", "devices.threads=1", "batch.prompts=8",
                                    "data.eval=null", "checkpoint.every=0", "alerts.kl_nats=0.01"})
            start << "--set" << setting;
        QCOMPARE(QProcess::execute(QString::fromStdString(program_path("reins")), start), 0);
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(banner_text(window).startsWith("KL is running away"), kTimeoutMs);
        QVERIFY(window.click_soon("alert change"));
        QCOMPARE(window.visible<QLineEdit>("algorithm.kl.coef")->text(), "0.02");
        QVERIFY(window.type("algorithm.kl.coef", "-1") && window.click("apply change"));
        QVERIFY(window.shows_text("KL coefficient: -1.0 is not allowed here"));
        QVERIFY(window.type("algorithm.kl.coef", ".5"));
        QTest::keyClick(window.visible("algorithm.kl.coef"), Qt::Key_Return);
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("algorithm.kl.coef changed from 0.02 to 0.5"), kTimeoutMs);
        QVERIFY(!window.visible("live change"));

        const RunFolder run(window.run()->folder().toStdString());
        const auto latest = [&](const char* metric) {
            const std::vector<FileLine> lines = read_lines(run.stream(Stream::Metrics), 0, INT64_MAX);
            return lines.empty() ? 0.0 : Json::parse(lines.back().text).value(metric, 0.0);
        };
        QTRY_COMPARE_WITH_TIMEOUT(latest("kl/coef"), 0.5, kTimeoutMs);
        QCOMPARE(latest("optimizer/lr"), 0.003);
        QTRY_VERIFY_WITH_TIMEOUT(window.run()->config_text().contains("\"coef\": 0.5"), kTimeoutMs);
        QVERIFY(activate(&window));
        window.press(Qt::Key_E);
        QVERIFY(window.visible("live change"));
        QCOMPARE(window.visible<QLineEdit>("algorithm.kl.coef")->text(), "0.5");
    }
};

REINS_TEST_SUITE(AlertBannerTest)
#include "alert_banner_test.moc"
