// The Curves tab, on run folders that the test writes.
#include <QAbstractItemModelTester>
#include <QApplication>
#include <QFileDialog>
#include <QListView>
#include <QSignalSpy>
#include <QTableView>
#include <QToolTip>

#include "app/curves/curve_view.h"
#include "app/run/attached_run.h"
#include "app/window/run_list.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/ui/driven_window.h"
#include "tests/ui/plot_pixels.h"
#include "ui/curves/curves_page.h"
#include "ui/curves/metric_card.h"
#include "ui/run/run_view.h"
#include "ui/widgets/banner.h"
#include "ui/window/run_sidebar.h"

using namespace reins;
using namespace reins::test;

class CurvesPageTest : public QObject {
    Q_OBJECT

    using Lines = QList<QList<double>>;

    static void write_steps(const WrittenRun& run, int last, const std::function<Json(int)>& metrics) {
        std::string lines;
        for (int step = 1; step <= last; ++step) {
            Json record = metrics(step);
            record["step"] = step;
            lines += to_line(record);
        }
        run.append(Stream::Metrics, lines);
    }

    static Lines lines_of(const DrivenWindow& window, const QString& metric = "reward/mean") {
        const auto* card = window.seen<ui::MetricCard>(metric);
        return card != nullptr ? card->drawn_values() : Lines();
    }

    static bool has_drawn(const DrivenWindow& window, qsizetype points) {
        return lines_of(window).value(0).size() == points;
    }

    // Painted anew.
    static ui::PlotCanvas& plot(const DrivenWindow& window, const QString& name) {
        ui::PlotCanvas& canvas = window.seen<ui::PlotCard>(name)->canvas();
        canvas.grab();
        return canvas;
    }

    static bool shows(const DrivenWindow& window, const QString& name, double x, double y) {
        ui::PlotCanvas& canvas = plot(window, name);
        return has_ink(canvas, canvas.grab().toImage(), x, y);
    }

    static void press_on(const DrivenWindow& window, const QString& name, Qt::Key key,
                         Qt::KeyboardModifiers modifiers = {}) {
        QVERIFY(QTest::qWaitFor([&] { return QApplication::activeWindow() == &window; }, kPatienceMs));
        window.seen(name)->setFocus();
        QTest::keyClick(window.seen(name), key, modifiers);
    }

    static int pinned(const DrivenWindow& window) {
        return window.findChild<ui::CurvesPage*>()->pinned_step().value_or(-1);
    }

    // Fills in the open dialog, and returns what the page then says.
    static QString export_to(DrivenWindow& window, const QString& file) {
        auto* banner = window.findChild<ui::CurvesPage*>()->findChild<ui::Banner*>("exported");
        banner->show_message({});
        auto* dialog = window.findChild<QFileDialog*>();
        if (dialog == nullptr || !activate(dialog)) return "no dialog";
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        name->setText(file);
        QTest::keyClick(name, Qt::Key_Return);
        const bool done = QTest::qWaitFor(
            [&] { return banner->isVisible() && window.findChild<QFileDialog*>() == nullptr; }, kPatienceMs);
        window.activateWindow();
        return done ? banner->text() : "no answer";
    }

private slots:
    void a_spike_of_one_step_is_drawn_and_a_click_near_it_leads_to_a_fork() {
        const PrivateHome home;
        const WrittenRun written("long");
        write_steps(written, 12000, [](int step) {
            return Json{{"reward/mean", step == 7777   ? Json(100)
                                        : step == 3000 ? Json("nan")
                                                       : Json(step % 7)}};
        });
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(has_drawn(window, 12000), kPatienceMs);
        window.findChild<app::CurveView*>()->refresh();  // the axis follows a moment after the line
        QVERIFY(shows(window, "reward/mean", 7777, 93));
        QVERIFY(!shows(window, "reward/mean", 7000, 93));
        QVERIFY(shows(window, "reward/mean", 3000, 107));

        ui::PlotCanvas& canvas = plot(window, "reward/mean");
        QTest::mouseClick(&canvas, Qt::LeftButton, {}, place_in(canvas, 7777, 60) + QPoint(3, 0));
        QCOMPARE(pinned(window), 7777);
        press_on(window, "reward/mean", Qt::Key_Home);
        press_on(window, "reward/mean", Qt::Key_Up, Qt::ShiftModifier);
        QCOMPARE(pinned(window), 7777);
        const QSignalSpy forks(window.findChild<ui::RunView*>(), &ui::RunView::fork_requested);
        QVERIFY(window.click("fork from here"));
        QCOMPARE(forks.value(0).value(0), 7777);
    }

    void all_plots_zoom_and_pan_together_by_step_time_or_tokens() {
        const PrivateHome home;
        const WrittenRun written("timed");
        write_steps(written, 100, [](int step) {
            return Json{{"reward/mean", 1},
                        {"loss/total", 2},
                        {"time/step", step <= 50 ? 1 : 3},
                        {"time/tokens_per_second", 10}};
        });
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(has_drawn(window, 100), kPatienceMs);
        // Without the room at its ends.
        const auto range = [&] {
            const QCPRange shown = plot(window, "loss/total").xAxis->range();
            return QString("%1 to %2")
                .arg(qRound(shown.lower + shown.size() / 42))
                .arg(qRound(shown.upper - shown.size() / 42));
        };
        QCOMPARE(range(), "0 to 100");
        press_on(window, "reward/mean", Qt::Key_Plus);
        QCOMPARE(range(), "50 to 100");
        QVERIFY(window.choose("x axis", "By time"));
        QCOMPARE(range(), "50 to 200");
        QVERIFY(window.choose("x axis", "By tokens"));
        QCOMPARE(range(), "500 to 2000");

        ui::PlotCanvas& canvas = plot(window, "reward/mean");
        QTest::mouseClick(&canvas, Qt::LeftButton, {}, place_in(canvas, 1100, 1));
        QCOMPARE(pinned(window), 70);
        QVERIFY(window.choose("x axis", "By step"));
        const QPoint start = place_in(plot(window, "reward/mean"), 60, 1);
        QTest::mousePress(&canvas, Qt::LeftButton, {}, start);
        QTest::mouseMove(&canvas, place_in(canvas, 80, 1));
        QTest::mouseRelease(&canvas, Qt::LeftButton);
        QCOMPARE(range(), "30 to 80");
        QVERIFY(window.click("follow the run"));
        QCOMPARE(range(), "0 to 100");
    }

    void the_spread_smoothing_and_log_scale_change_the_drawing() {
        const PrivateHome home;
        const WrittenRun written("styles");
        write_steps(written, 20, [](int step) {
            return Json{{"reward/mean", 10},
                        {"reward/std", 3},
                        {"loss/total", step == 1    ? 0
                                       : step <= 10 ? 0.01
                                                    : 100}};
        });
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(has_drawn(window, 20), kPatienceMs);
        QVERIFY(shows(window, "reward/mean", 10, 12.7) && shows(window, "reward/mean", 10, 7.3));
        QVERIFY(!shows(window, "reward/mean", 10, 13.3));
        QVERIFY(window.click("spread"));
        QVERIFY(!shows(window, "reward/mean", 10, 12.7));

        // With a weight of 0.602, the step to 100 has come 1 − 0.602² of the way after two steps.
        QVERIFY(shows(window, "loss/total", 12, 63.9));
        QTest::keyClick(window.seen("smoothing"), Qt::Key_Home);
        QVERIFY(!shows(window, "loss/total", 12, 63.9));

        press_on(window, "loss/total", Qt::Key_L);
        const ui::PlotCanvas& loss = plot(window, "loss/total");
        QVERIFY(std::abs(place_in(loss, 5, 1).y() - loss.axisRect()->center().y()) <= 1);
        QCOMPARE(plot(window, "reward/mean").yAxis->scaleType(), QCPAxis::stLinear);
    }

    void events_are_marked_and_tell_their_text_to_the_mouse_and_the_keyboard() {
        const PrivateHome home;
        const WrittenRun written("eventful");
        write_steps(written, 40, [](int step) { return Json{{"reward/mean", step}, {"time/step", 1}}; });
        written.append(Stream::Events, to_line(make_event(10, "alert", "<b>KL</b> ran away.")) +
                                           to_line(make_event(30, "change", "The rate was halved.")));
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(has_drawn(window, 40) && window.run()->events().rowCount() == 2,
                                 kPatienceMs);
        window.findChild<ui::RunView*>()->show_step_on_curves(20, "time/step");
        QCOMPARE(pinned(window), 20);
        QCOMPARE(QApplication::focusWidget()->objectName(), "time/step");
        QVERIFY(!QApplication::focusWidget()->visibleRegion().isEmpty());

        ui::PlotCanvas& canvas = plot(window, "time/step");
        const QPoint mark(place_in(canvas, 10, 0).x(), canvas.axisRect()->bottom() - 17);
        QHelpEvent help(QEvent::ToolTip, mark, canvas.mapToGlobal(mark));
        QApplication::sendEvent(&canvas, &help);
        QCOMPARE(QToolTip::text(), "<p>Step 10: &lt;b&gt;KL&lt;/b&gt; ran away.</p>");
        QTest::keyClick(window.seen("time/step"), Qt::Key_BracketRight);
        QCOMPARE(pinned(window), 30);
        QVERIFY(QToolTip::text().contains("The rate was halved."));
    }

    void ticked_runs_are_overlaid_live_with_the_settings_that_differ() {
        const PrivateHome home;
        const WrittenRun other("other", RunState::Running, 1);
        const WrittenRun shown("shown", RunState::Finished, 2);
        write_file_atomically(
            other.folder.config(),
            R"({"name": "a", "seed": 1, "optimizer": {"lr": 1e-5}, "rewards": [{"weight": 2}]})");
        write_file_atomically(
            shown.folder.config(),
            R"({"name": "b", "seed": 1, "optimizer": {"lr": 0.003}, "rewards": [{"weight": 1}]})");
        write_steps(other, 3, [](int step) { return Json{{"reward/mean", 10 * step}, {"grad/norm", 1}}; });
        write_steps(shown, 2, [](int step) { return Json{{"reward/mean", step}}; });
        DrivenWindow window(shown.path());
        auto* list = window.seen<QListView>("runs");
        QTRY_VERIFY_WITH_TIMEOUT(has_drawn(window, 2) && list->model()->rowCount() == 2, kPatienceMs);
        const QAbstractItemModel* runs = window.findChild<QTableView*>("Overlaid runs")->model();
        const QAbstractItemModelTester tester(window.findChild<QTableView*>("Overlaid runs")->model());
        const auto tick = [&](int row, Qt::CheckState state) {
            QVERIFY(list->model()->setData(list->model()->index(row, 0), state, Qt::CheckStateRole));
        };
        const auto row = [&](int at) {
            QStringList cells;
            for (int i = 0; i < runs->columnCount(); ++i)
                cells
                    << (at < 0 ? runs->headerData(i, Qt::Horizontal) : runs->index(at, i).data()).toString();
            return cells.join('|');
        };
        tick(0, Qt::Checked);
        tick(1, Qt::Checked);
        QTRY_COMPARE_WITH_TIMEOUT(lines_of(window), Lines({{1, 2}, {10, 20, 30}}), kPatienceMs);
        other.add_step(4, 47);
        QTRY_COMPARE_WITH_TIMEOUT(row(1), "other|47|–|–|1e-05|2", kPatienceMs);
        QCOMPARE(row(-1), "Run|Reward|KL|Loss|optimizer.lr|rewards[0].weight");
        QVERIFY(shows(window, "reward/mean", 4, 47) && window.seen("grad/norm"));
        press_on(window, "reward/mean", Qt::Key_Left);
        QCOMPARE(row(0) + ' ' + row(1), "shown|1|–|–|0.003|1 other|10|–|–|1e-05|2");

        tick(1, Qt::Unchecked);
        QTRY_VERIFY_WITH_TIMEOUT(!window.seen("Overlaid runs") && !window.seen("grad/norm"), kPatienceMs);
        QTRY_COMPARE_WITH_TIMEOUT(lines_of(window), Lines({{1, 2}}), kPatienceMs);
    }

    void the_settings_that_differ_follow_a_live_change_of_either_run() {
        const PrivateHome home;
        const WrittenRun other("other", RunState::Running, 1);
        const WrittenRun shown("shown", RunState::Running, 2);
        const auto set_rate = [](const WrittenRun& run, double rate) {
            write_file_atomically(run.folder.config(), to_line({{"optimizer", {{"lr", rate}}}}));
        };
        for (const WrittenRun* run : {&other, &shown}) {
            set_rate(*run, 0.5);
            run->add_step(1, 1);
        }
        const DrivenWindow window(shown.path());
        QTRY_VERIFY_WITH_TIMEOUT(window.run() && window.runs().rowCount() == 2, kPatienceMs);
        window.runs().set_checked(window.runs().at(1).address(), true);
        QTRY_COMPARE_WITH_TIMEOUT(lines_of(window), Lines({{1}, {1}}), kPatienceMs);
        const QAbstractItemModel* runs = window.findChild<QTableView*>("Overlaid runs")->model();
        const auto rate_in = [&](int row) { return runs->index(row, 4).data().toString(); };
        set_rate(other, 0.25);
        QTRY_COMPARE_WITH_TIMEOUT(rate_in(1), "0.25", kPatienceMs);
        set_rate(shown, 0.125);
        QTRY_COMPARE_WITH_TIMEOUT(rate_in(0), "0.125", kPatienceMs);
    }

    void the_distribution_shows_two_modes_and_the_frontier_leads_to_a_step() {
        const PrivateHome home;
        const WrittenRun written("modes");
        for (int i = 0; i < 30; ++i)
            written.add({.id = std::to_string(i),
                         .step = 1 + i / 10,
                         .split = "train",
                         .reward = i % 10 < 3 ? 0 : 8});
        write_steps(written, 3, [](int step) {
            return Json{
                {"reward/mean", 5.6}, {"eval/reward/mean", 2 * step}, {"eval/kl/sequence", step * step}};
        });
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.seen("distribution") && window.seen("reward against KL"),
                                 kPatienceMs);
        QTRY_VERIFY_WITH_TIMEOUT(
            plot(window, "distribution").fetch() && window.says("median 8 · 80% within 0 to 8"), kPatienceMs);
        QVERIFY(shows(window, "distribution", 2, 0.12) && shows(window, "distribution", 2, 7.85));
        QVERIFY(!shows(window, "distribution", 2, 4.3));

        ui::PlotCanvas& frontier = plot(window, "reward against KL");
        QTest::mouseClick(&frontier, Qt::LeftButton, {}, place_in(frontier, 4, 4));
        QCOMPARE(pinned(window), 2);
        QVERIFY(window.says("step 2: 4 at KL 4"));
    }

    void the_curves_export_as_csv_png_and_pdf() {
        const PrivateHome home;
        const WrittenRun written("=sums");
        for (const char* line : {R"({"step": 0, "eval/reward/mean": 0.25})",
                                 R"({"step": 1, "reward/mean": 0.1, "loss/total": "nan"})",
                                 R"({"step": 2, "reward/mean": 1e-7, "loss/total": 3})"})
            written.append(Stream::Metrics, std::string(line) + '\n');
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(has_drawn(window, 2), kPatienceMs);
        const auto content = [&](const char* name) {
            return QByteArray::fromStdString(read_file(home.path(name).toStdString()));
        };
        QVERIFY(window.click("export curves"));
        QCOMPARE(export_to(window, home.path("all.csv")), "Wrote " + home.path("all.csv") + '.');
        QCOMPARE(content("all.csv"),
                 "\"run\",\"step\",\"reward/mean\",\"eval/reward/mean\",\"loss/total\"\n"
                 "\"'=sums\",0,,0.25,\n\"'=sums\",1,0.1,,nan\n\"'=sums\",2,1e-07,,3\n");
        QVERIFY(window.click("export curves"));
        QVERIFY(export_to(window, home.path("all.pdf")).startsWith("Wrote"));
        QVERIFY(content("all.pdf").startsWith("%PDF") && content("all.pdf").trimmed().endsWith("%%EOF"));

        press_on(window, "reward/mean", Qt::Key_E);
        QCOMPARE(export_to(window, home.path("one")), "Wrote " + home.path("one.png") + '.');
        const QImage picture(home.path("one.png"));
        int on_the_line = 0;
        for (int x = 0; x < picture.width(); x += 4) {
            for (int y = picture.height() / 3; y < picture.height(); ++y)
                on_the_line += picture.pixel(x, y) == ui::colors().accent.rgb();
        }
        QVERIFY(on_the_line > 50);
        QVERIFY(window.click("export curves"));
        QVERIFY(export_to(window, home.path("all.txt")).endsWith("must end in .png, .pdf or .csv."));
    }

    void an_export_outlasts_leaving_its_run() {
        const PrivateHome home;
        const WrittenRun written("left");
        write_steps(written, 2, [](int step) { return Json{{"loss/total", step}, {"grad/norm", 1}}; });
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(
            window.seen("grad/norm") && window.findChild<ui::PlotCard*>("distribution")->canvas().fetch(),
            kPatienceMs);
        QVERIFY(window.click("export curves"));
        // With no turn of the event loop in between.
        emit window.findChild<QFileDialog*>()->fileSelected(home.path("left.png"));
        emit window.findChild<ui::RunSidebar*>()->new_run_requested();
        QVERIFY(window.run() == nullptr);
        QTRY_VERIFY_WITH_TIMEOUT(window.says("Wrote " + home.path("left.png") + '.'), kPatienceMs);
        QVERIFY(!QImage(home.path("left.png")).isNull());
    }
};

std::unique_ptr<QObject> curves_page_suite() {
    return std::make_unique<CurvesPageTest>();
}

#include "curves_test.moc"
