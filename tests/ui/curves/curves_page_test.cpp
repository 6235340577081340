// The plots of the Curves tab, on run folders that the test writes.
#include <QApplication>
#include <QEvent>
#include <QHelpEvent>
#include <QSignalSpy>
#include <QToolTip>
#include <cmath>

#include "app/curves/curve_view.h"
#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/suite.h"
#include "tests/ui/curves/plot_driver.h"
#include "tests/ui/curves/plot_pixels.h"
#include "tests/ui/driven_window.h"
#include "ui/curves/metric_card.h"
#include "ui/run/run_view.h"

using namespace reins;
using namespace reins::test;

class CurvesPageTest : public QObject {
    Q_OBJECT

private slots:
    void a_spike_of_one_step_is_drawn_and_a_click_near_it_leads_to_a_fork() {
        const PrivateHome home;
        WrittenRun written("long");
        written.status.checkpoint_step = 5000;
        written.publish(RunState::Finished);
        write_steps(written, 12000, [](int step) {
            return Json{{"reward/mean", step == 7777   ? Json(100)
                                        : step == 3000 ? Json("nan")
                                                       : Json(step % 7)}};
        });
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(has_drawn(window, 12000), kTimeoutMs);
        window.findChild<app::CurveView*>()->refresh();  // the axis follows a moment after the line
        QVERIFY(plot_shows(window, "reward/mean", 7777, 93));
        QVERIFY(!plot_shows(window, "reward/mean", 7000, 93));
        QVERIFY(plot_shows(window, "reward/mean", 3000, 107));

        ui::PlotCanvas& canvas = repainted_plot(window, "reward/mean");
        QTest::mouseClick(&canvas, Qt::LeftButton, {}, pixel_of(canvas, 7777, 60) + QPoint(3, 0));
        QCOMPARE(pinned_step_of(window), 7777);
        press_on(window, "reward/mean", Qt::Key_Home);
        press_on(window, "reward/mean", Qt::Key_Up, Qt::ShiftModifier);
        QCOMPARE(pinned_step_of(window), 7777);
        const QSignalSpy forks(window.findChild<ui::RunView*>(), &ui::RunView::fork_requested);
        QVERIFY(window.click("fork from here"));
        QCOMPARE(forks.value(0).value(0), 7777);
    }

    void a_fork_is_offered_only_where_there_is_a_checkpoint() {
        const PrivateHome home;
        WrittenRun written("saved");
        write_steps(written, 30, [](int step) { return Json{{"reward/mean", step}}; });
        for (const int step : {10, 20})
            written.append(Stream::Events, to_line(make_event(step, "checkpoint", "Saved.")));
        written.status.checkpoint_step = 20;
        written.publish(RunState::Finished);
        DrivenWindow window(written.path());
        AWAIT(has_drawn(window, 30) && window.run()->events().rowCount() == 2 &&
              window.visible("fork from here"));
        auto* page = window.findChild<ui::CurvesPage*>();
        QObject::disconnect(page, nullptr, window.findChild<ui::RunView*>(),
                            nullptr);  // so the page stays open
        const QSignalSpy forks(page, &ui::CurvesPage::fork_requested);
        const QSignalSpy copies(page, &ui::CurvesPage::copy_requested);
        for (const int step : {20, 10, 9}) {
            page->show_step(step);
            press_on(window, "reward/mean", Qt::Key_F);
        }
        QCOMPARE(forks, QList<QVariantList>({{20}, {11}}));
        QCOMPARE(copies.size(), 1);
        QCOMPARE(window.visible<QPushButton>("fork from here")->text(), "New run from this");
        // The button and the menu act on the pinned step, wherever the mouse is.
        window.findChild<app::CurveView*>()->axis().hover(25);
        QVERIFY(window.click("fork from here"));
        window.findChild<QAction*>("fork")->trigger();
        QCOMPARE(copies.size(), 3);

        written.status.watched = "TRL's GRPOTrainer";
        written.publish(RunState::Finished);
        AWAIT(!window.visible("fork from here"));
        press_on(window, "reward/mean", Qt::Key_F);
        QCOMPARE(forks.size() + copies.size(), 5);
    }

    void the_gradient_norms_peak_is_one_click_away_and_an_older_eval_names_its_step() {
        const PrivateHome home;
        const WrittenRun written("spiked");
        written.append(Stream::Metrics, to_line({{"step", 0}, {"eval/reward/mean", 1.19}}));
        write_steps(written, 10, [](int step) {
            Json record{{"reward/mean", step}, {"grad/norm", step == 7 ? 40 : 1}};
            if (step == 10) record["eval/reward/mean"] = 9.5;
            return record;
        });
        DrivenWindow window(written.path());
        AWAIT(has_drawn(window, 10) && lines_of(window, "grad/norm").value(0).size() == 10);
        window.findChild<app::CurveView*>()->refresh();
        QCOMPARE(window.badge_text("eval of reward/mean"), "eval 9.5");
        AWAIT(!window.visible("pin peak")->visibleRegion().isEmpty());
        window.findChild<app::CurveView*>()->set_smoothing(1);  // discards what was painted
        QVERIFY(window.click("pin peak"));
        QCOMPARE(pinned_step_of(window), 7);
        QCOMPARE(window.badge_text("eval of reward/mean"), "eval 1.19 at step 0");
    }

    void the_menus_offer_only_what_applies_to_the_run() {
        const PrivateHome home;
        const WrittenRun written("bare", RunState::Running);
        write_file_atomically(written.folder.config(), R"({"algorithm": {"name": "sft"}})");
        const DrivenWindow window(written.path());
        const auto offered = [&] {
            QStringList names{"fork", "explain a step", "follow", "chat", "rescore", "blind comparison"};
            names.removeIf(
                [&](const QString& name) { return !window.findChild<QAction*>(name)->isEnabled(); });
            return names.join(", ");
        };
        AWAIT(window.run() && !window.run()->is_loading());
        window.findChild<ui::RunView*>()->show_tab(ui::RunView::Samples);
        AWAIT_EQUAL(offered(), "");
        written.add_step(1, 0);
        written.add({.step = 1, .split = "eval", .prompt = "Why?", .response = "So.", .finish = "end"});
        AWAIT_EQUAL(offered(), "explain a step, follow, blind comparison");
    }

    void the_legend_stays_in_view_and_lists_only_marks_that_occur() {
        const PrivateHome home;
        const WrittenRun written("plain", RunState::Running);
        write_steps(written, 2, [](int step) { return Json{{"reward/mean", step}, {"time/step", 1}}; });
        DrivenWindow window(written.path());
        AWAIT(has_drawn(window, 2));
        const auto keys = [&] {
            QStringList texts;
            for (const auto* key : window.visible("curve keys")->findChildren<ui::StateBadge*>()) {
                if (!key->visibleRegion().isEmpty()) texts << key->badge().text;
            }
            return texts.join(", ");
        };
        window.findChild<ui::RunView*>()->show_step_on_curves(1, "time/step");
        AWAIT_EQUAL(keys(), "training");
        written.append(Stream::Metrics,
                       to_line({{"step", 3}, {"reward/mean", "nan"}, {"eval/reward/mean", 1}}));
        AWAIT_EQUAL(keys(), "training, eval, not finite");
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
        QTRY_VERIFY_WITH_TIMEOUT(has_drawn(window, 100), kTimeoutMs);
        // The x range without its margins.
        const auto range = [&] {
            const QCPRange shown = repainted_plot(window, "loss/total").xAxis->range();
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

        ui::PlotCanvas& canvas = repainted_plot(window, "reward/mean");
        QTest::mouseClick(&canvas, Qt::LeftButton, {}, pixel_of(canvas, 1100, 1));
        QCOMPARE(pinned_step_of(window), 70);
        QVERIFY(window.choose("x axis", "By step"));
        const QPoint start = pixel_of(repainted_plot(window, "reward/mean"), 60, 1);
        QTest::mousePress(&canvas, Qt::LeftButton, {}, start);
        QTest::mouseMove(&canvas, pixel_of(canvas, 80, 1));
        QTest::mouseRelease(&canvas, Qt::LeftButton);
        QCOMPARE(range(), "30 to 80");
        QVERIFY(window.click("follow the run"));
        QCOMPARE(range(), "0 to 100");
    }

    void the_std_band_smoothing_and_log_scale_change_the_drawing() {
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
        QTRY_VERIFY_WITH_TIMEOUT(has_drawn(window, 20), kTimeoutMs);
        QVERIFY(plot_shows(window, "reward/mean", 10, 12.7) && plot_shows(window, "reward/mean", 10, 7.3));
        QVERIFY(!plot_shows(window, "reward/mean", 10, 13.3));
        QVERIFY(window.click("spread"));
        QVERIFY(!plot_shows(window, "reward/mean", 10, 12.7));

        // A run this short is not smoothed until the user asks for it.
        QVERIFY(!plot_shows(window, "loss/total", 12, 63.9));
        for (int level = 1; level <= 4; ++level) QTest::keyClick(window.visible("smoothing"), Qt::Key_Right);
        // With a weight of 0.602, the step to 100 has come 1 − 0.602² of the way after two steps.
        QVERIFY(plot_shows(window, "loss/total", 12, 63.9));
        QTest::keyClick(window.visible("smoothing"), Qt::Key_Home);
        QVERIFY(!plot_shows(window, "loss/total", 12, 63.9));

        press_on(window, "loss/total", Qt::Key_L);
        const ui::PlotCanvas& loss = repainted_plot(window, "loss/total");
        QVERIFY(std::abs(pixel_of(loss, 5, 1).y() - loss.axisRect()->center().y()) <= 1);
        QCOMPARE(repainted_plot(window, "reward/mean").yAxis->scaleType(), QCPAxis::stLinear);
    }

    void events_are_marked_and_show_their_text_by_mouse_and_keyboard() {
        const PrivateHome home;
        const WrittenRun written("eventful");
        write_steps(written, 40, [](int step) { return Json{{"reward/mean", step}, {"time/step", 1}}; });
        written.append(Stream::Events, to_line(make_event(10, "alert", "<b>KL</b> ran away.")) +
                                           to_line(make_event(30, "change", "The rate was halved.")));
        DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(has_drawn(window, 40) && window.run()->events().rowCount() == 2, kTimeoutMs);
        window.findChild<ui::RunView*>()->show_step_on_curves(20, "time/step");
        QCOMPARE(pinned_step_of(window), 20);
        QCOMPARE(QApplication::focusWidget()->objectName(), "time/step");
        QVERIFY(!QApplication::focusWidget()->visibleRegion().isEmpty());

        ui::PlotCanvas& canvas = repainted_plot(window, "time/step");
        const QPoint marker(pixel_of(canvas, 10, 0).x(), canvas.axisRect()->bottom() - 17);
        QHelpEvent help(QEvent::ToolTip, marker, canvas.mapToGlobal(marker));
        QApplication::sendEvent(&canvas, &help);
        QCOMPARE(QToolTip::text(), "<p>Step 10: &lt;b&gt;KL&lt;/b&gt; ran away.</p>");
        QTest::keyClick(window.visible("time/step"), Qt::Key_BracketRight);
        QCOMPARE(pinned_step_of(window), 30);
        QVERIFY(QToolTip::text().contains("The rate was halved."));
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
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("distribution") && window.visible("reward against KL"),
                                 kTimeoutMs);
        QTRY_VERIFY_WITH_TIMEOUT(repainted_plot(window, "distribution").fetch() &&
                                     window.shows_text("step 3: median 8 · 80% within 0 to 8"),
                                 kTimeoutMs);
        QVERIFY(plot_shows(window, "distribution", 2, 0.12) && plot_shows(window, "distribution", 2, 7.85));
        QVERIFY(!plot_shows(window, "distribution", 2, 4.3));

        ui::PlotCanvas& frontier = repainted_plot(window, "reward against KL");
        QTest::mouseClick(&frontier, Qt::LeftButton, {}, pixel_of(frontier, 4, 4));
        QCOMPARE(pinned_step_of(window), 2);
        QVERIFY(window.shows_text("step 2: 4 at KL 4"));
    }

    void a_preference_run_leads_with_its_own_metrics_and_draws_each_named_set() {
        const PrivateHome home;
        WrittenRun written("dpo");
        written.describe("dpo");
        for (const int step : {1, 2}) {
            written.append(Stream::Metrics, to_line({{"step", step},
                                                     {"loss/total", 1.0 / step},
                                                     {"preference/accuracy", 0.5},
                                                     {"eval/hard/loss/total", step + 2},
                                                     {"eval/easy/loss/total", step + 4},
                                                     {"eval/easy/pass@4", 0.25}}));
        }
        const DrivenWindow window;
        QTRY_VERIFY_WITH_TIMEOUT(window.visible("loss/total"), kTimeoutMs);
        QStringList plots;
        for (const auto* card : window.findChildren<ui::MetricCard*>()) plots << card->objectName();
        plots.sort();
        QCOMPARE(plots.join(' '), "loss/total pass@4 preference/accuracy");
        QTRY_COMPARE_WITH_TIMEOUT(window.visible<ui::MetricCard>("loss/total")->drawn_sets(),
                                  QList<QList<double>>({{3, 4}, {5, 6}}), kTimeoutMs);
        QCOMPARE(window.visible("sets of loss/total")->accessibleName(), "hard 4, easy 6");
        QVERIFY(!window.visible("sets of preference/accuracy"));
    }
};

REINS_TEST_SUITE(CurvesPageTest)
#include "curves_page_test.moc"
