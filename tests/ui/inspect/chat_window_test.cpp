// Chatting with a checkpoint.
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

    void the_checkpoint_and_the_reference_answer_each_turn() {
        DrivenWindow window(app::qt(real_));
        QWidget* chat = inspect(window, "Ctrl+T", "Chat");
        QVERIFY(chat);
        const auto* send = window.visible<QAbstractButton>("send");
        AWAIT(send->isEnabled());
        QVERIFY(window.type("chat message", "Hello"));
        QTest::keyClick(window.visible("chat message"), Qt::Key_Return);
        QCOMPARE(send->text(), "Stop");
        AWAIT_EQUAL(send->text(), "Send");
        QCOMPARE(chat->findChild<ui::Banner*>()->text(), "");
        const QString first = "[system]Be brief.[user]Hello[assistant]";
        QCOMPARE(text_in(window, "Prompt as seen"), first);
        for (const char* name : {"Checkpoint's response", "Reference's response"})
            QCOMPARE(window.visible<ui::TokenText>(name)->stats().size(), 12);
        QVERIFY(window.shows_text("Checkpoint of step 1"));
        QVERIFY(window.visible("token scale")->accessibleName() != "From 0 to 0");

        const QString response = text_in(window, "Checkpoint's response");
        QVERIFY(window.type("chat message", "<b>More") && window.type("temperature", "hot") &&
                window.click("send"));
        QVERIFY(window.shows_text("The temperature must be"));
        QVERIFY(window.type("temperature", "0") && window.type("max tokens", "5") && window.click("send"));
        AWAIT_EQUAL(send->text(), "Send");
        QCOMPARE(text_in(window, "Prompt as seen"), first + response + "[user]<b>More[assistant]");
        QCOMPARE(window.visible<ui::TokenText>("Checkpoint's response")->stats().size(), 5);
        const QString greedy = text_in(window, "Checkpoint's response");
        QVERIFY(window.click("regenerate"));
        AWAIT_EQUAL(send->text(), "Send");
        QCOMPARE(text_in(window, "Checkpoint's response"), greedy);

        QVERIFY(window.click("new chat") && window.click("send"));
        AWAIT(window.shows_text("The prompt is empty."));
    }

    void each_model_plays_an_episode_in_the_runs_environment() {
        const std::string file = home_->path("agent.py").toStdString();
        write_file_atomically(file, R"(
class AgentInstance:
    async def reset(self, states, **kwargs):
        self.turns = 0
        return {"observation": states["observation"]}

    async def step(self, states, **kwargs):
        self.turns += 1
        return {"rewards": 1.5, "environment_feedback": "<b>Again", "done": self.turns == 2}
)");
        QCOMPARE(
            train("agent",
                  {{"steps", 1},
                   {"data", {{"train", home_->path("prompts.txt").toStdString()}}},
                   {"environment", {{"file", file}, {"agent", "AgentInstance"}}},
                   {"generation", {{"max_new_tokens", 400}, {"stop_strings", {"a", "e", "i", "o", "u"}}}},
                   {"batch", {{"prompts", 2}, {"samples_per_prompt", 2}, {"mini", 4}, {"epochs", 1}}}}),
            "");
        DrivenWindow window(app::qt(runs_folder() / "agent"));
        QWidget* chat = inspect(window, "Ctrl+T", "Chat");
        QVERIFY(chat);
        const auto* send = window.visible<QAbstractButton>("send");
        AWAIT(send->isEnabled());
        QVERIFY(window.type("chat message", "Hello") && window.click("send"));
        AWAIT_EQUAL(send->text(), "Send");
        QCOMPARE(chat->findChild<ui::Banner*>()->text(), "");
        for (const char* name : {"Checkpoint's response", "Reference's response"}) {
            const QString text = text_in(window, name);
            QVERIFY2(text.contains("→ <b>Again\n \nTurn 2"), qPrintable(text));
        }
        QVERIFY(window.shows_text("2 turns · reward 3"));
    }
};

REINS_TEST_SUITE(ChatWindowTest)
#include "chat_window_test.moc"
