// Writes metrics, and reads and drives the plots of the Curves tab.
#pragma once

#include <QApplication>
#include <functional>

#include "tests/app/private_home.h"
#include "tests/app/written_run.h"
#include "tests/ui/curves/plot_pixels.h"
#include "tests/ui/driven_window.h"
#include "ui/curves/curves_page.h"
#include "ui/curves/metric_card.h"

namespace reins::test {

using Lines = QList<QList<double>>;

inline void write_steps(const WrittenRun& run, int last, const std::function<Json(int)>& metrics) {
    std::string lines;
    for (int step = 1; step <= last; ++step) {
        Json record = metrics(step);
        record["step"] = step;
        lines += to_line(record);
    }
    run.append(Stream::Metrics, lines);
}

inline Lines lines_of(const DrivenWindow& window, const QString& metric = "reward/mean") {
    const auto* card = window.visible<ui::MetricCard>(metric);
    return card != nullptr ? card->drawn_values() : Lines();
}

inline bool has_drawn(const DrivenWindow& window, qsizetype points) {
    return lines_of(window).value(0).size() == points;
}

// Repaints the plot, so that its axes are current.
inline ui::PlotCanvas& repainted_plot(const DrivenWindow& window, const QString& name) {
    ui::PlotCanvas& canvas = window.visible<ui::PlotCard>(name)->canvas();
    canvas.grab();
    return canvas;
}

inline bool plot_shows(const DrivenWindow& window, const QString& name, double x, double y) {
    ui::PlotCanvas& canvas = repainted_plot(window, name);
    return is_drawn_at(canvas, canvas.grab().toImage(), x, y);
}

inline void press_on(const DrivenWindow& window, const QString& name, Qt::Key key,
                     Qt::KeyboardModifiers modifiers = {}) {
    QVERIFY(QTest::qWaitFor([&] { return QApplication::activeWindow() == &window; }, kTimeoutMs));
    window.visible(name)->setFocus();
    QTest::keyClick(window.visible(name), key, modifiers);
}

inline int pinned_step_of(const DrivenWindow& window) {
    return window.findChild<ui::CurvesPage*>()->pinned_step().value_or(-1);
}

}  // namespace reins::test
