// Trying a prompt on a checkpoint.
#include <QAbstractButton>

#include "app/widgets/formatting.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/inspect/inspect_driver.h"
#include "tests/ui/inspect/trained_run.h"
#include "ui/tokens/token_text.h"
#include "ui/widgets/banner.h"

using namespace reins;
using namespace reins::test;

class ChatWindowTest : public QObject, private TrainedRun {
    Q_OBJECT

private slots:
    void initTestCase() { QCOMPARE(train_real_run(), ""); }

    void a_typed_prompt_is_answered_by_the_checkpoint_and_the_reference() {
        DrivenWindow window(app::qt(real_));
        QWidget* trial = inspect(window, "Ctrl+T", "Try a prompt");
        QVERIFY(trial);
        QVERIFY(window.type("tried prompt", "Hello"));
        QTest::keyClick(trial, Qt::Key_Return, Qt::ControlModifier);
        QCOMPARE(window.visible<QAbstractButton>("generate")->text(), "Stop");
        AWAIT_EQUAL(window.visible<QAbstractButton>("generate")->text(), "Generate");
        QCOMPARE(trial->findChild<ui::Banner*>()->text(), "");
        QCOMPARE(text_in(window, "Prompt as seen"), "[system]Be brief.[user]Hello[assistant]");
        for (const char* name : {"Checkpoint's response", "Reference's response"})
            QCOMPARE(window.visible<ui::TokenText>(name)->stats().size(), 12);
        QVERIFY(window.shows_text("Checkpoint of step 1"));
        QVERIFY(window.visible("token scale")->accessibleName() != "From 0 to 0");

        QVERIFY(window.type("tried prompt", ""));
        QVERIFY(window.click("generate"));
        AWAIT(window.shows_text("The prompt is empty."));
    }
};

REINS_TEST_SUITE(ChatWindowTest)
#include "chat_window_test.moc"
