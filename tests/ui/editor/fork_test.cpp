// Forking a real run from the window.
#include <QComboBox>
#include <QProcess>

#include "app/curves/curve_view.h"
#include "app/editor/config_draft.h"
#include "base/json/json_lines.h"
#include "schema/config/config_file.h"
#include "tests/app/private_home.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "ui/editor/run_editor.h"
#include "ui/run/run_view.h"

using namespace reins;
using namespace reins::test;

class ForkTest : public QObject {
    Q_OBJECT

    static Json metrics_line(const RunFolder& run, int step) {
        for (const FileLine& line : read_lines(run.stream(Stream::Metrics), 0, INT64_MAX)) {
            if (Json record = Json::parse(line.text); record.at("step") == step) return record;
        }
        return {};
    }

private slots:
    void a_fork_starts_before_the_chosen_step_with_what_was_changed_in_the_form() {
        const PrivateHome home;
        QStringList train{"train", "offline"};
        for (const char* setting : {"steps=5", "checkpoint.every=2", "batch.prompts=4", "devices.ranks=1",
                                    "devices.threads=1", "eval.every=0"})
            train << "--set" << setting;
        QCOMPARE(QProcess::execute(program_path("reins").c_str(), train), 0);
        const RunFolder parent = known_runs().at(0);
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.run() && window.run()->history().last_step() == 5, kTimeoutMs);
        const auto fork_at = [&](int step) {
            window.findChild<ui::RunView*>()->show_step_on_curves(step);
            QTest::keyClick(&window, Qt::Key_K, Qt::ControlModifier | Qt::ShiftModifier);
        };
        AWAIT(window.findChild<QAction*>("fork")->isEnabled() && !window.run()->is_loading());
        window.findChild<app::CurveView*>()->refresh();
        fork_at(4);
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("fork checkpoint"), kTimeoutMs);
        QCOMPARE(window.visible<QComboBox>("fork checkpoint")->currentText(), "step 2");
        QVERIFY(!window.visible("queue") && !window.visible("sweep") && !window.click("policy.lora"));
        QVERIFY(!window.visible("policy.model")->isEnabled() && window.visible("seed")->isEnabled());
        QVERIFY(window.visible<QLabel>("policy.lora help")->text().startsWith("A fork cannot change this"));

        // The JSON view can still make such a change.
        app::ConfigDraft& draft = window.findChild<ui::RunEditor*>()->draft();
        draft.apply({{"policy.trainable_layers", 1}});
        QCOMPARE(window.badge_text("verdict"), "1 to fix");
        QVERIFY(window.click("start") && window.shows_text("was not started"));
        QVERIFY(window.click("fix policy.trainable_layers") && window.type("search settings", "e"));
        QVERIFY(window.type("optimizer.lr", "0.02") && window.type("rewards[0].pattern", "[0-9]"));
        QVERIFY(window.click("start"));
        QTRY_COMPARE_WITH_TIMEOUT(window.badge_text("run state"), "finished", kTimeoutMs);

        const RunFolder fork(window.run()->folder().toStdString());
        Json expected = read_json_file(parent.config());
        set_value(expected, "optimizer.lr", 0.02);
        set_value(expected, "rewards[0].pattern", "[0-9]");
        QCOMPARE(read_json_file(fork.config()).dump(), expected.dump());
        QCOMPARE(metrics_line(fork, 2).dump(), metrics_line(parent, 2).dump());
        QCOMPARE(metrics_line(fork, 3).at("optimizer/lr").get<double>(), 0.02);

        window.press(Qt::Key_N);
        QVERIFY(draft.document() == app::empty_document() && !window.visible("fork checkpoint"));
        QVERIFY(window.visible<QLineEdit>("search settings")->text().isEmpty() &&
                window.click("policy.lora"));
    }
};

REINS_TEST_SUITE(ForkTest)
#include "fork_test.moc"
