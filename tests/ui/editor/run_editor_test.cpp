// Editing aids around the form: undo, search, the JSON view and fix buttons.
#include <QApplication>
#include <QLineEdit>

#include "tests/app/private_home.h"
#include "tests/suite.h"
#include "tests/ui/editor/editor_window.h"

using namespace reins;
using namespace reins::test;

class RunEditorTest : public QObject {
    Q_OBJECT

private slots:
    void a_change_is_marked_reset_and_undone_by_keys() {
        const PrivateHome home;
        const EditorWindow window;
        QVERIFY(!window.visible("seed changed") && window.type("seed", "42") &&
                window.visible("seed changed"));
        auto* seed = window.visible<QLineEdit>("seed");
        EditorWindow::press_in(seed, Qt::Key_R);
        QVERIFY(window.given("seed") == "absent" && seed->text() == "0" && !window.visible("seed changed"));
        EditorWindow::press_in(window.visible("name"), Qt::Key_Z);
        QCOMPARE(seed->text(), "42");
        EditorWindow::press_in(seed, Qt::Key_Z);
        QVERIFY(window.given("seed") == "absent" && !window.editor().has_unsaved_changes());
        EditorWindow::press_in(seed, Qt::Key_Z, Qt::ShiftModifier);
        QVERIFY(window.given("seed") == "42" && window.editor().has_unsaved_changes());
    }

    void a_search_finds_collapsed_settings_and_can_show_only_changed_ones() {
        const PrivateHome home;
        EditorWindow window;
        window.press(Qt::Key_F);
        QVERIFY(window.type("search settings", "gradient_checkpointing"));
        QVERIFY(window.visible("policy.gradient_checkpointing") && !window.visible("steps"));
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return);
        QCOMPARE(QApplication::focusWidget(), window.visible("policy.gradient_checkpointing"));
        window.press(Qt::Key_F);
        QVERIFY(window.type("search settings", "xyzzy") && window.shows_text("No setting matches"));
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Escape);
        QVERIFY(window.visible("seed") && window.click("changed only"));
        QVERIFY(window.visible("steps") && window.visible("devices.threads") && !window.visible("seed"));
    }

    void json_and_the_form_follow_each_other_and_broken_json_loses_nothing() {
        const PrivateHome home;
        EditorWindow window;
        QVERIFY(window.type("seed", "42"));
        window.press(Qt::Key_J);
        QVERIFY(window.box("json").contains("\"seed\": 42"));
        QVERIFY(window.type("json", "{\"seed\": 7}"));
        QTest::keyClick(window.visible("json"), Qt::Key_Comma);
        QVERIFY(window.shows_text("not valid JSON") && window.given("seed") == "7");
        QVERIFY(window.click("start") && window.shows_text("Fix the JSON"));
        window.press(Qt::Key_J);
        QCOMPARE(window.visible<QLineEdit>("seed")->text(), "7");
        QVERIFY(window.type("steps", "3"));
        window.press(Qt::Key_J);
        QVERIFY(window.box("json").contains("\"steps\": 3") && window.click("bring back json"));
        QCOMPARE(window.box("json"), "{\"seed\": 7},");
        QCOMPARE(window.given("steps"), "3");
    }

    void a_problem_is_fixed_by_the_button_at_its_field() {
        const PrivateHome home;
        const EditorWindow window;
        QVERIFY(window.type("batch.mini", "5") && window.click("fix batch.mini"));
        QCOMPARE(window.visible<QLineEdit>("batch.mini")->text(), "4");
        QVERIFY(!window.visible("batch.mini problem"));
    }
};

REINS_TEST_SUITE(RunEditorTest)
#include "run_editor_test.moc"
