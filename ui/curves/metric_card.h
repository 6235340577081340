// One metric: its name, its value at the cursor, and its plot.
#pragma once

#include "app/curves/series.h"
#include "ui/curves/plot_card.h"

namespace reins::ui {

class MarkLabel;
class MetricCanvas;
class SetFigures;

// "reward/<name>/<field>"
bool is_reward_field(const QString& metric);

class MetricCard : public PlotCard {
    Q_OBJECT

public:
    enum class Size { Large, Small };

    MetricCard(const QString& metric, Size size, app::CurveView& view);

    app::CsvWriter csv() const override;
    // The training steps in the plot as last painted.
    QList<int> drawn_steps() const;
    // The last of them, or 0, at a cost that does not grow with the run.
    int last_drawn_step() const;
    // The raw training values of each of its curves, likewise.
    QList<QList<double>> drawn_values() const;
    // The values of each named held-out set, likewise.
    QList<QList<double>> drawn_sets() const;

protected:
    bool event(QEvent* event) override;

private:
    MetricCanvas& plot() const;
    QList<double> drawn_part(const app::Series* series) const;
    void add_commands();
    void show_values();

    QString metric_;
    QString held_out_prefix_;
    QLabel* value_;
    MarkLabel* held_out_;
    SetFigures* sets_;
};

}  // namespace reins::ui
