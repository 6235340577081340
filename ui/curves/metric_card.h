// One metric: its name, its value at the cursor, and its plot.
#pragma once

#include <QFrame>

class QLabel;

namespace reins::app {
class AttachedRun;
class StepAxis;
}  // namespace reins::app

namespace reins::ui {

class MarkLabel;
class PlotCanvas;
class SetFigures;

// "reward/<name>/<field>"
bool is_reward_field(const QString& metric);

class MetricCard : public QFrame {
    Q_OBJECT

public:
    enum class Size { Large, Small };

    MetricCard(const QString& metric, Size size, app::AttachedRun& run, app::StepAxis& axis);

    // Takes in the points that have arrived.
    void refresh();
    // Starts again from the first point.
    void set_smoothing(double keep);
    // The training steps in the plot as last painted.
    QList<int> drawn_steps() const;
    // The raw training values of each of its curves, likewise.
    QList<QList<double>> drawn_values() const;

    // The values of each named held-out set, likewise.
    QList<QList<double>> drawn_sets() const;

protected:
    bool event(QEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    void show_values();

    QString metric_;
    QString held_out_prefix_;
    app::AttachedRun& run_;
    app::StepAxis& axis_;
    QLabel* value_;
    MarkLabel* held_out_;
    SetFigures* sets_;
    PlotCanvas* canvas_;
};

}  // namespace reins::ui
