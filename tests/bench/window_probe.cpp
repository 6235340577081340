// The real window with timers inside, for window.py. It prints one JSON object.
//   window-probe open RUN STEPS [WORD...]   opens a run, waits for its index, and searches for each word
//   window-probe frames RUN STEPS SPIKE_STEP SPIKE_KL   overlays every listed run, then pans and zooms
//   window-probe compare STEPS RUN...   compares the runs, singly and in groups, and moves the cursor
//   window-probe ledger RUN PROMPTS   opens the Prompts tab, then sorts, scrolls and selects
//   window-probe table COUNT   opens the runs table, then sorts, filters and groups it
//   window-probe live RUN   prints "attached", and records when each step is on the screen, until its input
//   ends
// Times are seconds on the monotonic clock, which window.py shares.
#include <unistd.h>

#include <QApplication>
#include <QLineEdit>
#include <QListView>
#include <QScreen>
#include <QScrollArea>
#include <QScrollBar>
#include <QSocketNotifier>
#include <algorithm>
#include <cmath>
#include <iostream>

#include "app/run/attached_run.h"
#include "app/samples/sample_service.h"
#include "tests/bench/compare_probe.h"
#include "tests/bench/ledger_probe.h"
#include "tests/bench/table_probe.h"
#include "tests/bench/timed_window.h"
#include "tests/ui/curves/plot_pixels.h"
#include "ui/curves/metric_card.h"
#include "ui/run/run_view.h"
#include "ui/window/main_window.h"

namespace {

using namespace reins;
using namespace reins::bench;

class Probe : public TimedWindow<ui::MainWindow> {
public:
    explicit Probe(const QString& folder) {
        open(folder);
        setGeometry(40, 40, 1280, 720);
        QCursor::setPos(0, 0);
        show();
    }

    Json opening(int steps, const QStringList& words) {
        stall_timer_.start(2);
        Json results;
        wait_for_paint("the first curves", [&] { return drawn_step() > 0; });
        results["first_curves_at"] = painted_;
        wait_for_paint("the whole curves", [&] { return drawn_step() == steps; });
        results["whole_curves_at"] = painted_;
        const app::SampleService& service = run()->sample_service();
        wait_for("the index", [&] { return service.has_summary() && !service.summary().indexing; });
        results["indexed_at"] = now();
        results["samples"] = service.summary().samples;
        scroll_through_plots();
        for (const QString& word : words) results["searches"][word.toStdString()] = search(word);
        return with_totals(results);
    }

    Json frames(int steps, int spike_step, double spike) {
        stall_timer_.start(2);
        QAbstractItemModel* runs = findChild<QListView*>("runs")->model();
        wait_for_paint("the curves", [&] { return drawn_step() == steps && runs->rowCount() > 0; });
        for (int row = 0; row < runs->rowCount(); ++row)
            runs->setData(runs->index(row, 0), Qt::Checked, Qt::CheckStateRole);
        ui::PlotCanvas& plot = findChild<ui::MetricCard*>("kl/sequence")->canvas();
        wait_for("the overlaid runs", [&] {
            const std::vector<app::Line> lines = plot.lines();
            return std::ssize(lines) == runs->rowCount() &&
                   std::ranges::all_of(lines, [&](const app::Line& line) {
                       return line.training != nullptr && line.training->steps.back() == steps;
                   });
        });
        idle(0.5);

        Json results = {{"runs", runs->rowCount()}};
        int frames_without_spike = 0;
        const auto frame = [&](QEvent&& input) {
            const double began = now();
            QApplication::sendEvent(&plot, &input);
            wait_for("a frame", [&] { return painted_ > began; });
            results["frames_s"].push_back(painted_ - began);
            // On the screen the spike must be drawn near its top, and nothing a fifth of the plot to its
            // left.
            const QPoint corner = plot.mapTo(this, QPoint());
            const QImage picture =
                screen()->grabWindow(winId(), corner.x(), corner.y(), plot.width(), plot.height()).toImage();
            const double aside = spike_step - plot.xAxis->range().size() / 5;
            if (!test::is_drawn_at(plot, picture, spike_step, spike * 0.93) ||
                test::is_drawn_at(plot, picture, aside, spike * 0.93))
                ++frames_without_spike;
        };
        const auto mouse = [](QEvent::Type type, QPointF position) {
            return QMouseEvent(type, position, position,
                               type == QEvent::MouseMove ? Qt::NoButton : Qt::LeftButton, Qt::LeftButton, {});
        };
        // Zooms in until 60 steps are left, and out again. At every fourth wheel notch, drags right and back.
        const int notches = static_cast<int>(std::log(steps / 60.0) / std::log(1.25));
        for (int notch = 0; notch < 2 * notches; ++notch) {
            const QPointF position = test::pixel_of(plot, spike_step, spike * 0.93);
            frame(QWheelEvent(position, position, {}, {0, notch < notches ? 120 : -120}, {},
                              Qt::ControlModifier, Qt::NoScrollPhase, false));
            if (notch % 4 != 1 || notch > 2 * notches - 3) continue;
            QMouseEvent press = mouse(QEvent::MouseButtonPress, position);
            QApplication::sendEvent(&plot, &press);
            for (const int moved : {6, 12, 18, 12, 6, 0})
                frame(mouse(QEvent::MouseMove, position + QPointF(moved, 0)));
            QMouseEvent release = mouse(QEvent::MouseButtonRelease, position);
            QApplication::sendEvent(&plot, &release);
        }
        results["frames_without_spike"] = frames_without_spike;
        return with_totals(results);
    }

    // Runs without the stall timer, which would cost training more than the window does.
    Json live() {
        wait_for_paint("the first curves", [&] { return drawn_step() > 0; });
        Json results = {{"first_curves_at", painted_}, {"painted", Json::array()}};
        std::cout << "attached" << std::endl;
        int shown = drawn_step();
        on_paint_ = [&] {
            for (const int step = drawn_step(); shown < step;)
                results["painted"].push_back({++shown, painted_});
        };
        QEventLoop loop;
        const QSocketNotifier input(STDIN_FILENO, QSocketNotifier::Read);
        connect(&input, &QSocketNotifier::activated, &loop, &QEventLoop::quit);
        loop.exec();
        on_paint_ = {};
        return with_totals(results);
    }

private:
    int drawn_step() const {
        const auto* card = findChild<ui::MetricCard*>("reward/mean");
        return card != nullptr ? card->last_drawn_step() : 0;
    }

    void scroll_through_plots() {
        QWidget* area = findChild<ui::MetricCard*>("reward/mean");
        while (qobject_cast<QScrollArea*>(area) == nullptr) area = area->parentWidget();
        QScrollBar* bar = qobject_cast<QScrollArea*>(area)->verticalScrollBar();
        while (bar->value() < bar->maximum()) {
            bar->triggerAction(QAbstractSlider::SliderPageStepAdd);
            idle(0.2);
        }
    }

    // From the last key to the first rows on the screen, including the search box's debounce.
    Json search(const QString& word) {
        findChild<ui::RunView*>()->find_samples();
        idle(0.5);
        auto* box = findChild<QLineEdit*>("sample filter");
        const app::SampleTable& table = run()->samples();
        box->selectAll();
        const double began = now();
        box->insert(word);
        wait_for("the matches", [&] {
            return table.shown().filter.text == word && table.rowCount() > 0 && table.at(0) != nullptr;
        });
        update();
        wait_for("the matches", [&, found = now()] { return painted_ > found; });
        return {{"seconds", painted_ - began}, {"matches", table.rowCount()}};
    }
};

}  // namespace

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    ui::Theme::instance();
    const QStringList words = QApplication::arguments();
    try {
        if (words.value(1) == "compare") {
            std::cout << to_line(time_comparison(words.value(2).toInt(), words.mid(3)));
            return 0;
        }
        if (words.value(1) == "ledger") {
            std::cout << to_line(time_ledger(words.value(2), words.value(3).toInt()));
            return 0;
        }
        if (words.value(1) == "table") {
            std::cout << to_line(time_table(words.value(2).toInt()));
            return 0;
        }
        Probe probe(words.value(2));
        const int steps = words.value(3).toInt();
        std::cout << to_line(words.value(1) == "open" ? probe.opening(steps, words.mid(4))
                             : words.value(1) == "frames"
                                 ? probe.frames(steps, words.value(4).toInt(), words.value(5).toDouble())
                                 : probe.live());
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
