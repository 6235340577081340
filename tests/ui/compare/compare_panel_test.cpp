// The panel that compares groups of runs, on run folders that the test writes.
#include <QComboBox>
#include <QLabel>
#include <QSet>
#include <QTableView>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/driven_window.h"
#include "ui/compare/compare_panel.h"
#include "ui/compare/group_plot.h"

using namespace reins;
using namespace reins::test;

class ComparePanelTest : public QObject {
    Q_OBJECT

    struct ShownPanel : ui::ComparePanel {
        ShownPanel() {
            resize(1240, 320);
            show();
        }

        QTableView* table() const { return findChild<QTableView*>("Compared runs"); }

        QString readout() const {
            const QAbstractItemModel* model = table()->model();
            QStringList cells;
            for (int row = 0; row < model->rowCount(); ++row) {
                for (int column = 0; column < model->columnCount(); ++column) {
                    if (!table()->isColumnHidden(column))
                        cells << model->index(row, column).data().toString();
                }
            }
            return cells.join('|');
        }

        bool shows_text(const QString& part) const {
            return std::ranges::any_of(findChildren<QLabel*>(), [&](const QLabel* label) {
                return label->isVisible() && label->text().contains(part);
            });
        }
    };

    static void add_evaluation(const WrittenRun& run, int step, double reward) {
        run.append(Stream::Metrics, to_line({{"step", step},
                                             {"eval/reward/mean", reward},
                                             {"eval/kl/sequence", step / 10},
                                             {"grad/norm", 100 + reward}}));
    }

    static app::RunToOverlay source(const WrittenRun& run) {
        return {{}, run.path(), run.path().section('/', -1)};
    }

private slots:
    void a_group_is_read_out_as_the_mean_of_its_live_and_ended_runs() {
        const PrivateHome home;
        const WrittenRun ended("ended");
        const WrittenRun live("live", RunState::Running);
        const WrittenRun single("single");
        for (const int step : {0, 10, 20}) add_evaluation(ended, step, step);
        for (const int step : {0, 10}) add_evaluation(live, step, step + 2);
        for (const int step : {0, 30}) add_evaluation(single, step, 100 + step);
        ShownPanel panel;
        QVERIFY(panel.shows_text("No runs to compare"));
        panel.show_groups({{"seeds", {source(ended), source(live)}}, {"<b>one", {source(single)}}});
        AWAIT_EQUAL(panel.readout(), "seeds|11 ± 1.41|10|<b>one|130|30");
        QVERIFY(panel.shows_text("A mean ends with its shortest run"));
        add_evaluation(live, 20, 24);
        AWAIT_EQUAL(panel.readout(), "seeds|22 ± 2.83|20|<b>one|130|30");

        auto* frontier = panel.findChild<QWidget*>("compare right plot");
        for (int i = 0; i < 3; ++i) QTest::keyClick(frontier, Qt::Key_Left);
        QCOMPARE(panel.readout(), "seeds|11 ± 1.41|1|10|<b>one|100|0|0");
        panel.table()->sortByColumn(app::GroupReadout::Value, Qt::DescendingOrder);
        QCOMPARE(panel.readout(), "<b>one|100|0|0|seeds|11 ± 1.41|1|10");

        auto* picker = panel.findChild<QComboBox*>("compare right metric");
        QCOMPARE(picker->currentText(), "Eval reward against KL");
        QTest::keyClick(picker, Qt::Key_End);
        AWAIT_EQUAL(panel.readout(), "<b>one|230|30|seeds|122 ± 2.83|20");
        panel.show_groups({});
        AWAIT(panel.shows_text("No runs to compare"));
    }

    void a_run_that_cannot_be_read_is_named_and_left_out_of_the_mean() {
        const PrivateHome home;
        const WrittenRun good("good");
        add_evaluation(good, 10, 3);
        const app::RunToOverlay gone{{}, home.path("gone"), "gone"};
        ShownPanel panel;
        panel.show_groups({{"lost", {gone}}});
        AWAIT(panel.shows_text("nothing to plot") && panel.shows_text("gone: "));
        panel.show_groups({{"lost", {gone}}, {"half", {gone, source(good)}}});
        AWAIT_EQUAL(panel.readout(), "lost|cannot be read|–|half · only 1|3|10");
    }

    void fifty_lines_differ_in_colour_or_shape_and_none_is_orange() {
        QSet<std::pair<QRgb, qsizetype>> styles{
            {ui::run_style(std::nullopt).color.rgb(), ui::run_style(std::nullopt).eval.shape}};
        for (int index = 0; index < 50; ++index) {
            const ui::LineStyle style = ui::run_style(index);
            styles.insert({style.color.rgb(), style.eval.shape});
            QVERIFY(style.color.hue() < 10 || style.color.hue() > 55);
        }
        QCOMPARE(styles.size(), 51);
    }
};

REINS_TEST_SUITE(ComparePanelTest)
#include "compare_panel_test.moc"
