// Filling the form from another run or an imported file.
#include <QDialog>
#include <QLineEdit>
#include <QMenu>

#include "app/widgets/formatting.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/editor/editor_window.h"

using namespace reins;
using namespace reins::test;

class OpenButtonTest : public QObject {
    Q_OBJECT

private slots:
    void another_users_run_enters_the_form_only_once_its_code_is_trusted() {
        const PrivateHome home;
        const WrittenRun theirs("theirs");
        Json config = load_config("offline");
        config["rewards"] =
            Json::array({{{"type", "python"}, {"file", write_in(home, "their_reward.py", "")}}});
        write_file_atomically(theirs.folder.config(), to_pretty(config));
        const EditorWindow window;
        for (const bool agrees : {false, true}) {
            window.editor().clone(theirs.path());
            AWAIT(window.visible<QDialog>("trust"));
            QVERIFY(window.shows_text("their_reward.py") && window.given("rewards[0].file") == "absent");
            window.visible<QDialog>("trust")->done(agrees ? QDialog::Accepted : QDialog::Rejected);
        }
        AWAIT(window.given("rewards[0].file").contains("their_reward.py"));
    }

    void a_run_stays_out_of_the_form_if_trusting_it_fails() {
        const PrivateHome home;
        const WrittenRun theirs("theirs");
        Json config = load_config("offline");
        config["rewards"] = Json::array({{{"type", "math"}, {"interpreter", "/their/python"}}});
        write_file_atomically(theirs.folder.config(), to_pretty(config));
        const EditorWindow window;
        window.editor().clone(theirs.path());
        AWAIT(window.visible<QDialog>("trust"));
        write_file_atomically(theirs.folder.config(), "{");
        window.visible<QDialog>("trust")->accept();
        AWAIT(window.visible<QDialog>("trust failed"));
        QCOMPARE(window.given("rewards[0].interpreter"), "absent");
    }

    void an_import_fills_the_form_and_lists_what_it_skipped() {
        const PrivateHome home;
        const EditorWindow window;
        const auto import = [&](const std::string& more) {
            window.editor().import_files({app::qt(write_in(
                home, "ppo.yaml",
                "model_name: gpt2\nlearning_rate: 2e-5\nbatch_size: 8\nppo_epochs: 3\nlog_with: wandb\n" +
                    more))});
        };
        import("mini_batch_size: 8\ngradient_accumulation_steps: 2\n");
        AWAIT(window.shows_text("Nothing was imported"));
        QCOMPARE(window.given("name"), "\"offline\"");
        import("mini_batch_size: 4\n");
        AWAIT(window.visible("import notes"));
        AWAIT(window.shows_text("log_with"));
        QCOMPARE(window.visible<QLineEdit>("optimizer.lr")->text(), "2e-05");
        QCOMPARE(window.visible<QLineEdit>("batch.epochs")->text(), "3");
    }

    void a_run_is_cloned_from_the_open_menu() {
        const PrivateHome home;
        const WrittenRun run("earlier");
        const EditorWindow window;
        window.visible("open")->findChild<QMenu*>()->popup({});
        const auto* runs = window.findChild<QMenu*>("runs to clone");
        AWAIT(action_named(runs, "earlier"));
        action_named(runs, "earlier")->trigger();
        AWAIT(window.given("algorithm.kl.target") == "6.0");
    }
};

REINS_TEST_SUITE(OpenButtonTest)
#include "open_button_test.moc"
