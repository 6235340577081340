// The window with the real backend: two ranks training a tiny model.
#include <QAction>
#include <QPlainTextEdit>
#include <QTextEdit>
#include <algorithm>
#include <csignal>
#include <memory>
#include <numeric>

#include "base/json/json_lines.h"
#include "schema/config/config_file.h"
#include "tests/app/private_home.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "ui/curves/metric_card.h"
#include "ui/ranks/rank_card.h"

using namespace reins;
using namespace reins::test;

class LiveRunTest : public QObject {
    Q_OBJECT

    static QList<int> drawn(const DrivenWindow& window) {
        const auto* card = window.visible<ui::MetricCard>("reward/mean");
        return card != nullptr ? card->drawn_steps() : QList<int>();
    }

    static QList<int> steps_up_to(int last) {
        QList<int> steps(last);
        std::iota(steps.begin(), steps.end(), 1);
        return steps;
    }

    static int lines_in(const RunFolder& run, Stream stream) {
        return static_cast<int>(read_lines(run.stream(stream), 0, int64_t{1} << 40).size());
    }

    // For a paused or ended run: the window holds every record of its files, each once.
    static void expect_full_history(const DrivenWindow& window, const RunFolder& run) {
        QTRY_COMPARE_WITH_TIMEOUT(drawn(window), steps_up_to(window.run()->status()->step), kTimeoutMs);
        // Out of view, the table waits for up to 20 seconds.
        window.run()->samples().set_visible(true);
        QTRY_COMPARE_WITH_TIMEOUT(window.run()->samples().rowCount(), lines_in(run, Stream::Samples),
                                  kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(window.run()->events().rowCount(), lines_in(run, Stream::Events),
                                  kTimeoutMs);
    }

    static bool fill_in(const DrivenWindow& window, const QString& prompts) {
        return window.click("new run") && window.type("name", "letters") && window.type("steps", "20000") &&
               window.type("policy.model", "builtin:tiny") && window.type("data.train", prompts) &&
               window.type("data.eval", prompts) && window.type("generation.max_new_tokens", "8") &&
               window.choose("rewards[0].type", "regex") && window.type("rewards[0].pattern", "[a-z]") &&
               window.choose("rewards[0].measure", "count") && window.type("batch.prompts", "8") &&
               window.type("batch.epochs", "1") && window.choose("devices.type", "cpu") &&
               window.type("devices.ranks", "2") && window.type("checkpoint.every", "0");
    }

private slots:
    void a_run_is_started_from_the_form_watched_reopened_and_stopped() {
        const PrivateHome home;
        write_file_atomically(home.path("prompts.txt").toStdString(),
                              "one\ntwo\nthree\nfour\nfive\nsix\nseven\neight\n");
        auto window = std::make_unique<DrivenWindow>();
        QVERIFY(fill_in(*window, home.path("prompts.txt")));
        QTRY_COMPARE_WITH_TIMEOUT(window->badge_text("verdict"), "ready to start", kTimeoutMs);
        QVERIFY(window->click("start"));

        QTRY_VERIFY_WITH_TIMEOUT(drawn(*window).size() >= 3, kTimeoutMs);
        const RunFolder run(window->run()->folder().toStdString());
        window->press(Qt::Key_2);
        QTRY_VERIFY_WITH_TIMEOUT(window->visible("Samples") && window->run()->samples().rowCount() >= 24,
                                 kTimeoutMs);
        window->press(Qt::Key_5);
        QCOMPARE(window->findChildren<ui::RankCard*>().size(), 2);
        QTRY_VERIFY_WITH_TIMEOUT(window->badge_text("rank 0") == "ok" && window->badge_text("rank 1") == "ok",
                                 kTimeoutMs);
        window->press(Qt::Key_1);

        QTRY_COMPARE_WITH_TIMEOUT(window->badge_text("run state"), "running", kTimeoutMs);
        QVERIFY(window->click("pause"));
        QTRY_COMPARE_WITH_TIMEOUT(window->badge_text("run state"), "paused", kTimeoutMs);
        expect_full_history(*window, run);
        const int paused_at = window->run()->status()->step;
        QVERIFY(window->click("checkpoint"));
        QTRY_VERIFY_WITH_TIMEOUT(window->run()->status()->checkpoint_step == paused_at, kTimeoutMs);
        QVERIFY(window->click("pause"));
        QTRY_VERIFY_WITH_TIMEOUT(drawn(*window).size() > paused_at, kTimeoutMs);

        window->close();
        window.reset();
        const int closed_at = lines_in(run, Stream::Metrics);
        QTRY_VERIFY_WITH_TIMEOUT(lines_in(run, Stream::Metrics) > closed_at + 2, kTimeoutMs);
        window = std::make_unique<DrivenWindow>();
        QTRY_VERIFY_WITH_TIMEOUT(drawn(*window).size() > closed_at, kTimeoutMs);
        QCOMPARE(window->badge_text("run state"), "running");

        QTRY_VERIFY_WITH_TIMEOUT(window->findChild<QAction*>("stop")->isEnabled(), kTimeoutMs);
        QVERIFY(window->click("stop"));
        QTRY_COMPARE_WITH_TIMEOUT(window->badge_text("run state"), "stopped", kTimeoutMs);
        QTRY_VERIFY_WITH_TIMEOUT(!run.is_locked(), kTimeoutMs);
        expect_full_history(*window, run);
    }

    void lora_a_drawn_column_and_math_and_python_rewards_train_from_the_form() {
        const PrivateHome home;
        std::string rows;
        for (int i = 0; i < 8; ++i)
            rows += to_line({{"prompt", "1 + " + std::to_string(i)}, {"answer", std::to_string(i + 1)}});
        write_file_atomically(home.path("sums.jsonl").toStdString(), rows);
        write_file_atomically(home.path("mood.py").toStdString(),
                              "def cheer(completions, mood, **rest):\n"
                              "    return [5.0 if each == 'up' else 2.0 for each in mood]\n");
        DrivenWindow window;
        QVERIFY(fill_in(window, home.path("sums.jsonl")) && window.type("steps", "2"));
        QVERIFY(window.click("policy.lora") && window.type("policy.lora.rank", "2"));
        QVERIFY(window.click("advanced Data") && window.type("data.draw", "{\"mood\": [\"up\", \"down\"]}") &&
                window.type("data.template", "{mood}\n{prompt}"));
        QVERIFY(window.choose("rewards[0].type", "math") && window.click("add reward"));
        QVERIFY(window.choose("rewards[1].type", "python") &&
                window.type("rewards[1].file", home.path("mood.py")));
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("verdict"), "ready to start", kTimeoutMs);
        QVERIFY(window.click("start"));

        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "finished", kTimeoutMs);
        const RunFolder run(window.run()->folder().toStdString());
        QCOMPARE(read_json_file(run.config())["policy"]["lora"]["rank"].get<int>(), 2);
        QCOMPARE(window.run()->status()->ranks.size(), 2U);
        // Two steps and two evaluations, of eight prompts each.
        QTRY_COMPARE_WITH_TIMEOUT(window.run()->samples().rowCount(), 32, kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(window.run()->splits().series("up", "eval/reward/python").values,
                                  QList<double>({5, 5}), kTimeoutMs);
        QCOMPARE(window.run()->splits().series("down", "eval/reward/python").values, QList<double>({2, 2}));
        window.press(Qt::Key_2);
        QVERIFY(window.select_sample(0));
        QTRY_VERIFY_WITH_TIMEOUT(
            window.visible("Prompt") &&
                window.visible<QPlainTextEdit>("Prompt")->toPlainText().contains("\n1 + "),
            kTimeoutMs);
        QVERIFY(window.visible<QTextEdit>("Rewards and columns")->toPlainText().contains("\nmath\t"));
    }

    void an_automatic_restart_is_reported_and_followed_with_no_step_twice() {
        const PrivateHome home;
        const std::string config = home.path("long.json").toStdString();
        Json document = load_config("offline");
        for (const char* change :
             {"steps=20000", "batch.prompts=8", "checkpoint.every=4", "health.restarts=1"})
            apply_assignment(document, change);
        write_file_atomically(config, to_pretty(document));
        DrivenWindow window(QString::fromStdString(config), true);
        QTRY_VERIFY_WITH_TIMEOUT(drawn(window).size() >= 5 && window.run()->phases().end() > 0, kTimeoutMs);
        const RunFolder run(window.run()->folder().toStdString());
        const int rank = window.run()->status()->ranks.at(1).pid;
        const double killed = seconds_since_1970();
        QVERIFY(rank > 0 && ::kill(rank, SIGKILL) == 0);
        window.press(Qt::Key_5);
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("restart") && window.shows_text("Rank 1 was killed"),
                                 kTimeoutMs);
        const auto& spans = window.run()->phases().spans(1);
        QTRY_VERIFY_WITH_TIMEOUT(
            std::ranges::any_of(
                spans, [&](const PhaseSpan& span) { return span.phase == "load" && span.start > killed; }) &&
                window.badge_text("run state") == "running",
            kTimeoutMs);
        QVERIFY(spans.front().start < killed);
        window.press(Qt::Key_1);
        QTRY_VERIFY_WITH_TIMEOUT(window.findChild<QAction*>("stop")->isEnabled(), kTimeoutMs);
        QVERIFY(window.click("stop"));
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "stopped", kTimeoutMs);
        expect_full_history(window, run);
    }

    void a_killed_rank_is_named_and_the_run_resumes_with_no_step_twice() {
        const PrivateHome home;
        const std::string config = home.path("long.json").toStdString();
        Json document = load_config("offline");
        for (const char* change : {"steps=20000", "batch.prompts=8", "checkpoint.every=4"}) {
            apply_assignment(document, change);
        }
        write_file_atomically(config, to_pretty(document));
        const DrivenWindow window(QString::fromStdString(config), true);
        QTRY_VERIFY_WITH_TIMEOUT(drawn(window).size() >= 5, kTimeoutMs);
        const RunFolder run(window.run()->folder().toStdString());
        QTRY_VERIFY_WITH_TIMEOUT(window.run()->status()->state == RunState::Running, kTimeoutMs);
        const int rank = window.run()->status()->ranks.at(1).pid;
        QVERIFY(rank > 0 && ::kill(rank, SIGKILL) == 0);
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "failed", kTimeoutMs);
        QVERIFY(window.shows_text("Rank 1 was killed"));

        const int failed_at = window.run()->status()->step;
        QTRY_VERIFY_WITH_TIMEOUT(!run.is_locked(), kTimeoutMs);
        QVERIFY(window.click("pause"));
        QTRY_VERIFY_WITH_TIMEOUT(
            window.badge_text("run state") == "running" && drawn(window).size() > failed_at, kTimeoutMs);
        QVERIFY(!window.shows_text("Rank 1 was killed"));
        QTRY_VERIFY_WITH_TIMEOUT(window.findChild<QAction*>("stop")->isEnabled(), kTimeoutMs);
        QVERIFY(window.click("stop"));
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "stopped", kTimeoutMs);
        expect_full_history(window, run);
    }
};

REINS_TEST_SUITE(LiveRunTest)
#include "live_run_test.moc"
