// The form of the New run screen.
#include <QAction>
#include <QApplication>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QPlainTextEdit>
#include <QScopeGuard>
#include <QSignalSpy>
#include <QToolButton>
#include <algorithm>

#include "schema/config/config_file.h"
#include "schema/settings/settings.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "ui/editor/run_editor.h"

using namespace reins;
using namespace reins::test;

class SettingsFormTest : public QObject {
    Q_OBJECT

    static Json saved(const DrivenWindow& window, const PrivateHome& home) {
        auto* editor = window.findChild<ui::RunEditor*>();
        QSignalSpy done(editor, &ui::RunEditor::saved);
        editor->save(home.path("saved.json"));
        return done.wait(kTimeoutMs) ? read_json_file(home.path("saved.json").toStdString()) : Json();
    }

private slots:
    void every_setting_that_is_not_hidden_has_a_field() {
        const PrivateHome home;
        DrivenWindow window;
        QVERIFY(window.click("new run"));
        for (const Setting& setting : settings()) {
            const QString name = QString::fromStdString(setting.key).replace("[]", "[0]");
            QVERIFY2((window.findChild<QWidget*>(name) != nullptr) != setting.is(kHidden), qPrintable(name));
        }
    }

    void only_what_applies_is_shown_and_advanced_settings_expand() {
        const PrivateHome home;
        DrivenWindow window;
        QVERIFY(window.click("new run"));
        QVERIFY(window.visible("rewards[0].model") && !window.visible("rewards[0].pattern"));
        QVERIFY(window.choose("rewards[0].type", "regex"));
        QVERIFY(!window.visible("rewards[0].model") && window.visible("rewards[0].pattern"));
        QVERIFY(!window.visible("batch.micro"));
        QVERIFY(window.click("advanced Batch"));
        QVERIFY(window.visible("batch.micro"));
    }

    void the_algorithm_decides_the_fields_and_their_defaults() {
        const PrivateHome home;
        DrivenWindow window;
        QVERIFY(window.click("new run") && window.type("rewards[0].model", "mine") &&
                window.click("advanced Generation") && window.click("generation.second_pass"));
        QVERIFY(window.choose("algorithm.name", "reward_model"));
        QVERIFY(window.visible("data.holdout") && window.shows_text("16 pairs"));
        for (const char* gone :
             {"rewards[0].type", "add reward", "algorithm.kl.coef", "generation.second_pass.template"})
            QVERIFY2(!window.visible(gone), gone);
        QVERIFY(!window.shows_text("Generation"));
        QVERIFY(window.choose("algorithm.name", "grpo"));
        QCOMPARE(window.visible<QLineEdit>("rewards[0].model")->text(), "mine");
        QCOMPARE(window.visible<QLineEdit>("batch.samples_per_prompt")->text(), "8");
        QCOMPARE(window.visible<QLineEdit>("batch.samples_per_prompt")->placeholderText(), "8");
    }

    void a_finished_run_leads_to_a_form_that_offers_the_others() {
        const PrivateHome home;
        WrittenRun policy("tuned", RunState::Finished, 1);
        WrittenRun reward_model("scorer", RunState::Finished, 2);
        policy.describe("sft");
        reward_model.describe("reward_model");
        const DrivenWindow window;
        const auto pick = [&](const QString& button, const QString& text) {
            auto* menu = window.visible(button)->findChild<QMenu*>();
            if (!window.click(button) || !QTest::qWaitFor([menu] { return menu->isVisible(); }, kTimeoutMs))
                return false;
            const QList<QAction*> actions = menu->actions();
            const auto found = std::ranges::find_if(
                actions, [&](const QAction* each) { return each->text().startsWith(text); });
            menu->close();
            if (found != actions.end()) (*found)->trigger();
            return found != actions.end();
        };
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("build on it"), kTimeoutMs);
        QVERIFY(pick("build on it", "Use it as a reward"));
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("rewards[0].model"), kTimeoutMs);
        QVERIFY(!pick("policy.model runs", "scorer") && pick("policy.model runs", "tuned"));
        const Json document = saved(window, home);
        QCOMPARE(document["policy"]["model"].get<std::string>(), policy.path().toStdString());
        QCOMPARE(document["rewards"][0]["model"].get<std::string>(), reward_model.path().toStdString());
    }

    void an_error_appears_at_its_field_with_the_fix_and_blocks_the_start() {
        const PrivateHome home;
        DrivenWindow window("offline");
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("32 prompts"), kTimeoutMs);
        QVERIFY(window.type("batch.mini", "33"));
        QVERIFY(window.visible("batch.mini problem"));
        QVERIFY(
            window.visible<QLabel>("batch.mini problem")->text().contains("Set batch.mini to 32 or less"));
        window.press(Qt::Key_Return);
        QVERIFY(window.shows_text("was not started"));
        QCOMPARE(QApplication::focusWidget(), window.visible("batch.mini"));
        QVERIFY(window.type("batch.mini", "8"));
        QVERIFY(!window.visible("batch.mini problem") && !window.shows_text("was not started"));
        QVERIFY(window.shows_text("8 updates a step"));
    }

    void opening_then_saving_loses_nothing_and_reports_what_is_unknown() {
        const PrivateHome home;
        const Json original = Json::parse(R"({
            "stepz": 7, "policy": {"model": "builtin:tiny", "lora": null, "precision": "float8"},
            "generation": {"stop_strings": ["a, b", "\n"], "top_p": 2}, "algorithm": {"kl": {"target": null}},
            "optimizer": {"lr": 1.2345678901234e-5}, "batch": {"micro": "auto"},
            "rewards": [{"type": "length", "pattern": " x "}, {"type": "regex", "pattern": "\n"}]})");
        write_file_atomically(home.path("odd.json").toStdString(), to_pretty(original));
        const DrivenWindow window(home.path("odd.json"));
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("Did you mean steps?"), kTimeoutMs);
        QVERIFY(window.visible("generation.top_p problem"));
        QCOMPARE(to_line(saved(window, home)), to_line(original));

        QTRY_VERIFY_WITH_TIMEOUT(window.visible("remove stepz"), kTimeoutMs);
        QVERIFY(window.click("remove stepz"));
        QVERIFY(!saved(window, home).contains("stepz"));
    }

    void a_group_shows_its_settings_while_on_and_remembers_them_while_off() {
        const PrivateHome home;
        DrivenWindow window;
        QVERIFY(window.click("new run"));
        QVERIFY(!window.visible("policy.lora.rank"));
        QVERIFY(window.click("policy.lora"));
        QCOMPARE(saved(window, home)["policy"].dump(), "{\"lora\":{}}");
        QVERIFY(window.type("policy.lora.rank", "4") && window.click("policy.lora"));
        QVERIFY(!window.visible("policy.lora.rank"));
        QCOMPARE(saved(window, home)["policy"].dump(), "{\"lora\":null}");
        QVERIFY(window.click("policy.lora"));
        QCOMPARE(window.visible<QLineEdit>("policy.lora.rank")->text(), "4");
        QVERIFY(window.type("policy.lora.targets", "q_proj"));
        window.visible<QToolButton>("policy.lora.targets words")->menu()->actions().front()->trigger();
        QCOMPARE(saved(window, home)["policy"]["lora"].dump(), "{\"rank\":4,\"targets\":\"all-linear\"}");
    }

    void a_long_text_grows_keeps_its_line_breaks_and_lets_tab_leave() {
        const PrivateHome home;
        DrivenWindow window;
        QVERIFY(window.click("new run"));
        QCoreApplication::processEvents();
        QWidget* editor = window.visible("data.chat.system");
        const int one_line = editor->height();
        editor->setFocus();
        QVERIFY(window.type("data.chat.system", " Be brief.\n\nVery.\n"));
        QTRY_VERIFY_WITH_TIMEOUT(editor->height() > 2 * one_line, kTimeoutMs);
        QTest::keyClick(editor, Qt::Key_Tab);
        QVERIFY(!editor->hasFocus());
        QCOMPARE(saved(window, home)["data"]["chat"]["system"].get<std::string>(), " Be brief.\n\nVery.\n");
    }

    void broken_json_is_an_error_at_its_field_until_it_is_fixed() {
        const PrivateHome home;
        DrivenWindow window;
        QVERIFY(window.click("new run") && window.click("advanced Data"));
        QVERIFY(window.type("data.draw", "{\"mood\": [1, 2]"));
        QVERIFY(window.visible<QLabel>("data.draw problem")->text().contains("not valid JSON"));
        QVERIFY(window.click("add reward"));
        QCOMPARE(window.visible<QPlainTextEdit>("data.draw")->toPlainText(), "{\"mood\": [1, 2]");
        QVERIFY(window.type("data.draw", "{\"mood\": [1, 2]}"));
        QVERIFY(!window.visible("data.draw problem"));
        QCOMPARE(saved(window, home)["data"]["draw"].dump(), "{\"mood\":[1,2]}");
    }

    void each_type_of_reward_shows_its_own_fields_and_a_judge_no_folder_button() {
        const PrivateHome home;
        DrivenWindow window;
        QVERIFY(window.click("new run"));
        const QStringList fields{"url",      "model",         "path",    "file",
                                 "template", "answer_column", "pattern", "unit"};
        for (const auto& [type, expected] : {std::pair{"classifier", "model"},
                                             {"adapter", "path"},
                                             {"python", "file answer_column"},
                                             {"http", "url answer_column"},
                                             {"judge", "url model template"},
                                             {"math", "answer_column"},
                                             {"regex", "pattern"},
                                             {"length", "unit"}}) {
            QVERIFY(window.choose("rewards[0].type", type));
            QStringList shown = fields;
            shown.removeIf([&](const QString& field) { return !window.visible("rewards[0]." + field); });
            QCOMPARE(shown.join(' '), expected);
            QCOMPARE(window.visible("rewards[0].model browse") != nullptr, QString(type) == "classifier");
        }
    }

    void an_opened_second_pass_is_expanded_and_saved_unchanged() {
        const PrivateHome home;
        const Json original =
            Json::parse(R"({"data": {"draw": {"c": ["a"]}, "chat": {"system": "a\r\n\u00a0b"}},
            "generation": {"second_pass": {"template": "{prompt}\n{response}\n"}},
            "rewards": [{"type": "math", "when": {"task": "sums"}}]})");
        write_file_atomically(home.path("two.json").toStdString(), to_pretty(original));
        const DrivenWindow window(home.path("two.json"));
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("generation.second_pass.template"), kTimeoutMs);
        QCOMPARE(window.visible<QPlainTextEdit>("rewards[0].when")->toPlainText(), "{\"task\": \"sums\"}");
        QCOMPARE(to_line(saved(window, home)), to_line(original));
    }

    void removing_a_reward_moves_the_later_ones_up() {
        const PrivateHome home;
        DrivenWindow window;
        QVERIFY(window.click("new run"));
        QVERIFY(window.click("add reward"));
        QVERIFY(window.choose("rewards[1].type", "length"));
        QVERIFY(window.type("rewards[1].target", "12"));
        QVERIFY(window.click("remove reward 0"));
        QTRY_VERIFY_WITH_TIMEOUT(!window.visible("rewards[1].type"), kTimeoutMs);
        QCOMPARE(window.visible<QLineEdit>("rewards[0].target")->text(), "12");
        QCOMPARE(saved(window, home)["rewards"].dump(), "[{\"type\":\"length\",\"target\":12}]");
    }

    void the_tab_key_goes_through_the_form_in_reading_order() {
        const PrivateHome home;
        DrivenWindow window;
        QVERIFY(window.click("new run"));
        QVERIFY(window.click("add reward"));
        window.visible("name")->setFocus();
        QStringList visited;
        for (int i = 0; i < 100 && !visited.contains("checkpoint.every"); ++i) {
            QTest::keyClick(QApplication::focusWidget(), Qt::Key_Tab);
            visited << QApplication::focusWidget()->objectName();
        }
        const QStringList order{"algorithm.name",  "seed",       "data.train",        "rewards[0].type",
                                "rewards[1].type", "add reward", "algorithm.kl.coef", "checkpoint.every"};
        visited.removeIf([&](const QString& name) { return !order.contains(name); });
        QCOMPARE(visited, order);
    }

    void a_refused_start_opens_the_form_with_the_reason() {
        const PrivateHome home;
        Json config = load_config("offline");
        config["data"]["train"] = home.path("absent.txt").toStdString();
        write_file_atomically(home.path("bad.json").toStdString(), to_pretty(config));
        const DrivenWindow window(home.path("bad.json"), true);
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("was not started"), kTimeoutMs);
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("data.train problem"), kTimeoutMs);
        QVERIFY(known_runs().empty());
    }

    void without_libtorch_the_window_opens_and_says_how_to_get_it() {
        const PrivateHome home;
        const auto restore =
            qScopeGuard([was = qgetenv("REINS_LIBTORCH")] { qputenv("REINS_LIBTORCH", was); });
        qputenv("REINS_LIBTORCH", home.path("absent").toUtf8());
        const DrivenWindow window("offline", true);
        QTRY_VERIFY_WITH_TIMEOUT(window.shows_text("needs LibTorch") && window.shows_text("reins setup"),
                                 kTimeoutMs);
        QVERIFY(known_runs().empty());
    }
};

REINS_TEST_SUITE(SettingsFormTest)
#include "settings_form_test.moc"
