// Text formatting for the window.

#include "app/widgets/formatting.h"
#include "tests/suite.h"

using namespace reins;
using namespace reins::app;

class FormattingTest : public QObject {
    Q_OBJECT

private slots:
    void an_abbreviated_traceback_keeps_the_cause_and_drops_the_frames() {
        QCOMPARE(
            abbreviated("The reward failed.\nTraceback (most recent call last):\n  File \"r.py\"\n    f()\n"
                        "KeyError: 'x'\n"),
            "The reward failed.\nKeyError: 'x'");
        QCOMPARE(abbreviated("Rank 1 was killed."), "Rank 1 was killed.");
    }
};

REINS_TEST_SUITE(FormattingTest)
#include "formatting_test.moc"
