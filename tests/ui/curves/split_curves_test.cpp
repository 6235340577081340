// Curves split by a column of the samples.
#include <QLabel>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "ui/curves/metric_card.h"

using namespace reins;
using namespace reins::test;

class SplitCurvesTest : public QObject {
    Q_OBJECT

private slots:
    void curves_split_by_the_drawn_column_follow_the_run_and_can_be_joined() {
        const PrivateHome home;
        const WrittenRun written("controls", RunState::Running);
        write_file_atomically(written.folder.config(), R"({"data": {"draw": {"mood": ["up", "down"]}}})");
        const auto add = [&](int step, const char* mood, double reward) {
            written.add({.step = step, .split = "train", .columns = {{"mood", mood}}, .reward = reward});
        };
        add(1, "down", -1);
        add(1, "up", 2);
        written.add_step(1, 1);
        DrivenWindow window;
        using Lines = QList<QList<double>>;
        const auto lines = [&] {
            const auto* card = window.visible<ui::MetricCard>("reward/mean");
            return card != nullptr ? card->drawn_values() : Lines();
        };
        QTRY_COMPARE_WITH_TIMEOUT(lines(), Lines({{2}, {-1}}), kTimeoutMs);
        add(1, "up", 4);
        add(2, "up", 8);
        written.add_step(2, 7);
        QTRY_COMPARE_WITH_TIMEOUT(lines(), Lines({{3, 8}, {-1}}), kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(window.visible<QLabel>("reward of up")->text(), "8", kTimeoutMs);
        QTRY_COMPARE_WITH_TIMEOUT(window.run()->samples().index(0, app::SampleTable::Data).data(), "up",
                                  kTimeoutMs);

        QVERIFY(window.choose("split by", "nothing"));
        QTRY_COMPARE_WITH_TIMEOUT(lines(), Lines({{1, 7}}), kTimeoutMs);
        QVERIFY(!window.visible("split legend"));
    }
};

REINS_TEST_SUITE(SplitCurvesTest)
#include "split_curves_test.moc"
