// The event markers on the x axis.

#include "app/curves/axis_marks.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;

class AxisMarksTest : public QObject {
    Q_OBJECT

private slots:
    void a_resume_removes_the_marks_of_rolled_back_steps() {
        AxisMarks marks;
        marks.add({.step = 0, .type = "state", .state = "starting"});
        marks.add({.step = 5, .type = "checkpoint"});
        marks.add({.step = 8, .type = "change", .text = "Changed."});
        marks.add({.step = 10, .type = "checkpoint"});
        marks.add({.step = 10, .type = "info", .pruned = 5});
        marks.add({.step = 12, .type = "alert", .text = "Gone."});
        marks.add({.step = 10, .type = "state", .state = "starting"});
        QCOMPARE(marks.describe(0, 99),
                 "Step 8: Changed.\nStep 10: The run was resumed here.\nStep 10: A checkpoint.");
        QCOMPARE(marks.next(0, true).value_or(-1), 8);
        QCOMPARE(marks.next(99, false).value_or(-1), 10);
        QVERIFY(!marks.next(8, false));
    }

    void a_fork_has_only_the_checkpoint_that_it_started_from() {
        AxisMarks marks;
        marks.add({.step = 0, .type = "state", .state = "starting"});
        for (const int step : {2, 4}) marks.add({.step = step, .type = "checkpoint"});
        QCOMPARE(marks.checkpoint_before(4).value_or(-1), 2);
        marks.add({.step = 4, .type = "state", .state = "starting"});
        marks.add({.step = 4, .type = "info", .text = "Forked from step 4 of /runs/parent."});
        QVERIFY(!marks.checkpoint_before(4));
        QCOMPARE(marks.describe(0, 99), "Step 4: The run was forked here.\nStep 4: A checkpoint.");
    }
};

REINS_TEST_SUITE(AxisMarksTest)
#include "axis_marks_test.moc"
