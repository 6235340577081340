// A run that starts from a queued run, from the model picker to the queue.
#include <QMenu>

#include "app/window/run_queue.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/editor/editor_window.h"

using namespace reins;
using namespace reins::test;

class QueuedParentTest : public QObject {
    Q_OBJECT

private slots:
    void the_picker_offers_a_queued_run_and_the_new_run_can_only_wait_for_it() {
        const PrivateHome home;
        const WrittenRun busy("busy", RunState::Running);
        hold_every_core(busy.folder);
        const EditorWindow window({"name=first"});
        QVERIFY(window.click("queue"));
        AWAIT(window.shows_text("Queued first"));

        const auto* menu = window.visible("policy.model runs")->findChild<QMenu*>();
        QVERIFY(window.type("name", "second") && window.click("policy.model runs"));
        AWAIT(menu->isVisible());
        QVERIFY(action_named(menu, "busy") && action_named(menu, "queue:first"));
        action_named(menu, "queue:first")->trigger();
        AWAIT(window.badge_text("verdict") == "ready to queue");
        QVERIFY(!window.visible("start") && !window.visible("dry run") && window.click("queue"));

        auto* queue = window.findChild<app::RunQueue*>();
        AWAIT(queue->entries().size() == 2);
        QCOMPARE(queue->entries().back().reason, "first to finish");
        queue->remove("first");
        AWAIT(queue->entries().size() == 1 && queue->entries().back().failed);
        QVERIFY(queue->entries().back().reason.contains("was removed from the queue"));
    }
};

REINS_TEST_SUITE(QueuedParentTest)
#include "queued_parent_test.moc"
