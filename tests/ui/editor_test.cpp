// What stands around the form: history, search, JSON, pickers, the live panel, dry runs, the queue and
// import.
#include <QApplication>
#include <QCheckBox>
#include <QDialog>
#include <QMenu>
#include <QTableView>

#include "app/editor/config_draft.h"
#include "app/preflight/preflight.h"
#include "app/run/attached_run.h"
#include "app/widgets/formatting.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/ui/driven_window.h"
#include "ui/editor/device_picker.h"
#include "ui/editor/run_editor.h"

using namespace reins;
using namespace reins::test;

#define SOON(condition) QTRY_VERIFY_WITH_TIMEOUT(condition, kPatienceMs)

namespace {

// The offline preset at its smallest, in the form.
class EditorWindow : public DrivenWindow {
public:
    explicit EditorWindow(const std::vector<std::string>& assignments = {}) {
        // The window's own opening must not come after ours.
        if (!QTest::qWaitFor([this] { return seen("start offline") || run() != nullptr; }, kPatienceMs))
            QTest::qFail("The window showed nothing.", __FILE__, __LINE__);
        press(Qt::Key_N);
        Json config = load_config("offline");
        for (const char* small :
             {"steps=1", "batch.prompts=4", "batch.epochs=1", "generation.max_new_tokens=4",
              "devices.ranks=1", "devices.threads=1", "data.eval=null"})
            apply_assignment(config, small);
        for (const std::string& assignment : assignments) apply_assignment(config, assignment);
        editor().begin(config, "a test");
    }

    ui::RunEditor& editor() const { return *findChild<ui::RunEditor*>(); }
    QString given(const std::string& key) const {
        const Json* value = find_value(editor().draft().document(), key);
        return value != nullptr ? app::qt(value->dump()) : "absent";
    }
    QString label(const QString& name) const { return seen<QLabel>(name) ? seen<QLabel>(name)->text() : ""; }
    QString box(const QString& name) const {
        return seen<QPlainTextEdit>(name) ? seen<QPlainTextEdit>(name)->toPlainText() : "";
    }
    bool is_ready() const { return mark("verdict") == "ready to start"; }
    static void press_in(QWidget* widget, Qt::Key key, Qt::KeyboardModifiers more = {}) {
        widget->setFocus();
        QTest::keyClick(widget, key, Qt::ControlModifier | more);
    }
};

std::string written(const PrivateHome& home, const QString& name, const std::string& text) {
    const fs::path file = home.path(name).toStdString();
    fs::create_directories(file.parent_path());
    write_file_atomically(file, text);
    return file;
}

QAction* action_named(const QMenu* menu, const QString& start) {
    for (QAction* action : menu->actions()) {
        if (action->text().startsWith(start)) return action;
    }
    return nullptr;
}

}  // namespace

class EditorTest : public QObject {
    Q_OBJECT

private slots:
    void anothers_run_enters_the_form_only_once_its_code_is_trusted() {
        const PrivateHome home;
        const WrittenRun theirs("theirs");
        Json config = load_config("offline");
        config["rewards"] =
            Json::array({{{"type", "python"}, {"file", written(home, "their_reward.py", "")}}});
        write_file_atomically(theirs.folder.config(), to_pretty(config));
        const EditorWindow window;
        for (const bool agrees : {false, true}) {
            window.editor().clone(theirs.path());
            SOON(window.seen<QDialog>("trust"));
            QVERIFY(window.says("their_reward.py") && window.given("rewards[0].file") == "absent");
            window.seen<QDialog>("trust")->done(agrees ? QDialog::Accepted : QDialog::Rejected);
        }
        SOON(window.given("rewards[0].file").contains("their_reward.py"));
    }

    void a_change_is_marked_reset_and_undone_by_keys() {
        const PrivateHome home;
        const EditorWindow window;
        QVERIFY(!window.seen("seed changed") && window.type("seed", "42") && window.seen("seed changed"));
        auto* seed = window.seen<QLineEdit>("seed");
        EditorWindow::press_in(seed, Qt::Key_R);
        QVERIFY(window.given("seed") == "absent" && seed->text() == "0" && !window.seen("seed changed"));
        EditorWindow::press_in(window.seen("name"), Qt::Key_Z);
        QCOMPARE(seed->text(), "42");
        EditorWindow::press_in(seed, Qt::Key_Z);
        QVERIFY(window.given("seed") == "absent" && !window.editor().has_unsaved_changes());
        EditorWindow::press_in(seed, Qt::Key_Z, Qt::ShiftModifier);
        QVERIFY(window.given("seed") == "42" && window.editor().has_unsaved_changes());
    }

    void a_search_finds_folded_settings_and_can_keep_to_changed_ones() {
        const PrivateHome home;
        EditorWindow window;
        window.press(Qt::Key_F);
        QVERIFY(window.type("search settings", "gradient_checkpointing"));
        QVERIFY(window.seen("policy.gradient_checkpointing") && !window.seen("steps"));
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return);
        QCOMPARE(QApplication::focusWidget(), window.seen("policy.gradient_checkpointing"));
        window.press(Qt::Key_F);
        QVERIFY(window.type("search settings", "xyzzy") && window.says("No setting matches"));
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Escape);
        QVERIFY(window.seen("seed") && window.click("changed only"));
        QVERIFY(window.seen("steps") && window.seen("devices.threads") && !window.seen("seed"));
    }

    void json_and_the_form_follow_each_other_and_broken_json_loses_nothing() {
        const PrivateHome home;
        EditorWindow window;
        QVERIFY(window.type("seed", "42"));
        window.press(Qt::Key_J);
        QVERIFY(window.box("json").contains("\"seed\": 42"));
        QVERIFY(window.type("json", "{\"seed\": 7}"));
        QTest::keyClick(window.seen("json"), Qt::Key_Comma);
        QVERIFY(window.says("not valid JSON") && window.given("seed") == "7");
        QVERIFY(window.click("start") && window.says("Fix the JSON"));
        window.press(Qt::Key_J);
        QCOMPARE(window.seen<QLineEdit>("seed")->text(), "7");
        QVERIFY(window.type("steps", "3"));
        window.press(Qt::Key_J);
        QVERIFY(window.box("json").contains("\"steps\": 3") && window.click("bring back json"));
        QCOMPARE(window.box("json"), "{\"seed\": 7},");
        QCOMPARE(window.given("steps"), "3");
    }

    void a_problem_is_mended_by_the_button_at_its_field() {
        const PrivateHome home;
        const EditorWindow window;
        QVERIFY(window.type("batch.mini", "5") && window.click("fix batch.mini"));
        QCOMPARE(window.seen<QLineEdit>("batch.mini")->text(), "4");
        QVERIFY(!window.seen("batch.mini problem"));
    }

    void the_panel_shows_the_batch_the_rows_and_a_way_to_need_less_memory() {
        const PrivateHome home;
        // The tiny model has a token for each byte.
        const std::string rows = written(home, "rows.txt", "ab\ncd\nef\n" + std::string(60, 'g') + "\n");
        EditorWindow window({"data.train=" + rows, "data.template=Q: {prompt}", "data.max_prompt_tokens=20",
                             "batch.samples_per_prompt=6", "batch.mini=12", "batch.micro=3",
                             "devices.ranks=2"});
        SOON(window.is_ready());
        QStringList batch;
        for (const char* name : {"per step", "per rank", "per update", "accumulation"})
            batch << window.label(QString("batch ") + name);
        QCOMPARE(batch.join(' '), "24 12 12 × 2");
        SOON(window.seen("disk") && window.says("KV cache"));
        window.press(Qt::Key_2);
        SOON(window.box("Row 2") == "Q: cd");
        SOON(window.mark("rows left out") == "1 row will be dropped (25%)");

        window.press(Qt::Key_1);
        const auto needed = [&] {
            const auto& memory = window.findChild<app::Preflight*>()->report().memory;
            return memory ? memory->bytes : 0;
        };
        const int64_t small = needed();
        window.editor().draft().apply({{"batch.prompts", 512},
                                       {"batch.mini", 3072},
                                       {"batch.micro", 2048},
                                       {"generation.max_new_tokens", 200}});
        SOON(window.mark("verdict") != "checking…" && needed() > small);
        const int64_t before = needed();
        SOON(window.seen("ways to fit"));
        QVERIFY(window.seen("fit 0") || window.click("ways to fit"));
        // Until the card has grown, its buttons are too flat to hit.
        SOON(window.seen("fit 0") && window.seen("fit 0")->height() > 10 &&
             window.seen("fit 0")->width() > 10);
        QVERIFY(window.click("fit 0"));
        SOON(needed() > 0 && needed() < before);
    }

    void the_users_code_runs_only_when_asked_and_the_probe_shows_each_reward() {
        const PrivateHome home;
        const std::string ran = home.path("ran").toStdString();
        const std::string code = written(home, "vowels.py",
                                         "open('" + ran +
                                             "', 'w').close()\n"
                                             "def vowels(completions, **rest):\n"
                                             "    return [float(text.count('e')) for text in completions]\n");
        const std::string rows = written(home, "sums.jsonl", "{\"prompt\": \"3+4=\", \"answer\": \"7\"}\n");
        const Json rewards = {{{"type", "math"}, {"weight", 2}},
                              {{"type", "python"}, {"file", code}, {"workers", 1}}};
        EditorWindow window({"data.train=" + rows, "rewards=" + rewards.dump()});
        SOON(window.is_ready());
        QVERIFY(!fs::exists(ran));
        QVERIFY(window.click("check in full"));
        SOON(window.is_ready());
        QVERIFY(fs::exists(ran));

        window.press(Qt::Key_3);
        SOON(window.box("probe prompt") == "3+4=");
        QVERIFY(window.type("probe response", "seven: \\boxed{7}"));
        SOON(window.label("probed math") == "1 × 2" && window.label("probed python") == "3");
        QVERIFY(window.type("probe response", "\\boxed{8}"));
        EditorWindow::press_in(window.seen("probe response"), Qt::Key_Return);
        SOON(window.label("probed math") == "0 × 2" && window.label("probed python") == "1");
        QVERIFY(window.type("probe columns", "{}"));
        SOON(window.says("Not scored"));
        QVERIFY(known_runs().empty());
    }

    void a_dry_run_reports_its_step_and_leaves_no_run() {
        const PrivateHome home;
        const EditorWindow window;
        QVERIFY(window.click("dry run") && !window.click("dry run"));
        SOON(window.says("One step") || window.says("failed"));
        QVERIFY(window.says("projected") && window.says("Peak memory") && !window.says("changed since"));
        QVERIFY(window.type("steps", "2") && window.says("changed since"));
        QVERIFY(known_runs().empty());
    }

    void a_sweep_waits_in_the_sidebar_until_it_is_removed() {
        const PrivateHome home;
        // A live run that holds every core.
        const WrittenRun busy("busy", RunState::Running);
        Json holding = resolve_config(load_config("offline")).document;
        holding["devices"]["threads"] = 4096;
        write_file_atomically(busy.folder.config(), to_pretty(holding));
        EditorWindow window;
        QVERIFY(window.type("seed", "[1, 2]"));
        QCOMPARE(window.seen<QLineEdit>("seed values")->text(), "1, 2");
        EditorWindow::press_in(window.seen("steps"), Qt::Key_M);
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_3);
        QCOMPARE(window.given("steps"), "[1,3]");
        window.press(Qt::Key_Return);
        QVERIFY(window.says("Queue the runs") && window.click("queue"));
        const auto entries = [&] {
            QStringList names;
            for (const QWidget* button :
                 window.findChildren<QAbstractButton*>(QRegularExpression("^unqueue "))) {
                if (button->isVisible()) names << button->objectName();
            }
            return names;
        };
        SOON(entries().size() == 4 || window.says("Nothing was queued"));
        QVERIFY(window.says("Queued 4 runs") && entries().back().contains("seed=2") &&
                entries().back().contains("steps=3"));
        for (int left = 3; left >= 0; --left) {
            QVERIFY(window.click(entries().back()));
            SOON(entries().size() == left);
        }
        QCOMPARE(known_runs().size(), 1);
    }

    void an_import_fills_the_form_and_lists_what_it_left_behind() {
        const PrivateHome home;
        const EditorWindow window;
        const auto import = [&](const std::string& more) {
            window.editor().import_files({app::qt(written(
                home, "ppo.yaml",
                "model_name: gpt2\nlearning_rate: 2e-5\nbatch_size: 8\nppo_epochs: 3\nlog_with: wandb\n" +
                    more))});
        };
        import("mini_batch_size: 8\ngradient_accumulation_steps: 2\n");
        SOON(window.says("Nothing was imported"));
        QCOMPARE(window.given("name"), "\"offline\"");
        import("mini_batch_size: 4\n");
        SOON(window.seen("import notes"));
        SOON(window.says("log_with"));
        QCOMPARE(window.seen<QLineEdit>("optimizer.lr")->text(), "2e-05");
        QCOMPARE(window.seen<QLineEdit>("batch.epochs")->text(), "3");
    }

    void a_run_is_cloned_from_the_open_menu() {
        const PrivateHome home;
        const WrittenRun run("earlier");
        const EditorWindow window;
        window.seen("open")->findChild<QMenu*>()->popup({});
        const auto* runs = window.findChild<QMenu*>("runs to clone");
        SOON(action_named(runs, "earlier"));
        action_named(runs, "earlier")->trigger();
        SOON(window.given("algorithm.kl.target") == "6.0");
    }

    void a_model_picker_offers_the_cached_models_that_fit_its_field() {
        const PrivateHome home;
        for (const auto& [name, head] : {std::pair<QString, std::string>{"writer", "LMHeadModel"},
                                         {"critic", "ForSequenceClassification"}}) {
            const QString folder = "HF_HUB_CACHE/models--lab--" + name;
            const std::string commit(40, 'a');
            written(home, folder + "/refs/main", commit);
            const Json config = {{"model_type", "gpt2"}, {"architectures", {"GPT2" + head}},
                                 {"n_layer", 1},         {"n_head", 1},
                                 {"n_embd", 8},          {"n_positions", 16},
                                 {"vocab_size", 16}};
            written(home, folder + "/snapshots/" + app::qt(commit) + "/config.json", config.dump());
        }
        const EditorWindow window;
        const auto* menu = window.seen("policy.model runs")->findChild<QMenu*>();
        QVERIFY(window.click("policy.model runs"));
        SOON(menu->isVisible());
        QVERIFY(action_named(menu, "lab/writer") && !action_named(menu, "lab/critic"));
        action_named(menu, "lab/writer")->trigger();
        QCOMPARE(window.seen<QLineEdit>("policy.model")->text(), "lab/writer");
    }

    void the_gpu_picker_shows_free_memory_and_gives_each_ticked_gpu_a_rank() {
        const PrivateHome home;
        const EditorWindow window;
        SOON(window.says("CPU core"));
        window.findChild<ui::DevicePicker*>()->show_devices(
            {8, 0, {{0, "Stand-in", 2'000'000'000, 80'000'000'000}, {1, "Stand-in", {}, 80'000'000'000}}});
        SOON(window.says("2.0 GB free of 80.0 GB") && window.says("80.0 GB, use unknown"));
        QVERIFY(window.click("gpu 1") && window.click("gpu 0"));
        QCOMPARE(window.given("devices"), "{\"type\":\"cuda\",\"ranks\":2,\"threads\":1,\"ids\":[0,1]}");
        window.editor().draft().undo();
        QVERIFY(!window.seen<QCheckBox>("gpu 0")->isChecked() && window.click("gpu 1"));
        QCOMPARE(window.given("devices.type"), "\"cpu\"");
    }

    void a_sample_without_token_figures_says_why_it_has_no_length() {
        const PrivateHome home;
        const WrittenRun run("sparse");
        run.add({.id = "train-1-0",
                 .step = 1,
                 .split = "train",
                 .response = "kept",
                 .finish = "end",
                 .tokens = nullptr});
        DrivenWindow window(run.path());
        SOON(window.run() != nullptr && window.run()->samples().rowCount() == 1);
        window.press(Qt::Key_2);
        QVERIFY(window.select_sample(0));
        SOON(window.seen<QTextEdit>("Rewards and columns")->toPlainText().contains("samples.token_share"));
    }
};

std::unique_ptr<QObject> editor_suite() {
    return std::make_unique<EditorTest>();
}

#include "editor_test.moc"
