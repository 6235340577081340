// One metric: its name, its value at the cursor, and its plot.
#pragma once

#include "app/curves/series.h"
#include "ui/curves/plot_card.h"

namespace reins::ui {

class StateBadge;
class MetricCanvas;
class LineLegend;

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
    // The last of drawn_steps(), or 0, in constant time.
    int last_drawn_step() const;
    // The raw training values of each curve, as last painted.
    QList<QList<double>> drawn_values() const;
    // The values of each named eval set, as last painted.
    QList<QList<double>> drawn_sets() const;

protected:
    bool event(QEvent* event) override;

private:
    MetricCanvas& plot() const;
    QList<double> drawn_part(const app::Series* series) const;
    void add_actions();
    void pin_extreme(bool highest);
    void show_values();

    QString metric_;
    QLabel* value_;
    QLabel* step_;
    StateBadge* eval_;
    LineLegend* sets_;
    LineLegend* tools_ = nullptr;  // only on the plots of tools
};

}  // namespace reins::ui
