// The window that explains a step, apart from the path that the tutorial takes.
#include <QProcess>
#include <QSpinBox>
#include <QTabBar>

#include "app/editor/config_draft.h"
#include "app/explain/step_explainer.h"
#include "schema/config/config_file.h"
#include "tests/suite.h"
#include "tests/ui/curves/plot_driver.h"
#include "ui/editor/run_editor.h"
#include "ui/explain/explanation_view.h"
#include "ui/run/run_view.h"

using namespace reins;
using namespace reins::test;

class ExplainWindowTest : public QObject {
    Q_OBJECT

    static bool train_spike(const QString& setting) {
        QProcess process;
        process.start(QString::fromStdString(program_path("reins")),
                      {"train", "spike", "--set", "steps=3", "--set", "data.eval=null", "--set", setting});
        return process.waitForFinished(kTimeoutMs) && process.exitCode() == 0;
    }

private slots:
    void a_replay_is_cancelled_kept_and_leads_to_a_new_run_if_no_checkpoint_precedes_it() {
        const PrivateHome home;
        QVERIFY(train_spike("seed=1"));
        DrivenWindow window("spike-1");
        AWAIT(has_drawn(window, 3) && window.visible("explain step"));
        press_on(window, "reward/mean", Qt::Key_X);
        AWAIT(window.shows_text("Replays steps 1 to 3 from the starting model"));
        QVERIFY(window.click("explain") && window.shows_text("Replaying…"));
        QVERIFY(window.click("explain") && window.shows_text("Press Explain to replay step 3"));
        QVERIFY(window.click("explain"));
        AWAIT(window.shows_text("the replay matches the record"));

        auto* step = window.visible<QSpinBox>("explained step");
        step->setFocus();
        step->selectAll();
        QTest::keyClick(step, Qt::Key_1);  // with no Enter, as before a click on Explain
        AWAIT(window.shows_text("Replays step 1 from the starting model"));
        step->setValue(3);
        AWAIT(window.shows_text("the replay matches the record"));

        // Step 3 trains on rows 4 and 5.
        window.visible<QTabBar>("shares")->setCurrentIndex(1);
        window.visible<QTableView>("Shares by prompt")->selectAll();
        QCOMPARE(window.visible<QPushButton>("fork without prompt")->text(), "&Fork without these 2 prompts");
        QVERIFY(window.click("fork without prompt"));
        AWAIT(window.visible("start") && window.shows_text("New run") && !window.visible("fork checkpoint"));
        QCOMPARE(
            find_value(window.findChild<ui::RunEditor*>()->draft().document(), "data.exclude_rows")->dump(),
            "[4,5]");
    }

    void a_step_without_its_tokens_says_why_and_offers_no_replay() {
        const PrivateHome home;
        QVERIFY(train_spike("samples.token_share=0.1"));
        const DrivenWindow window("spike-1");
        AWAIT(has_drawn(window, 3));
        QVERIFY(window.click_soon("explain step"));
        AWAIT(window.shows_text("Step 3 cannot be explained") && window.shows_text("samples.token_share"));
        QVERIFY(!window.click("explain"));
    }

    void the_prompt_that_the_summary_names_is_selected_and_later_prompts_have_no_share() {
        ui::ExplanationView view;
        view.show_explanation(std::make_shared<Explanation>(
            Explanation{.prompts = {{.row = 64, .group = 1, .share = 0.8},
                                    {.row = 131, .group = 0, .share = 0.2},
                                    {.row = 7, .group = 2}},
                        .samples = {{.row = 131, .group = 0, .gradient_share = 2},
                                    {.row = 64, .group = 1, .gradient_share = 0.8},
                                    {.row = 131, .group = 0, .gradient_share = -1.8},
                                    {.row = 7, .group = 2, .in_first_update = false}}}));
        QVERIFY(view.findChild<QLabel*>("explained sample")->text().endsWith("row 64"));
        const QAbstractItemModel* prompts = view.findChild<QTableView*>("Shares by prompt")->model();
        QCOMPARE(prompts->index(1, 0).data().toString(), "20.0%");
        QCOMPARE(prompts->index(2, 0).data().toString(), "later");
    }

    void a_share_is_a_signed_percentage() {
        QCOMPARE(app::format_share(1.234), "123.4%");
        QCOMPARE(app::format_share(-0.021), "−2.1%");
        QCOMPARE(app::format_share(-0.0001), "0.0%");
    }
};

REINS_TEST_SUITE(ExplainWindowTest)
#include "explain_window_test.moc"
