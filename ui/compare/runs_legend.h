// The legend of overlaid runs: each run's line, its metrics at the cursor, and the settings that
// differ.
#pragma once

#include <QWidget>

class QLabel;

namespace reins::app {
class CurveView;
class RunComparison;
}  // namespace reins::app

namespace reins::ui {

class LegendTable;

// Hidden while no run is overlaid.
class RunsLegend : public QWidget {
public:
    explicit RunsLegend(app::CurveView& view);

private:
    void fit_to_runs();

    app::CurveView& view_;
    app::RunComparison* runs_;
    QLabel* summary_;
    LegendTable* table_;
};

}  // namespace reins::ui
