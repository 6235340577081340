// The x axis that all plots share.

#include "app/curves/step_axis.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;

class StepAxisTest : public QObject {
    Q_OBJECT

private slots:
    void a_zoomed_axis_stays_put_until_it_follows_the_run_again() {
        StepAxis axis;
        axis.set_last_step(100);
        axis.zoom(0.5, 40);
        axis.set_last_step(200);
        QCOMPARE(axis.lower(), 20.0);
        QCOMPARE(axis.upper(), 70.0);
        axis.pin(500);
        QCOMPARE(axis.cursor(), 200);
        QCOMPARE(axis.lower(), 150.0);
        axis.follow_run();
        axis.set_last_step(201);
        QCOMPARE(axis.cursor(), 201);
        QCOMPARE(axis.lower(), 0.0);
    }
};

REINS_TEST_SUITE(StepAxisTest)
#include "step_axis_test.moc"
